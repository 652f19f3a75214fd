package table

import (
	"cmp"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/machine"
)

// fact is a value, with its thread numbered within the PE.
type fact struct {
	amount    float64
	context   experiment.ContextID
	thread    int32
	estimated bool
	worker    bool
}

// reading collects the values of one PE at a time, and hands them to its tallies.
type reading struct {
	*pass
	tallies []*tally
	counted map[routine]bool
	timed   map[routine]bool
	doubts  map[doubt]bool
	pe      *machine.PE
	facts   [][]fact // by metricIndex
	sorted  bool     // by thread
}

// metricIndex puts the counters right after the other metrics.
func metricIndex(m experiment.Metric) int {
	if m >= experiment.FirstCounter {
		return experiment.MaxMetrics + int(m-experiment.FirstCounter)
	}
	return int(m)
}

// Take implements scan.Reader.
func (r *reading) Take(_, process int, values []experiment.Value) {
	if pe := r.machine.OfProcess[process]; pe != r.pe {
		r.flush()
		r.pe = pe
	}
	offset, threads, facts := r.pe.Offsets[process-r.pe.First], r.pe.Threads, r.facts
	for _, v := range values {
		if index, thread := metricIndex(v.Metric), offset+v.Thread; index < len(facts) && int(thread) < len(threads) {
			facts[index] = append(facts[index], fact{float64(v.Amount), v.Context, thread, v.Estimated, threads[thread].Worker})
		}
	}
}

// EndBlock implements scan.Reader.
func (r *reading) EndBlock() { r.flush() }

func (r *reading) flush() {
	if r.pe == nil {
		return
	}
	for i, process := range r.pe.Processes {
		if process.ProbeCost > 0 {
			cost := fact{amount: float64(process.ProbeCost), context: r.code.probes, thread: r.pe.Offsets[i]}
			r.facts[experiment.Time] = append(r.facts[experiment.Time], cost)
		}
	}
	for _, f := range r.facts[experiment.Calls] {
		if c := r.code.Contexts[f.context]; f.amount > 0 && r.code.detached[f.context] != none {
			r.counted[routine{c.Kind, c.Ref}] = true
		} else if c.Kind == experiment.KindLoop || c.Kind == experiment.KindFunction {
			r.timed[routine{c.Kind, c.Ref}] = true
		}
	}
	r.findDoubts()
	for _, t := range r.tallies {
		if t.reads[r.pe.Index] {
			t.add(r)
		}
	}
	for i := range r.facts {
		r.facts[i] = r.facts[i][:0]
	}
	r.isRead[r.pe.Index], r.pe, r.sorted = true, nil, false
}

// factsOf returns the facts of a quantity, for one thread or for none in particular.
func (r *reading) factsOf(q *quantity, thread int) []fact {
	facts := r.of(q.metric, thread)
	for _, metric := range q.plus {
		facts = slices.Concat(facts, r.of(metric, thread))
	}
	if q.weight != nil {
		return r.code.weigh(q, facts)
	}
	return facts
}

func (r *reading) of(metric experiment.Metric, thread int) []fact {
	facts := r.facts[metricIndex(metric)]
	if thread == none {
		return facts
	}
	if !r.sorted {
		for _, list := range r.facts {
			slices.SortFunc(list, func(a, b fact) int { return cmp.Compare(a.thread, b.thread) })
		}
		r.sorted = true
	}
	compare := func(f fact, thread int) int { return cmp.Compare(int(f.thread), thread) }
	from, _ := slices.BinarySearchFunc(facts, thread, compare)
	to, _ := slices.BinarySearchFunc(facts, thread+1, compare)
	return facts[from:to]
}
