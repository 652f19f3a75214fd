package limits

import (
	"fmt"

	"pat/internal/experiment"
)

// The bounds of a verdict, as parts of the measured time.
const (
	inCallees  = 0.3  // in callees, from which they are the limit
	explains   = 0.4  // what its work must account for, for any resource to be named
	leftOver   = 0.35 // what the sure costs must leave before a stall is looked for
	leastStall = 0.2  // what a stall, or the bandwidth, must then account for
	nearPeak   = 0.5  // what its work must, for the loop to be at its peak
	wideGain   = 0.7  // what vectors must bring it down to
	tooFast    = 1.6  // what the core's work cannot come to, whatever the model's error
)

// trial is the measured and the modelled cycles of a family, for each trip of the loop that is judged.
type trial struct {
	Costs
	measured  float64
	carried   float64
	wide      float64 // the core's cost with full vectors, where they can be used
	floor     float64 // what bandwidth may come to
	unfetched float64 // the part of Latency that is for short runs of lines
	curable   float64 // the part of Branches that is for the loop's worst choice, less the end of a loop over a list in its place
	level     int
	from      string  // that level's name
	share     float64 // of the row's time that all this is about: not that of callees and page faults
}

func (l *loop) trial(c *experiment.Ceilings) (t trial) {
	heaviest := -1.0
	for _, m := range l.family {
		weight := 1.0
		if m != l {
			weight = m.Trips / l.Trips
		}
		wide := m.wideCost(c)
		if wide == 0 {
			wide = max(m.Costs.Issue, m.Costs.Divide, m.Costs.Chain)
		}
		own := trial{Costs: m.Costs, measured: m.cycles, carried: m.chainCost(c, &m.Work.Carried), wide: wide, floor: m.memory.floor,
			unfetched: m.memory.unfetched}
		for i, sum := range t.figures() {
			*sum += weight * *own.figures()[i]
		}
		if traffic := weight * m.memory.allLines; traffic > heaviest {
			heaviest, t.level = traffic, m.memory.level
		}
	}
	t.curable = missCost(c) * max(l.each(l.Work.WorstChoice)-ratio(1, l.TripsAHit), 0)
	return t
}

func (t *trial) figures() []*float64 {
	return []*float64{&t.Issue, &t.Divide, &t.Chain, &t.Branches, &t.Bandwidth, &t.Stride, &t.Latency, &t.measured, &t.carried,
		&t.wide, &t.floor, &t.unfetched}
}

func (t *trial) core() float64 { return max(t.Issue, t.Divide, t.Chain) }

// sure is the cost that no cache or predictor can have spared it.
func (t *trial) sure() float64 { return max(t.core(), t.Bandwidth) }

// likely stands in for the time of a loop whose trips are unknown.
func (t *trial) likely() float64 { return max(t.sure()+t.Branches, t.Stride/2, t.Latency/2) }

// withVectors shrinks the core's work as far as that shows beside the time of the bytes, and keeps what the model does not explain.
func (t *trial) withVectors() float64 {
	shown := min(t.core(), max(t.measured-t.floor, 0))
	return min(max(t.measured-shown*(1-ratio(t.wide, t.core())), t.wide), t.measured)
}

// judge names the limit.
func (s *Survey) judge(l *loop) {
	c := s.Run.Ceilings
	switch l.Limit = Unknown; {
	case l.Called > inCallees*l.Seconds:
		s.judgeCalls(l)
	case l.Work == nil && s.Experiment.Loops[l.Index].Innermost && l.own.hits > 0:
		l.Why = "it is traced, but none of its trips were logged; run longer, or with PAT_RT_BURSTS=all"
	case l.Work == nil && s.Experiment.Loops[l.Index].Innermost:
		l.Why = "none of its trips were logged; trace its function, with pat-build -T"
	case l.Work == nil:
		l.Why = "none of its trips were logged from start to end"
	case !c.IsUsable():
		l.Why = "the machine's ceilings were not measured; run pat-run --calibrate on a node like the job's, then pat-report again"
	case l.Kernel > (l.Seconds-l.Called)/2:
		l.Why = fmt.Sprintf("page faults take about %.0f%% of its time", 100*l.Kernel/l.Seconds)
	default:
		t := l.trial(c)
		if l.EstimatedTrips && t.measured > 0 && t.core() > tooFast*t.measured {
			l.Why = "its trips were estimated, and are more than its time allows; count them, with pat-build -L"
			l.Trips, l.Nanoseconds, l.Cycles, l.GFLOPS, l.GBs = 0, 0, 0, 0, 0
			return
		}
		if l.cycles == 0 {
			t.measured = t.likely()
		}
		t.share = 1 - (l.Called+l.Kernel)/l.Seconds
		secondsAt := func(cycles float64) float64 { return l.Seconds * t.partLeft(cycles) }
		if t.from = c.Levels[t.level].Name; !s.needsRewriting(l) {
			l.Wide = secondsAt(t.withVectors())
		}
		ceiling, found := l.judgeStalls(c, &t)
		if !found {
			ceiling = l.judgeThroughput(c, &t)
		}
		if l.Ceiling = secondsAt(ceiling); l.cycles == 0 {
			l.Why += ", by its work alone, as its trips were not counted"
		}
	}
}

