package limits

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"pat/internal/experiment"
)

// loop is a row in the making. Loops that are not hot have one too, since they bear on their neighbours.
type loop struct {
	Loop
	own, called amounts
	calls       map[[2]int]float64     // seconds, by function and line
	contexts    []experiment.ContextID // where it has any time
	family      []*loop                // it and the loops that are judged with it
	cycles      float64                // measured, of its own instructions, a trip
	memory      memory
}

// measure adds up the readers, and works out all that needs no ceilings. It returns an entry for each of Loops.
func (s *Survey) measure() []*loop {
	loops := make([]*loop, len(s.Experiment.Loops))
	for i := range loops {
		loops[i] = &loop{Loop: Loop{Index: i, Work: s.Experiment.Loops[i].Work, Line: experiment.None}, calls: map[[2]int]float64{}}
	}
	contexts, total := make([]amounts, len(s.Contexts)), 0.0
	for id := range contexts {
		for _, r := range s.readers {
			contexts[id].add(&r.contexts[id])
		}
		total += contexts[id].profile
		if p := s.places[id]; p.loop != experiment.None && p.callee == experiment.None {
			loops[s.Contexts[p.loop].Ref].own.add(&contexts[id])
		}
		if c := s.Contexts[id]; c.Kind == experiment.KindLoop {
			loops[c.Ref].contexts = append(loops[c.Ref].contexts, experiment.ContextID(id))
		}
	}
	s.addCallees(loops, contexts, total)
	for _, l := range loops {
		s.describe(l, total)
	}
	s.joinFamilies(loops)
	return loops
}

// addCallees gives the time of a function to the loop that called it. That takes in its loops unless they are hot,
// or the caller's trips were too long to log.
func (s *Survey) addCallees(loops []*loop, contexts []amounts, total float64) {
	for id, p := range s.places {
		for p.loop != experiment.None && p.isWork && contexts[id].cpu > 0 {
			l := loops[s.Contexts[p.loop].Ref]
			if p.callee != experiment.None {
				if p != s.places[id] && l.Work == nil {
					break
				}
				l.called.add(&contexts[id])
				l.calls[s.callOf(p.callee)] += contexts[id].profile
				break
			}
			if l.own.profile >= HotShare*total {
				break
			}
			p = s.places[s.Contexts[p.loop].Parent]
		}
	}
}

// callOf returns a callee's function, and the line that calls it.
func (s *Survey) callOf(callee experiment.ContextID) [2]int {
	c := s.Contexts[callee]
	if above := s.Contexts[c.Parent]; above.Kind == experiment.KindLine {
		return [2]int{int(c.Ref), int(above.Ref)}
	}
	return [2]int{int(c.Ref), experiment.None}
}

// cpuOf prefers the clock, unless the wait for a core makes it less sure than the samples.
func (s *Survey) cpuOf(a *amounts) (seconds float64, isEstimate bool) {
	const unevenWait = 0.25 // how far the wait in one loop may be from the thread's mean
	sampled, chance := a.samples*s.Run.Interval.Seconds(), math.Sqrt(a.samples)*s.Run.Interval.Seconds()
	if a.samples > 0 && (unevenWait*a.queued > chance || a.queued > 0 && a.cpu-sampled > 3*chance) {
		return sampled, true
	}
	return a.cpu, a.estimated > a.cpu/2
}

