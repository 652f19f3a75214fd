package replay

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"pat/internal/experiment"
)

type analysis struct {
	findings
	e      *experiment.Experiment
	spool  *spool
	tracks map[[2]int]*track // by process and thread
}

// Analyse puts the clocks of a whole job right and sets Run.Trace. It returns the waits and the critical path, as further
// values of the processes.
func Analyse(ctx context.Context, b *experiment.Builder, logs []experiment.Log, progress func(done, total int)) (_ experiment.MemoryBlock, err error) {
	const passes = 3
	spool := new(spool)
	defer func() { err = cmp.Or(err, spool.close()) }()
	var a *analysis
	pass := func(r *replay) error {
		a = &analysis{findings{amounts: map[finding]int64{}}, b.Experiment, spool, map[[2]int]*track{}}
		r.e, r.onWaits = b.Experiment, a.addWaits
		return r.run(ctx, logs)
	}
	b.Run.Trace = new(experiment.Trace)
	r := &replay{bounds: newBounds(b.Experiment)}
	progress(0, passes)
	if err := pass(r); err != nil {
		return nil, err
	}
	if r.worst > 0 {
		progress(1, passes)
		r.bounds.align(r.worst)
		r = &replay{takesSteps: true}
		if err := pass(r); err != nil {
			return nil, err
		}
	}
	r.describe()
	progress(2, passes)
	if err := a.findCriticalPath(ctx, logs, r.ranks); err != nil {
		return nil, err
	}
	progress(passes, passes)
	return a.values(b), nil
}

func (r *replay) describe() {
	t := r.e.Run.Trace
	t.Messages, t.Unmatched = r.matched, r.unmatched
	for _, k := range r.ranks {
		p := &r.e.Processes[k.process]
		if len(k.steps) > 0 {
			p.Clock = cmp.Or(p.Clock, new(experiment.Correction))
			p.Clock.Steps, t.Stepped = k.steps, max(t.Stepped, k.shift)
		}
		if p.Clock != nil {
			t.Drift = max(t.Drift, math.Abs(p.Clock.Drift))
		}
	}
}

func (a *analysis) values(b *experiment.Builder) (block experiment.MemoryBlock) {
	values := map[int][]experiment.Value{}
	for _, f := range a.order {
		v := experiment.Value{Amount: a.amounts[f], Context: f.context, Thread: f.thread, Metric: f.metric, Estimated: f.estimated}
		if f.partner != experiment.None {
			v.Context = b.Context(v.Context, experiment.KindPartner, experiment.PartnerRef(b.Processes[f.process].PE, b.Processes[f.partner].PE))
		}
		values[f.process] = append(values[f.process], v)
	}
	for _, process := range slices.Sorted(maps.Keys(values)) {
		block = append(block, experiment.Measurements{Process: process, Values: values[process]})
	}
	return block
}
