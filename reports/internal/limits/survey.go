package limits

import (
	"pat/internal/experiment"
	"pat/reports/internal/machine"
	"pat/reports/internal/scan"
)

// Survey gathers the times and trips of loops. It takes part in one reading of the values, and is then judged.
type Survey struct {
	*experiment.Experiment
	machine *machine.Machine
	places  []place // of each context
	readers []*reader
}

// place is where a context lies among the loops.
type place struct {
	loop   experiment.ContextID // the nearest at or above it, or None
	callee experiment.ContextID // the first function below that, or None
	isWork bool                 // it is no communication, I/O or wait
}

// amounts are sums over all PEs. Times are seconds.
type amounts struct {
	profile   float64 // as the profile has it, where a team's first thread stands for the team
	cpu       float64 // measured, less the thread's mean wait for a core
	queued    float64 // that wait
	estimated float64 // the part of cpu that is not measured after all
	samples   float64
	inCalls   float64 // CPU time in system calls

	hits, roughHits, trips, roughTrips, bytes float64

	counts counts // read at this context
}

func (a *amounts) add(b *amounts) {
	a.profile, a.cpu, a.queued, a.estimated = a.profile+b.profile, a.cpu+b.cpu, a.queued+b.queued, a.estimated+b.estimated
	a.samples, a.inCalls, a.hits = a.samples+b.samples, a.inCalls+b.inCalls, a.hits+b.hits
	a.trips, a.roughTrips, a.roughHits, a.bytes = a.trips+b.trips, a.roughTrips+b.roughTrips, a.roughHits+b.roughHits, a.bytes+b.bytes
	a.counts.add(b.counts)
}

// NewSurvey prepares a run.
func NewSurvey(e *experiment.Experiment, m *machine.Machine) *Survey {
	s := &Survey{Experiment: e, machine: m, places: make([]place, len(e.Contexts))}
	owners := e.Attribute(true)
	for i, c := range e.Contexts {
		id, p := experiment.ContextID(i), place{loop: experiment.None, callee: experiment.None}
		if c.Parent != experiment.None {
			p = s.places[c.Parent]
		}
		switch {
		case c.Kind == experiment.KindLoop:
			p.loop, p.callee = id, experiment.None
		case c.Kind == experiment.KindParallel: // the loop around a region is run by one thread, and this by all
			p.loop, p.callee = experiment.None, experiment.None
		case c.Kind.IsFunction() && p.callee == experiment.None:
			p.callee = id
		}
		activity := experiment.GroupActivity(owners.Group(id))
		p.isWork = activity <= experiment.InHeap
		s.places[id] = p
	}
	return s
}

type reader struct {
	*Survey
	contexts []amounts
	inLoops  map[int32]float64 // by loop: the PEs that ran it
	seen     map[int32]bool    // the loops of the process at hand
}

// NewReader implements scan.Consumer.
func (s *Survey) NewReader() scan.Reader {
	r := &reader{s, make([]amounts, len(s.Contexts)), map[int32]float64{}, map[int32]bool{}}
	s.readers = append(s.readers, r)
	return r
}

// Take implements scan.Reader.
func (r *reader) Take(_, process int, values []experiment.Value) {
	threads, main := r.Processes[process].Threads, r.Run.MainMetric()
	clear(r.seen)
	for _, v := range values {
		a, amount := &r.contexts[v.Context], float64(v.Amount)
		if v.Metric == main && int(v.Thread) < len(threads) {
			r.takeTime(v, &threads[v.Thread])
		}
		if v.Metric >= experiment.FirstCounter {
			r.takeCount(v)
		}
		switch v.Metric {
		case experiment.Samples:
			a.samples += amount
		case experiment.SystemCallSamples:
			a.inCalls += amount * r.Run.Interval.Seconds()
		case experiment.Calls:
			if a.hits += amount; v.Estimated {
				a.roughHits += amount
			}
		case experiment.WorkTrips:
			if a.trips += amount; v.Estimated {
				a.roughTrips += amount
			}
		case experiment.BytesMoved:
			a.bytes += amount
		}
	}
	for loop := range r.seen {
		r.inLoops[loop]++
	}
}

func (r *reader) takeTime(v experiment.Value, thread *experiment.Thread) {
	a, seconds := &r.contexts[v.Context], float64(v.Amount)*r.Run.TimeOf(v.Metric).Seconds()
	if !thread.Worker {
		a.profile += seconds
	}
	cpu := seconds
	if !v.Metric.IsSampled() {
		cpu /= 1 + ratio(thread.Runnable.Seconds(), thread.CPU.Seconds())
	}
	if a.cpu, a.queued = a.cpu+cpu, a.queued+seconds-cpu; v.Estimated || v.Metric.IsSampled() {
		a.estimated += cpu
	}
	if loop := r.places[v.Context].loop; loop != experiment.None {
		r.seen[r.Contexts[loop].Ref] = true
	}
}

// EndBlock implements scan.Reader.
func (*reader) EndBlock() {}
