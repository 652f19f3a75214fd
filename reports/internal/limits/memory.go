package limits

// The logs tell how much a loop goes through before it returns to a line, and so the nearest cache that could hold it.
// They cannot tell whether other code pushed it out in between, or other users of a shared cache. So they give a range of
// levels, and the measured time picks one.

import (
	"cmp"

	"pat/internal/experiment"
)

// memory is what a loop's traffic comes to.
type memory struct {
	level     int     // index of the farthest level with a fair part of it
	allLines  float64 // cycles a trip, at the bandwidth, were the unused parts of lines counted too
	floor     float64 // the most that Costs.Bandwidth may be
	unfetched float64 // the part of Costs.Latency that is for the first lines of short runs
}

// caching is a guess at how well the caches serve a loop.
type caching struct {
	others    int64 // the bytes that pass through them between two of its passes
	isCrowded bool  // a shared cache holds only a part of its size, as among other jobs or virtual machines
	isShared  bool  // all who run the loop on a node do so at once
}

// In a crowded cache, a loop counts on one part in so many.
const crowding = 4

func (s *Survey) priceMemory(loops []*loop) {
	c := s.Run.Ceilings
	if !c.IsUsable() {
		return
	}
	between := s.setsBetweenPasses(loops)
	for _, l := range loops {
		if l.Work == nil {
			continue
		}
		l.Costs = Costs{Issue: l.issueCost(c), Divide: l.divideCost(c), Chain: l.chainCost(c, &l.Work.Path),
			Branches: l.each(l.Work.Mispredicts) * missCost(c)}
		l.chooseCaching(c, between[l.Index])
		l.Level = c.Levels[l.memory.level].Name
	}
}

// chooseCaching prices the traffic by the kindest guess that explains the loop's time, or else by the worst that the loop
// was not too fast for. That worst one is also what faster code must reckon with.
func (l *loop) chooseCaching(c *experiment.Ceilings, others int64) {
	const tooSlow, enough = 1.3, 0.75
	guesses := []caching{{}, {others, false, false}, {others, false, true}, {others, true, false}, {others, true, true}}
	chosen, floor, isExplained := guesses[0], 0.0, false
	for i, guess := range guesses {
		l.priceTraffic(c, guess)
		costs := l.Costs
		if i > 0 && l.cycles > 0 && costs.Bandwidth > tooSlow*l.cycles {
			continue
		}
		if floor = max(floor, costs.Bandwidth); !isExplained {
			chosen = guess
		}
		isExplained = isExplained ||
			max(max(costs.Issue, costs.Divide)+costs.Bandwidth, costs.Chain+costs.Latency, costs.Stride)+costs.Branches >= enough*l.cycles
	}
	l.priceTraffic(c, chosen)
	l.memory.floor = floor
}

// setsBetweenPasses returns, for each loop, the bytes that a thread goes through from one pass over its data to the
// next. That is the working sets of all the loops within the nearest one that repeats it, of which about half is
// taken to be the same arrays.
func (s *Survey) setsBetweenPasses(loops []*loop) []int64 {
	within := make([]int64, len(s.Contexts))
	for _, l := range loops {
		counted := map[experiment.ContextID]bool{}
		for _, id := range l.contexts {
			for ; id != experiment.None && l.WorkingSet > 0 && !counted[id]; id = s.Contexts[id].Parent {
				within[id], counted[id] = within[id]+l.WorkingSet, true
			}
		}
	}
	var resident int64
	for i := range s.Processes {
		resident = max(resident, s.Processes[i].HighWater)
	}
	sets := make([]int64, len(loops))
	for i, l := range loops {
		for _, id := range l.contexts {
			if around := s.repeaterOf(loops, l, id); around != experiment.None {
				sets[i] = max(sets[i], l.WorkingSet+(within[around]-l.WorkingSet)/2)
			}
		}
		sets[i] = min(sets[i], cmp.Or(int64(float64(resident)/l.Threads), sets[i]))
	}
	return sets
}

// repeaterOf finds the nearest loop above a context that has a whole pass of l in each trip, or may have.
func (s *Survey) repeaterOf(loops []*loop, l *loop, id experiment.ContextID) experiment.ContextID {
	for id = s.Contexts[id].Parent; id != experiment.None; id = s.Contexts[id].Parent {
		if c := s.Contexts[id]; c.Kind == experiment.KindLoop {
			trips := loops[c.Ref].own.trips
			isOwnNest := s.Experiment.Loops[c.Ref].Function == s.Experiment.Loops[l.Index].Function
			if trips == 0 && !isOwnNest || trips > 0 && l.own.bytes/trips > float64(l.WorkingSet)/4 {
				return id
			}
		}
	}
	return experiment.None
}