func (s *Survey) judgeCalls(l *loop) {
	callee := l.Callees[0]
	l.Limit, l.Line = Calls, callee.Line
	l.Why = fmt.Sprintf("%.0f%% of its time is in %s", 100*callee.Seconds/l.Seconds, s.Functions[callee.Function].Name)
	// Inlining saves the call, the return and the saving of registers, and no more is sure.
	const callCycles = 4
	if l.Work != nil && l.Cycles > 0 {
		l.Ceiling = l.Seconds * max(1-callCycles*l.each(l.Work.Calls)/l.Cycles, 0.5)
	}
}

// judgeStalls looks for what the sure costs leave. Caches, prefetchers and the predictor may hide any part of a stall's
// cost, so it is believed only as far as the time bears it out. It returns the cycles at the ceiling.
func (l *loop) judgeStalls(c *experiment.Ceilings, t *trial) (ceiling float64, found bool) {
	left := t.measured - t.sure()
	branches, memory := min(t.Branches, left), min(max(t.Stride, t.Latency), t.measured)
	ceiling = max(untuned*t.sure()+branches, t.measured-memory)
	// A sum or a recurrence down a column waits for its chain too, and swapping the loops ends both. Each trip then stores its result.
	swapped := untuned * max(t.Issue+ratio(1, c.Widths[0].Stores), t.Divide, t.Bandwidth)
	switch w := l.Work; {
	case l.Swappable && (w.Reduction && 2*t.Stride >= t.Chain || w.Recurrence && t.carried > t.Issue) && swapped < wideGain*t.measured:
		ceiling = max(swapped, t.measured-memory-t.Chain)
		l.blameStride(t, ceiling)
	case left < leftOver*t.measured, max(branches, memory) < max(t.Bandwidth, leastStall*t.measured):
		return 0, false
	case branches >= left/2 || branches > memory:
		l.Limit, l.Line = Branches, w.BranchLine
		l.Why = "mispredictions cost about " + t.of(branches)
		return t.measured - branches*t.curable/t.Branches, true
	case t.Stride >= t.Latency:
		l.blameStride(t, ceiling)
	case t.unfetched > t.Latency/2 || w.Irregular == 0 && len(l.family) == 1:
		l.Limit, l.Line, l.ShortRuns = Latency, w.ScatterLine, true
		l.Why = fmt.Sprintf("its data lies in runs too short to be prefetched from %s; in long ones it would take %s", t.from, t.left(ceiling))
	default:
		l.Limit, l.Line = Latency, w.ScatterLine
		l.Why = fmt.Sprintf("irregular loads wait for %s; with those in order it would take %s", t.from, t.left(ceiling))
	}
	return ceiling, true
}

func (l *loop) blameStride(t *trial, ceiling float64) {
	l.Limit, l.Line = Stride, l.Work.StrideLine
	l.Why = fmt.Sprintf("it uses little of each line from %s; with unit stride it would take %s", t.from, t.left(ceiling))
}

