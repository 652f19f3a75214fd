package table

import (
	"context"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/limits"
	"pat/reports/internal/machine"
	"pat/reports/internal/scan"
)

// Engine computes tables from one experiment.
type Engine struct {
	code     *code
	machine  *machine.Machine
	progress scan.Progress
}

// New prepares an experiment. With prune, samples inside a system library go to the routine that user code called.
func New(e *experiment.Experiment, m *machine.Machine, prune bool, progress scan.Progress) *Engine {
	return &Engine{newCode(e, prune), m, progress}
}

// Compute returns a table for each spec. It reads the values once for all of them, or twice where that saves much memory.
func (e *Engine) Compute(ctx context.Context, specs ...*Spec) ([]*document.Table, error) {
	return e.ComputeBeside(ctx, nil, specs...)
}

// ComputeBeside is Compute, with others who share its reading.
func (e *Engine) ComputeBeside(ctx context.Context, others []scan.Consumer, specs ...*Spec) ([]*document.Table, error) {
	var plans, looks, lookers []*plan
	surveys := make([]*limits.Some, len(specs))
	for i, spec := range specs {
		p := newPlan(spec, e.code, e.machine)
		plans = append(plans, p)
		if surveys[i] = p.limitSurvey(); surveys[i] != nil {
			others = append(slices.Clip(others), surveys[i])
		}
		if p.isWeighed() {
			if err := e.judgeAll(ctx); err != nil {
				return nil, err
			}
		}
		if look := p.firstLook(); look != nil && len(p.all.pes) >= manyPEs {
			looks, lookers = append(looks, look), append(lookers, p)
		}
	}
	tallies, err := e.scan(ctx, looks)
	for i, t := range tallies {
		lookers[i].learn(looks[i], t.arrange().total)
	}
	if err == nil {
		tallies, err = e.scan(ctx, plans, others...)
	}
	var tables []*document.Table
	for i, t := range tallies {
		switch plans[i].Preset.Name() {
		case Limits:
			tables = append(tables, plans[i].limitsTable(surveys[i]))
		case Devices:
			tables = append(tables, plans[i].devicesTable(t.arrange().table()))
		default:
			tables = append(tables, t.arrange().table())
		}
	}
	return tables, err
}

func (e *Engine) scan(ctx context.Context, plans []*plan, others ...scan.Consumer) ([]*tally, error) {
	var blocks []experiment.Block
	if len(others) > 0 || slices.ContainsFunc(plans, (*plan).needsValues) {
		blocks = e.code.Blocks
	}
	p := &pass{Engine: e, plans: plans, isRead: make([]bool, len(e.machine.PEs))}
	if err := scan.Values(ctx, blocks, e.progress, append([]scan.Consumer{p}, others...)...); err != nil {
		return nil, err
	}
	return p.merge(), nil
}

// pass is one reading of the values for some plans.
type pass struct {
	*Engine
	plans   []*plan
	readers []*reading
	isRead  []bool // for each PE
}

// NewReader implements scan.Consumer.
func (p *pass) NewReader() scan.Reader {
	r := &reading{pass: p, counted: map[routine]bool{}, timed: map[routine]bool{}, doubts: map[doubt]bool{},
		facts: make([][]fact, experiment.MaxMetrics+len(p.code.Run.Counters))}
	for _, plan := range p.plans {
		r.tallies = append(r.tallies, newTally(plan))
	}
	p.readers = append(p.readers, r)
	return r
}

// merge returns a tally for each plan. The PEs that had no values are in them too.
func (p *pass) merge() []*tally {
	first := p.readers[0]
	for _, pe := range p.machine.PEs {
		if !p.isRead[pe.Index] {
			first.pe = pe
			first.flush()
		}
	}
	for _, r := range p.readers[1:] {
		for i, t := range r.tallies {
			first.tallies[i].merge(t)
		}
		maps.Copy(first.counted, r.counted)
		maps.Copy(first.timed, r.timed)
		maps.Copy(first.doubts, r.doubts)
	}
	for _, t := range first.tallies {
		t.drainPools()
		t.counted, t.timed, t.doubts = first.counted, first.timed, first.doubts
	}
	return first.tallies
}
