package advice

import (
	"cmp"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/limits"
)

// cure is the one change that fits a loop's limit.
type cure uint8

const (
	noCure cure = iota // its limit is not known, or lies in its callees
	optimise
	unitStride
	orderAccesses
	removeBranch
	hoistDivision
	splitSum
	interleave
	vectorise
	widen
	nearRoof // vectors, as far as the bandwidth allows
	fewerBytes
	nothingLeft
)

// hotLoop is a loop as package limits judged it, with its times as on a quiet machine.
type hotLoop struct {
	limits.Loop
	compiler
	cure cure
	gain float64
}

func gainOf(l hotLoop) float64 { return l.gain }
func timeOf(l hotLoop) float64 { return l.Seconds - l.Kernel }

func (r *run) takeLoops(judged []limits.Loop) {
	if r.hasCostlyWrappers() {
		return
	}
	for _, loop := range judged {
		l := hotLoop{Loop: loop, compiler: r.compilerOf(int32(r.Loops[loop.Index].Function))}
		for _, seconds := range []*float64{&l.Seconds, &l.Called, &l.Kernel, &l.Ceiling, &l.Wide} {
			*seconds /= r.stretch
		}
		var after float64
		l.cure, after = r.prescribe(&l)
		l.gain = max(l.Seconds-after, 0)
		r.hotLoops = append(r.hotLoops, l)
	}
	r.doubtLayouts()
}

// prescribe returns the cure, and the loop's time after it.
func (r *run) prescribe(l *hotLoop) (cure, float64) {
	w, widens := l.Work, l.Wide < (1-slightGain)*l.Seconds && r.Loops[l.Index].Innermost
	switch {
	case !r.isCompiled(int32(r.Loops[l.Index].Function)) && l.Limit != limits.Bandwidth && l.Limit != limits.Unknown && l.Limit != limits.Calls && w != nil:
		return nothingLeft, l.Seconds
	case w != nil && l.isUnoptimised() && r.isCompiled(int32(r.Loops[l.Index].Function)):
		return optimise, r.optimised(l)
	case w == nil || l.Limit == limits.Unknown || l.Limit == limits.Calls:
		return noCure, l.Seconds
	case l.Cycles == 0: // with no time for a trip, it may wait for anything that its work does not show
		return noCure, l.Seconds
	case l.Limit == limits.Bandwidth && widens && r.flagsForVectors(l) != nil:
		return nearRoof, l.Wide
	case l.Limit == limits.Bandwidth:
		return fewerBytes, l.Seconds
	case l.Limit == limits.Stride:
		return unitStride, l.Ceiling
	case l.Limit == limits.Latency:
		return orderAccesses, l.Ceiling
	case l.Limit == limits.Branches:
		return removeBranch, l.Ceiling
	case l.Limit == limits.Divide && l.FixedDivisor:
		return hoistDivision, l.Ceiling
	case widens && l.Limit == limits.Dependency && w.Reduction && !w.Recurrence && !l.isHardToVectorise():
		return splitSum, l.Wide
	case l.Limit == limits.Dependency && w.Recurrence:
		return interleave, l.Seconds
	case widens && l.VectorBits > 0:
		return widen, l.Wide
	case widens && !l.isHardToVectorise():
		return vectorise, l.Wide
	case widens || l.Limit == limits.Scalar:
		return vectorise, l.Seconds
	}
	return nothingLeft, l.Seconds
}

func (r *run) withCure(c cure) []hotLoop {
	return filter(r.hotLoops, func(l hotLoop) bool { return l.cure == c })
}

// needing lists the loops of one cure by gain. If that is too slight, it lists those for which none is known, by time.
func (r *run) needing(c cure) []hotLoop {
	loops := r.withCure(c)
	slices.SortStableFunc(loops, func(a, b hotLoop) int { return cmp.Compare(b.gain, a.gain) })
	if promised := loops[:min(len(loops), mostNamed)]; (c == widen || c == nearRoof) && r.isWorthIt(sum(loops, gainOf)) || r.isWorthIt(sum(promised, gainOf)) {
		return filter(loops, func(l hotLoop) bool { return l.gain > 0 })
	}
	return filter(loops, func(l hotLoop) bool { return l.gain == 0 })
}

// loopsLead promises the gain only of the loops that it names, since the user must change each.
func (r *run) loopsLead(title string, loops []hotLoop) *lead {
	l := &lead{about: sum(loops, timeOf)}
	l.Title, l.Place, l.Seconds = title, r.loopPlace(loops[0].Index), sum(loops[:min(len(loops), mostNamed)], gainOf)
	l.Text = r.listLoops(loops)
	return l
}

func (r *run) listLoops(loops []hotLoop) string {
	return enumerate(loops, func(l hotLoop) string {
		return sprintf("%s (%s)", r.loopName(l.Index), percent(r.ofQuiet(timeOf(l))))
	})
}