// capacity is the bytes of a level that one of the loop's threads can count on.
func (l *loop) capacity(c *experiment.Ceilings, level *experiment.MemoryLevel, guess caching) float64 {
	if guess.isCrowded && level == &c.Levels[len(c.Levels)-2] {
		return l.capacity(c, level, caching{}) / crowding
	}
	caches := max(ratio(float64(c.Cores), float64(level.SharedBy)), 1)
	return float64(level.Bytes) / min(max(l.Streams/caches, 1), float64(max(level.SharedBy, 1)))
}

func (l *loop) levelFor(c *experiment.Ceilings, bytes int64, guess caching) int {
	level := 0
	for level < len(c.Levels)-1 && float64(bytes) > l.capacity(c, &c.Levels[level], guess) {
		level++
	}
	return level
}

// Lines a multiple of this apart fall in a few sets of a cache, where their misses may not overlap at all.
const clashingStride = 512

func (l *loop) priceTraffic(c *experiment.Ceilings, guess caching) {
	costs, byLevel := &l.Costs, make([]float64, len(c.Levels))
	costs.Stride, costs.Latency, l.memory, l.FromMemory = 0, 0, memory{}, 0
	var missed, missLatency float64
	for _, t := range l.Work.Traffic {
		reach := t.Reach
		if !t.Reused {
			reach = max(reach, guess.others)
		}
		at, lines := l.levelFor(c, reach, guess), l.each(t.Lines)
		level := &c.Levels[at]
		whole := l.streamCost(c, level, lines, l.each(t.Written))
		if guess.isShared {
			whole *= max(ratio(level.Bandwidth*min(l.Streams, float64(c.Cores)), level.AllBandwidth), 1)
		}
		if l.memory.allLines += whole; at == len(c.Levels)-1 {
			l.FromMemory += lines * experiment.LineBytes
			l.memory.unfetched += l.each(t.Early) * level.Scattered * c.GHz
		}
		if t.Pattern == experiment.UnitStride {
			byLevel[at] += whole
			continue
		}
		byLevel[at] += whole * min(ratio(l.each(t.Used), lines*experiment.LineBytes), 1)
		if at == 0 {
			continue
		}
		// Scattered lines also clash in a cache, and miss in the TLB.
		if guess.isCrowded && at < len(c.Levels)-1 && (t.Pattern == experiment.Strided || at == len(c.Levels)-2 || crowding*reach > level.Bytes) {
			at, level = at+1, &c.Levels[at+1]
		}
		if l.memory.level = max(l.memory.level, at); t.Pattern == experiment.Strided {
			each := level.Scattered
			if guess.isCrowded && l.Work.Stride%clashingStride == 0 {
				each = level.Latency
			}
			costs.Stride += max(whole, lines*each*c.GHz)
		} else {
			costs.Latency += max(whole, lines*level.Scattered*c.GHz)
			missed, missLatency = missed+lines, missLatency+lines*(level.Latency-c.Levels[0].Latency)*c.GHz
		}
	}
	if onPath := l.each(l.Work.Path[experiment.MissLink]); onPath > 0 {
		costs.Latency = max(costs.Latency, onPath*ratio(missLatency, missed))
	}
	costs.Latency += l.memory.unfetched
	costs.Bandwidth = 0
	for _, cost := range byLevel[1:] { // the ports have paid for the first
		costs.Bandwidth += cost
	}
	for at, cost := range byLevel {
		if cost > costs.Bandwidth/3 {
			l.memory.level = max(l.memory.level, at)
		}
	}
}

// streamCost is the cycles to stream so many lines. A triad fetches three lines and writes one back, so what it takes
// beyond reading three is the price of that.
func (l *loop) streamCost(c *experiment.Ceilings, level *experiment.MemoryLevel, lines, written float64) float64 {
	triad := ratio(1, level.Bandwidth)
	read := min(cmp.Or(ratio(1, level.Read), triad), triad)
	return (lines*read + written*3*(triad-read)) * experiment.LineBytes * c.GHz
}
