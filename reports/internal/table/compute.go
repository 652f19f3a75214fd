package table

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// Engine computes tables from one experiment.
type Engine struct {
	code     *code
	machine  *machine
	progress func(step string, done, total int)
}

// New prepares an experiment. With prune, samples inside a system library go to the routine that user code called.
func New(e *experiment.Experiment, prune bool, progress func(step string, done, total int)) *Engine {
	if progress == nil {
		progress = func(string, int, int) {}
	}
	return &Engine{newCode(e, prune), newMachine(e), progress}
}

// Compute returns a table for each spec. It reads the values once for all of them, or twice where that saves much memory.
func (e *Engine) Compute(ctx context.Context, specs ...*Spec) ([]*document.Table, error) {
	var plans, looks, lookers []*plan
	for _, spec := range specs {
		p := newPlan(spec, e.code, e.machine)
		plans = append(plans, p)
		if look := p.firstLook(); look != nil && len(p.all.pes) >= manyPEs {
			looks, lookers = append(looks, look), append(lookers, p)
		}
	}
	tallies, err := e.scan(ctx, looks)
	for i, t := range tallies {
		lookers[i].learn(looks[i], t.arrange().total)
	}
	if err == nil {
		tallies, err = e.scan(ctx, plans)
	}
	var tables []*document.Table
	for _, t := range tallies {
		tables = append(tables, t.arrange().table())
	}
	return tables, err
}

// maxReaders bounds the memory on a node with many cores, since each reader has its own tallies.
const maxReaders = 8

func (e *Engine) scan(ctx context.Context, plans []*plan) ([]*tally, error) {
	var blocks []experiment.Block
	if slices.ContainsFunc(plans, (*plan).needsValues) {
		blocks = e.code.Blocks
	}
	readers := make([]*reading, max(min(runtime.GOMAXPROCS(0), maxReaders, len(blocks)), 1))
	read := make([]bool, len(e.machine.pes))
	var done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for i := range readers {
		r := &reading{Engine: e, read: read, counted: map[routine]bool{},
			facts: make([][]fact, metricCount+len(e.code.Run.Counters))}
		for _, p := range plans {
			r.tallies = append(r.tallies, newTally(p))
		}
		readers[i] = r
		group.Go(func() error {
			// A fixed division of the blocks makes rounding the same from run to run.
			for block := i; block < len(blocks); block += len(readers) {
				if err := cmp.Or(ctx.Err(), blocks[block].Values(r.visit)); err != nil {
					return err
				}
				r.flush()
				e.progress("Reading values", int(done.Add(1)), len(blocks))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	first := readers[0]
	for _, pe := range e.machine.pes {
		if !read[pe.index] {
			first.pe = pe
			first.flush()
		}
	}
	for _, r := range readers[1:] {
		for i, t := range r.tallies {
			first.tallies[i].merge(t)
		}
		maps.Copy(first.counted, r.counted)
	}
	for _, p := range plans {
		p.counted = first.counted
	}
	return first.tallies, nil
}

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
	*Engine
	tallies []*tally
	read    []bool // for each PE; shared by the readers
	counted map[routine]bool
	pe      *pe
	facts   [][]fact // by metricIndex
	sorted  bool     // by thread
}

// metricCount leaves room for the metrics below the counters.
const metricCount = 64

func metricIndex(m experiment.Metric) int {
	switch {
	case m >= experiment.FirstCounter:
		return metricCount + int(m-experiment.FirstCounter)
	case m >= metricCount:
		return never
	}
	return int(m)
}

func (r *reading) visit(process int, values []experiment.Value) error {
	if pe := r.machine.ofProcess[process]; pe != r.pe {
		r.flush()
		r.pe = pe
	}
	offset, threads := r.pe.offsets[process-r.pe.first], r.pe.threads
	for _, v := range values {
		if index, thread := metricIndex(v.Metric), offset+v.Thread; index < len(r.facts) && int(thread) < len(threads) {
			r.facts[index] = append(r.facts[index],
				fact{float64(v.Amount), v.Context, thread, v.Estimated, threads[thread].Worker})
		}
	}
	return nil
}

func (r *reading) flush() {
	if r.pe == nil {
		return
	}
	for i, process := range r.pe.processes {
		if process.ProbeCost > 0 {
			cost := fact{amount: float64(process.ProbeCost), context: r.code.probes, thread: r.pe.offsets[i]}
			r.facts[experiment.Time] = append(r.facts[experiment.Time], cost)
		}
	}
	r.settleRegions()
	for _, f := range r.facts[experiment.Calls] {
		if f.amount > 0 && r.code.sites[f.context].detached {
			r.counted[r.code.routineAt(f.context)] = true
		}
	}
	for _, t := range r.tallies {
		if t.reads[r.pe.index] {
			t.add(r)
		}
	}
	for i := range r.facts {
		r.facts[i] = r.facts[i][:0]
	}
	r.read[r.pe.index], r.pe, r.sorted = true, nil, false
}

// settleRegions drops the entries to parallel regions, except where they are all that is left of a function's calls
// because the rest of it was inlined. Then it keeps those that started the function's most frequent region.
func (r *reading) settleRegions() {
	c, entries := r.code, r.facts[experiment.Calls]
	if len(c.Parallels) == 0 || len(entries) == 0 {
		return
	}
	entered, starts := map[int]bool{}, map[int32]float64{}
	for _, f := range entries {
		if context := c.Contexts[f.context]; context.Kind == experiment.KindFunction && f.amount > 0 {
			entered[int(context.Ref)] = true
		} else if context.Kind == experiment.KindParallel && !f.worker {
			starts[context.Ref] += f.amount
		}
	}
	chosen := map[int]int32{}
	for region, count := range starts {
		function := c.Parallels[region].Function
		if best, any := chosen[function]; !entered[function] &&
			(!any || count > starts[best] || count == starts[best] && region < best) {
			chosen[function] = region
		}
	}
	r.facts[experiment.Calls] = slices.DeleteFunc(entries, func(f fact) bool {
		context := c.Contexts[f.context]
		if context.Kind != experiment.KindParallel {
			return false
		}
		best, any := chosen[c.Parallels[context.Ref].Function]
		return f.worker || !any || best != context.Ref
	})
}

// of returns the facts of a metric, for one thread or for none in particular.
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