// judgeThroughput names the dearest of the sure costs, and returns the cycles at the ceiling.
func (l *loop) judgeThroughput(c *experiment.Ceilings, t *trial) float64 {
	w, wide, rest := l.Work, t.withVectors(), max(t.Issue, t.Bandwidth)
	gainsByWidth, explained := wide < wideGain*t.measured, t.core()+t.Bandwidth+t.Branches // they need not overlap
	isFar, isMemory := t.level >= max(len(c.Levels)-2, 1), t.level == len(c.Levels)-1
	streams := t.Bandwidth >= wideGain*t.core() || isMemory && !gainsByWidth && t.Issue >= t.core() && t.Bandwidth >= explains*t.measured
	// A reduction that is in vectors already is near its peak, unless more sums side by side would double its speed.
	isChained := t.Chain > t.Issue && t.carried > max(t.Issue, t.Chain/2) && (w.VectorBits == 0 || w.Recurrence || nearPeak*t.Chain > rest)
	switch {
	case explained < explains*t.measured:
	case isFar && streams && t.Bandwidth >= leastStall*t.measured:
		l.Limit, l.Why = Bandwidth, fmt.Sprintf("even at the full bandwidth of %s, its bytes take %s", t.from, t.of(t.Bandwidth))
		if t.Bandwidth < nearPeak*t.measured {
			l.Why = fmt.Sprintf("its bytes from %s cost more than any other work, at %s", t.from, t.of(t.Bandwidth))
		}
		if cache := &c.Levels[max(t.level-1, 0)]; isMemory && l.WorkingSet < cache.Bytes {
			l.Why += fmt.Sprintf(", as other data seems to fill %s", cache.Name)
		}
		return min(wide, untuned*max(t.sure(), t.floor))
	case t.Divide >= max(t.Issue, wideGain*t.Chain):
		l.Limit, l.Line, l.Why = Divide, w.DivideLine, "the divider takes "+t.of(t.Divide)
		if l.FixedDivisor {
			return min(wide, max(t.measured-t.Divide, 0)+max(t.Issue, t.floor, t.carried))
		}
		if l.SharedDivisor {
			left := t.Divide * (1 - float64(w.SharedDivides)/float64(dividesOf(w)))
			return max(t.measured-t.Divide, 0) + max(left, untuned*t.Issue, t.floor, t.carried)
		}
		return wide
	case isChained && 2*(w.Carried[experiment.MissLink]+w.Carried[experiment.LoadLink]) >= w.Trips && w.Irregular > 0:
		l.Limit, l.Line, l.Why = Latency, w.ScatterLine, "each load's address comes from the last, which takes "+t.of(t.Chain)
		return untuned * rest
	case isChained:
		l.Limit, l.Line, l.Why = Dependency, w.ChainLine, "a chain from trip to trip takes "+t.of(t.Chain)
		if w.Recurrence {
			return untuned * t.Chain
		}
		return min(wide, max(t.measured-t.Chain, 0)+max(t.Issue, t.floor))
	case w.VectorBits == 0 && gainsByWidth:
		l.Limit, l.Why = Scalar, "with vectors it would take "+t.left(wide)
		return wide
	case t.carried < t.Chain/2 && nearPeak*t.Chain > rest:
		l.Limit, l.Line, l.Why = Dependency, w.ChainLine, "long chains within its trips take "+t.of(t.Chain)
		return min(wide, untuned*t.Chain)
	case explained >= nearPeak*t.measured:
		l.Limit, l.Why = Peak, t.describePeak()
		if gainsByWidth {
			l.Why += fmt.Sprintf(", with %d-bit vectors where the CPU has %d", w.VectorBits, c.Widths[len(c.Widths)-1].Bits)
		} else if w.VectorBits == 0 {
			l.Why += ", and vectors would save under a third"
		}
		return min(wide, untuned*t.sure())
	}
	l.Why = "its work explains only " + t.of(explained)
	return t.measured
}

func (t *trial) describePeak() string {
	switch t.sure() {
	case t.Issue:
		return "the core's ports take " + t.of(t.Issue)
	case t.Bandwidth:
		return fmt.Sprintf("its bytes from %s take %s", t.from, t.of(t.Bandwidth))
	}
	return "its arithmetic takes " + t.of(t.sure())
}

// of puts a cost as a share of the time, since a family's cycles are not those of the row.
func (t *trial) of(cycles float64) string {
	return fmt.Sprintf("%.0f%% of the time", 100*t.share*min(cycles/t.measured, 1))
}

// partLeft is that of the row's time which would be left, were a trip to take so many cycles.
func (t *trial) partLeft(cycles float64) float64 { return 1 - t.share*max(1-cycles/t.measured, 0) }

func (t *trial) left(cycles float64) string {
	return fmt.Sprintf("%.0f%% of the time", 100*t.partLeft(cycles))
}
