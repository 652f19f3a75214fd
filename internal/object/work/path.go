package work

// A core starts an instruction once its sources are ready, if it is within a few hundred of the oldest that is not done. So
// short hits overlap with their neighbours, and so do the trips of a loop that carries nothing. The burst is run on such a core
// with no other bound, at typical latencies. These only choose the longest path: its steps are counted by kind, and priced
// later by what the machine was measured to take.

import (
	"pat/internal/experiment"
	"pat/internal/object/dataflow"
)

const window = 256 // instructions

const noLink = experiment.Links

var typicalCycles = [noLink + 1]int32{experiment.SimpleLink: 1, experiment.ShuffleLink: 3, experiment.AddLink: 3,
	experiment.MultiplyLink: 4, experiment.FMALink: 4, experiment.DivideLink: 14, experiment.RootLink: 19,
	experiment.IntegerDivideLink: 14, experiment.LoadLink: 5, experiment.ForwardLink: 6}

var unitLinks = [...]experiment.Link{dataflow.Move: noLink, dataflow.Integer: experiment.SimpleLink,
	dataflow.IntegerMultiply: experiment.ShuffleLink, dataflow.IntegerDivide: experiment.IntegerDivideLink,
	dataflow.Logic: experiment.SimpleLink, dataflow.Shuffle: experiment.ShuffleLink, dataflow.VectorInteger: experiment.SimpleLink,
	dataflow.Compare: experiment.AddLink, dataflow.Add: experiment.AddLink, dataflow.Multiply: experiment.MultiplyLink,
	dataflow.FMA: experiment.FMALink, dataflow.Divide: experiment.DivideLink, dataflow.Root: experiment.RootLink}

// timing is a step's place on the longest path to it.
type timing struct {
	done   int32 // the cycle
	before int32 // the step before it, or none
	latest int32 // of all steps up to it, the one that is done last
	via    experiment.Link
	misses bool // it waits for a line that no prefetcher brought
}

// loadOf returns the link from a load's address to its value, and its typical cycles.
func (r *run) loadOf(at int32) (experiment.Link, int32) {
	s := &r.steps[at]
	if s.Loaded == 0 {
		return noLink, 0
	}
	if a := s.access; r.timing[at].misses {
		switch size := a.high - a.low; {
		case size > 32<<20:
			return experiment.MissLink, 300
		case size > 1<<20:
			return experiment.MissLink, 50
		case size > 32<<10:
			return experiment.MissLink, 14
		}
	}
	return experiment.LoadLink, typicalCycles[experiment.LoadLink]
}

// schedule times a step that can start after another, or with none at once, given those of its sources that count.
func (r *run) schedule(at, after int32, counts func(source) bool) {
	t := &r.timing[at]
	load, loadCycles := r.loadOf(at)
	if t.done, t.before, t.via = 0, after, noLink; after != none {
		t.done, t.via = r.timing[after].done+loadCycles, load
	}
	for _, from := range r.sourcesOf(at) {
		ready, via := r.timing[from.step].done, noLink
		if from.role == asAddress {
			ready, via = ready+loadCycles, load
		} else if from.role == asStored {
			ready, via = ready+typicalCycles[experiment.ForwardLink], experiment.ForwardLink
		}
		if counts(from) && (ready > t.done || t.before == none) {
			t.done, t.before, t.via = ready, from.step, via
		}
	}
	t.done += typicalCycles[unitLinks[r.steps[at].Unit]] * (1 + int32(r.steps[at].Again))
}

// walkBack visits the links of the path that ends at a step.
func (r *run) walkBack(at int32, visit func(at int32, link experiment.Link)) {
	for ; at != none; at = r.timing[at].before {
		for range r.steps[at].Again {
			visit(at, unitLinks[r.steps[at].Unit])
		}
		for _, link := range [...]experiment.Link{unitLinks[r.steps[at].Unit], r.timing[at].via} {
			if link != noLink {
				visit(at, link)
			}
		}
	}
}

func (r *run) findPath() {
	latest := int32(none)
	for at := range int32(len(r.steps)) {
		after := int32(none)
		if at >= window {
			after = r.timing[at-window].latest
		}
		if r.schedule(at, after, func(source) bool { return true }); latest == none || r.timing[at].done > r.timing[latest].done {
			latest = at
		}
		r.timing[at].latest = latest
	}
	r.walkBack(latest, func(at int32, link experiment.Link) {
		if t := r.wholeTripOf(&r.steps[at]); t != nil {
			t.loop.Work.Path[link] += r.weight
		}
	})
}