// at gives " at heat.c:17" for a line that is known.
func (r *run) at(line int) string {
	if line == none {
		return ""
	}
	return " at " + r.lineName(line)
}

// unjudgedLoops ranks the innermost loops that have samples and no limit. It passes over one that may be hot only because
// the kernel's time is charged to it.
func (r *run) unjudgedLoops(keep func(*experiment.Loop) bool) []ranked {
	loops := filter(r.ownCode(byLoop), func(t ranked) bool {
		return r.Loops[t.index].Innermost && keep(&r.Loops[t.index]) && r.ofQuiet(t.seconds) >= limits.HotShare &&
			!slices.ContainsFunc(r.hotLoops, func(l hotLoop) bool { return l.Index == int(t.index) && l.cure != noCure })
	})
	if !r.isSure(sum(loops, seconds) - r.mean.kernel) {
		return nil
	}
	return loops
}

func (r *run) unjudgedLead(title string, loops []ranked) *lead {
	l := &lead{about: sum(loops, seconds) - r.mean.kernel}
	l.Title, l.Place, l.Table = title, r.loopPlace(int(loops[0].index)), "samp_loops"
	l.Text = enumerate(loops, func(t ranked) string {
		return sprintf("%s (%s)", r.loopName(int(t.index)), percent(r.ofQuiet(t.seconds)))
	})
	return l
}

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
	l.Advice = "Lay the data out so that this loop's index is the fastest: transpose the array, or keep each field in an array " +
		"of its own. Where other loops need the present order, work in blocks that fit the cache."
	if l.overrides = true; r.canSwap(&first) {
		l.Advice = sprintf("Swap the loop at %s with the one around it, at %s, in which that access has unit stride.",
			r.loopName(first.Index), r.loopName(r.Loops[first.Index].Parent))
	} else if first.gain == 0 {
		l.Text += " Swapping loops would not help, and another layout may cost the other loops more, so no saving is promised."
	}
	return l
}

func (r *run) canSwap(l *hotLoop) bool { return l.Work.Swappable && r.Loops[l.Index].Parent != none }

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

func memoryLatency(r *run) *lead {
	loops := r.needing(orderAccesses)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Loops that wait for scattered loads", loops), loops[0]
	l.Text = sprintf("Latency holds back %s. The load%s ranges over about %s: %s. Vectors will not help.", l.Text,
		r.at(first.Line), size(float64(first.WorkingSet)), first.Why)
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

func mispredictions(r *run) *lead {
	loops := r.needing(removeBranch)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Branches that cannot be predicted", loops), loops[0]
	l.Text = sprintf("Branches hold back %s. The worst is the one%s: %s.", l.Text, r.at(first.Line), first.Why)
	if first.Work.WorstChoice == 0 {
		l.Text += " It ends a short loop whose length varies, so no saving is promised."
		l.Advice = "Pad the hits to one length, or sort the work so that hits of like length come together."
		return l
	}
	l.Advice = "Work out both sides and select one, with min, max or a factor of 0 or 1; or sort the data, so that like cases " +
		"come together. Where the branch skips much work, first list the items that pass, and then work on the list."
	return l
}

// recurrences promises nothing, since neither step is open to every recurrence.
func recurrences(r *run) *lead {
	loops := r.needing(interleave)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Trips that wait for the last", loops), loops[0]
	l.Text = sprintf("A recurrence holds back %s. Its slowest step is the one%s, and %s.", l.Text, r.at(first.Line), first.Why)
	l.Advice = sideBySide
	if first.Flops > 0 {
		l.Remedies = rebuild("Shorten the chain", r.forCPU(first.compiler), first.relaxing())
	}
	if len(l.Remedies) > 0 {
		l.Advice = sentences("The compiler may shorten the chain, if it can fuse and reorder the steps.", r.addFlags(l.Remedies), l.Advice)
	}
	return l
}

func divisions(r *run) *lead {
	loops := r.needing(hoistDivision)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Divisions by a value that does not change", loops), loops[0]
	l.Text = sprintf("Division holds back %s. The divisor%s is the same on every trip, and %s.", l.Text, r.at(first.Line), first.Why)
	if 2*first.Work.IntegerDivides > first.Work.FixedDivides {
		l.Advice = "Keep the quotient and remainder as counters, or make the divisor a constant, which the compiler multiplies by."
		return l
	}
	l.Remedies = rebuild("Multiply by reciprocals", first.optimising(), first.relaxing(), r.forCPU(first.compiler))
	l.Advice = "Take its reciprocal before the loop, and multiply by that, which may change the last bit."
	if len(l.Remedies) > 0 {
		l.Advice += " The compiler can, if no store may change the divisor. " + r.addFlags(l.Remedies)
	}
	return l
}
