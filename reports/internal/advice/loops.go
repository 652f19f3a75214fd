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
	shareDivision
	splitSum
	interleave
	vectorise
	widen
	nearRoof // vectors, as far as the bandwidth allows
	fewerBytes
	fixLength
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
	isUsers := r.isCompiled(int32(r.Loops[l.Index].Function))
	switch {
	case w != nil && isUsers && l.isUnoptimised():
		return optimise, r.optimised(l)
	case w == nil || l.Limit == limits.Unknown || l.Limit == limits.Calls:
		return noCure, l.Seconds
	case l.Cycles == 0 && !r.isInNearCache(l): // with no time for a trip, it may wait for memory to any extent
		return noCure, l.Seconds
	case l.Limit == limits.Bandwidth && l.Wide < (1-flagGain)*l.Seconds && r.Loops[l.Index].Innermost && r.flagsForVectors(l) != nil:
		return nearRoof, l.Wide
	case l.Limit == limits.Bandwidth:
		return fewerBytes, l.Seconds
	case !isUsers:
		return nothingLeft, l.Seconds
	case l.Limit == limits.Stride:
		return unitStride, l.Ceiling
	case l.Limit == limits.Latency:
		return orderAccesses, l.Ceiling
	case l.Limit == limits.Branches:
		return removeBranch, l.Ceiling
	case l.Limit == limits.Divide && l.FixedDivisor:
		return hoistDivision, l.Ceiling
	case l.Limit == limits.Divide && l.SharedDivisor && (l.Ceiling < l.Wide || l.isHardToVectorise()):
		return shareDivision, l.Ceiling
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
	case l.Limit == limits.Peak && l.VectorBits == 0 && l.TripsAHit > 0 && l.TripsAHit < shortLoop:
		return fixLength, l.Seconds
	}
	return nothingLeft, l.Seconds
}

const (
	shortLoop = 6   // trips
	flagGain  = 0.1 // of a loop, from which flags alone are worth adding
)

func (r *run) isInNearCache(l *hotLoop) bool {
	levels := r.Run.Ceilings.Levels
	return l.Limit != limits.Bandwidth && l.Limit != limits.Branches && l.WorkingSet <= levels[max(len(levels)-3, 0)].Bytes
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
	if c == removeBranch { // the misses may be spread over many branches
		return r.withCure(c)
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

func (r *run) mostAt(line int) string {
	if line == none {
		return ""
	}
	return ", most of all" + r.at(line)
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