func (s *Survey) describe(l *loop, total float64) {
	pes, all := float64(max(len(s.machine.PEs), 1)), l.own
	all.add(&l.called)
	l.Seconds, l.Called, l.Share = all.profile/pes, l.called.profile/pes, ratio(all.profile, total)
	l.Ceiling, l.Wide = l.Seconds, l.Seconds
	l.Callees = l.listCallees(pes)
	cpu, isEstimate := s.cpuOf(&all)
	l.EstimatedTime, l.Threads = isEstimate, min(max(ratio(all.cpu+all.queued, all.profile), 1), float64(s.machine.MostThreads()))
	ranOn := 0.0
	for _, r := range s.readers {
		ranOn += r.inLoops[int32(l.Index)]
	}
	l.Streams = l.Threads * max(ranOn/float64(max(len(s.machine.Nodes), 1)), 1)
	w, trips := l.Work, l.own.trips
	if w == nil {
		l.VectorBits = s.Experiment.Loops[l.Index].VectorBits
		return
	}
	l.Flops, l.Bytes = l.each(w.Flops), l.each(w.Bytes)
	l.EstimatedFlops, l.EstimatedBytes, l.EstimatedTrips = w.Uneven, w.UnevenBytes, l.own.roughTrips > 0
	if l.Trips, l.TripsAHit = trips/pes, ratio(float64(w.Trips), float64(w.Exits)); l.own.roughHits == 0 {
		l.TripsAHit = cmp.Or(ratio(trips, l.own.hits), l.TripsAHit)
	}
	l.Nanoseconds = ratio(cpu*1e9, trips)
	l.GFLOPS, l.GBs = l.Threads*ratio(l.Flops, l.Nanoseconds), l.Threads*ratio(l.Bytes, l.Nanoseconds)
	if c := s.Run.Ceilings; c.IsUsable() {
		l.Cycles = l.Nanoseconds * c.GHz
		l.cycles = l.Cycles * ratio(l.own.cpu, all.cpu)
	}
	l.VectorBits, l.WorkingSet, l.Pattern = w.VectorBits, w.WorkingSet, patternOf(w)
	if l.Pattern == experiment.Strided {
		l.Stride, l.Swappable = w.Stride, w.Swappable
	}
	l.FixedDivisor = 2*w.FixedDivides > dividesOf(w)
	l.SharedDivisor = 4*w.SharedDivides > dividesOf(w)
	l.Obstacles = obstaclesOf(w)
}

// each turns a sum of the work into a figure for one trip.
func (l *loop) each(count int64) float64 { return float64(count) / float64(l.Work.Trips) }

func (l *loop) listCallees(pes float64) (callees []Callee) {
	for _, call := range slices.SortedFunc(maps.Keys(l.calls), func(a, b [2]int) int {
		return cmp.Or(cmp.Compare(l.calls[b], l.calls[a]), slices.Compare(a[:], b[:]))
	}) {
		at := slices.IndexFunc(callees, func(c Callee) bool { return c.Function == call[0] })
		if at < 0 {
			at, callees = len(callees), append(callees, Callee{Function: call[0], Line: call[1]})
		}
		callees[at].Seconds += l.calls[call] / pes
	}
	slices.SortStableFunc(callees, func(a, b Callee) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return callees
}

// patternOf is the worst pattern that has a fair part of the loop's accesses or lines.
func patternOf(w *experiment.Work) experiment.Pattern {
	var lines [experiment.Irregular + 1]int64
	var all int64
	for _, t := range w.Traffic {
		lines[t.Pattern], all = lines[t.Pattern]+t.Lines, all+t.Lines
	}
	matters := func(p experiment.Pattern, accesses int64) bool {
		return accesses > 0 && (4*lines[p] >= all || 8*accesses >= w.Loads+w.Stores)
	}
	switch strided := matters(experiment.Strided, w.Strided); {
	case matters(experiment.Irregular, w.Irregular) && (!strided || lines[experiment.Irregular] > lines[experiment.Strided]):
		return experiment.Irregular
	case strided:
		return experiment.Strided
	case w.Bytes > 0:
		return experiment.UnitStride
	}
	return experiment.NoPattern
}

func dividesOf(w *experiment.Work) int64 {
	count := w.IntegerDivides
	for _, d := range w.Divides {
		count += d.Double + d.Root + d.Single + d.SingleRoot
	}
	return count
}

func obstaclesOf(w *experiment.Work) (found []Obstacle) {
	for _, o := range []struct {
		Obstacle
		holds bool
	}{
		{Recurrence, w.Recurrence}, {Call, w.Calls > 0}, {Gather, w.Gathers+w.Scatters+w.Irregular > 0}, {Branch, w.Choices > 0},
		{LongStride, w.Strided > 0}, {Reduction, w.Reduction},
	} {
		if o.holds && w.VectorBits == 0 {
			found = append(found, o.Obstacle)
		}
	}
	return found
}

// joinFamilies puts a loop with the one around it if its hits are short. The core then runs both at once,
// and samples cannot say whose time it was.
func (s *Survey) joinFamilies(loops []*loop) {
	const shortHit = 500 // instructions
	heads := make([]*loop, len(loops))
	for i, l := range loops {
		heads[i] = l
		if parent := s.Experiment.Loops[i].Parent; parent != experiment.None && l.Trips > 0 && loops[parent].Trips > 0 &&
			l.each(l.Work.Instructions)*l.TripsAHit < shortHit {
			heads[i] = heads[parent]
		}
		heads[i].family = append(heads[i].family, l)
	}
	for i, l := range loops {
		l.family = heads[i].family
	}
}
