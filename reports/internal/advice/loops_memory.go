package advice

// The findings on loops that wait for memory in ways that another order would mend.

import "pat/internal/experiment"

func stridedLoops(r *run) *lead {
	const title = "Loops that jump through memory"
	loops := r.needing(unitStride)
	if len(loops) == 0 {
		known := r.unjudgedLoops(func(loop *experiment.Loop) bool { return loop.LongStride > 0 })
		if len(known) == 0 {
			return nil
		}
		l := r.unjudgedLead(title, known)
		l.Text = sprintf("A trip moves on by %s, which wastes most of each cache line: %s. What that costs was not measured.",
			size(float64(r.Loops[known[0].index].LongStride)), l.Text)
		l.Advice = "Swap the loops, so that the inner one runs over the last index in C and C++, and over the first in Fortran."
		return l
	}
	l, first := r.loopsLead(title, loops), loops[0]
	l.Text = sprintf("Strides hold back %s. The access%s moves on by %s a trip: %s.", l.Text, r.at(first.Line),
		size(float64(max(first.Work.Stride, -first.Work.Stride))), first.Why)
	l.Advice = "If that access has unit stride in a loop farther out, make that one the innermost. Or else lay the data out so that " +
		"this loop's index is the fastest: transpose the array, or keep each field in an array of its own."
	if l.overrides = true; r.canSwap(&first) {
		l.Advice = sprintf("Swap the loop at %s with the one around it, at %s, in which that access has unit stride, "+
			"unless a trip would then come before one that it needs.", r.loopName(first.Index), r.loopName(r.Loops[first.Index].Parent))
	} else if first.Work.Transposes {
		l.Advice = "Work in blocks of about 32 by 32, which fit the cache. Swapping the loops would only move the stride to another access."
	} else if first.gain == 0 {
		l.Text += " Another layout may cost the other loops more, so no saving is promised."
	}
	return l
}

// canSwap is false where the outer loop makes a call, which may well need each hit's results.
func (r *run) canSwap(l *hotLoop) bool {
	parent := r.Loops[l.Index].Parent
	return l.Work.Swappable && parent != none && (!r.Loops[parent].HasCalls || l.Work.Calls > 0)
}

// doubtLayouts withdraws the gain of a new layout or order where most of the time is in loops that the present one may suit,
// as when the loops that miss the cache only copy the faces of a block.
func (r *run) doubtLayouts() {
	for _, c := range []cure{orderAccesses, unitStride} {
		needsLayout := func(l hotLoop) bool { return l.cure == c && !(c == unitStride && r.canSwap(&l)) }
		if sum(filter(r.hotLoops, needsLayout), timeOf) >= sum(r.hotLoops, timeOf)/2 {
			continue
		}
		for i, l := range r.hotLoops {
			if needsLayout(l) {
				r.hotLoops[i].gain = 0
			}
		}
	}
}

// scatteredOver gives the reach of the irregular accesses that take the most lines.
func (l *hotLoop) scatteredOver() int64 {
	most := experiment.Traffic{Reach: l.WorkingSet}
	for _, t := range l.Work.Traffic {
		if t.Pattern == experiment.Irregular && t.Lines > most.Lines && !l.ShortRuns {
			most = t
		}
	}
	return most.Reach
}

func memoryLatency(r *run) *lead {
	loops := r.needing(orderAccesses)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Loops that wait for scattered loads", loops), loops[0]
	l.Text = sprintf("Latency holds back %s. The load%s ranges over about %s: %s. Vectors will not help.", l.Text,
		r.at(first.Line), size(float64(first.scatteredOver())), first.Why)
	if l.overrides = true; first.gain == 0 {
		l.Text += " Not all code can have another order, so no saving is promised."
	}
	l.Advice = "Visit the data in the order in which it lies: sort the work by the place that it reads, or renumber the data."
	if first.ShortRuns {
		l.Advice = "Allocate the data in one piece, in the order in which this loop visits it, rather than by rows or blocks."
	}
	if first.Work.Carried[experiment.MissLink]+first.Work.Carried[experiment.LoadLink] > 0 {
		l.Advice += " Where each load needs the last, as in a list or a search, follow several at once."
	}
	if first.WorkingSet >= largeMemory/2 {
		l.Advice += " Huge pages need no change to the code, and pat-run --try measures what they gain."
	}
	return l
}
