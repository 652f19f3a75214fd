package work

import (
	"cmp"
	"slices"
	"sort"

	"pat/internal/object/dataflow"
)

// trip is one run of a loop's body, or the part of one that a burst holds.
type trip struct {
	loop         *Loop
	hit          int32 // the index of the hit's first trip
	number       int32 // within the hit
	before       int32 // the index of the trip before it
	first, limit int32 // its steps, with those of inner loops and callees
	last         *instruction
	isWhole      bool
	isLast       bool

	flops, bytes int
	divisors     []divisor
}

// stretch is the first whole trips of a hit.
type stretch struct {
	hit    int32
	trips  int32
	starts []int32 // the first step of each trip, and the limit of the last
}

// A stretch is long enough to show what one trip hands to the next.
const mostStretchTrips, mostStretchSteps = 32, 4096

// frame is the open trips of one call, outermost first.
type frame []int32

// findTrips cuts the steps into trips.
func (r *run) findTrips() {
	r.trips = r.trips[:0]
	frames := []frame{nil}
	for at := range int32(len(r.steps)) {
		s := &r.steps[at]
		if at > 0 && s.depth > r.steps[at-1].depth {
			frames = append(frames, nil)
		} else if at > 0 && s.depth < r.steps[at-1].depth {
			r.leave(&frames[len(frames)-1], 0, at)
			frames = frames[:max(len(frames)-1, 1)]
		}
		open, kept := &frames[len(frames)-1], 0
		for kept < len(*open) && kept < len(s.nest) && r.trips[(*open)[kept]].loop == s.nest[kept] {
			kept++
		}
		r.leave(open, kept, at)
		if s.isHeader && kept == len(s.nest) {
			before := &r.trips[(*open)[kept-1]]
			next := trip{loop: s.loop, hit: before.hit, number: before.number + 1, before: (*open)[kept-1], first: at, isWhole: true}
			before.limit, (*open)[kept-1] = at, int32(len(r.trips))
			r.trips = append(r.trips, next)
		}
		for _, l := range s.nest[kept:] {
			index := int32(len(r.trips))
			*open, r.trips = append(*open, index), append(r.trips, trip{loop: l, hit: index, first: at, isWhole: s.address == l.Address})
			if l.Around == nil && len(frames) > 1 && len(frames[len(frames)-2]) > 0 {
				if caller := r.trips[slices.Max(frames[len(frames)-2])].loop; caller.Function != l.Function {
					l.Around = caller
				}
			}
		}
		if s.trip = none; s.loop != nil {
			s.trip = (*open)[len(*open)-1]
			r.trips[s.trip].last = s.instruction
		}
	}
	for _, open := range frames {
		for _, index := range open {
			r.trips[index].isWhole = false
		}
	}
	r.tallyTrips()
	r.countReturns()
}

// leave ends the hits of a frame but for so many.
func (r *run) leave(open *frame, kept int, at int32) {
	for _, index := range (*open)[kept:] {
		r.trips[index].limit, r.trips[index].isLast = at, true
	}
	*open = (*open)[:kept]
}

func (r *run) tallyTrips() {
	for i := range r.trips {
		t := &r.trips[i]
		l := t.loop
		trips := t.number + 1
		if t.isLast && t.last != nil && l.TestsAhead(t.last.address) {
			t.isWhole, trips = false, trips-1
			if trips > 0 {
				r.trips[t.before].isLast = true
			}
		} else if r.steps[t.first].address == l.Address {
			l.Runs, l.runsSeen = l.Runs+r.weight, l.runsSeen+1
		}
		if l.most = max(l.most, trips); t.isLast {
			l.Exits, l.exitsSeen = l.Exits+r.weight, l.exitsSeen+1
			if r.trips[t.hit].first > 0 {
				l.fewest = min(cmp.Or(l.fewest, trips), trips)
			}
		}
	}
}

// firstLoop is the one that the burst's sample fell in.
func (r *run) firstLoop() *Loop { return cmp.Or(r.steps[0].loop, r.trips[0].loop) }

// pacerFloor is the nanoseconds that the pacer's own count, which is in memory, may take from one header to the next.
const pacerFloor = 2.5

// pace is the nanoseconds of a trip after one burst.
type pace struct {
	each  float64
	isOwn bool // else the loop may be any faster
}

// takePace takes the time from one header to the next, of whichever loops. It shares that out by the steps.
func (r *run) takePace(tripTime float64) {
	l := r.firstLoop()
	var runs, steps float64
	var last *Loop // that the steps of a callee are for
	for i := range r.steps {
		s := &r.steps[i]
		if last = cmp.Or(s.loop, last); last == l {
			steps++
		}
		if s.isHeader && s.loop == l {
			runs++
		}
	}
	if tripTime > 0 && runs > 0 {
		l.paces = append(l.paces, pace{tripTime * float64(len(r.trips)) / runs * steps / float64(len(r.steps)), tripTime > pacerFloor})
	}
}

// keepWorthwhile drops the end of a burst, and most of it once its loop has been seen at length, since conversion is part
// of a run's cost. The start still shows where the loop has got to in memory, and how its branches go now.
func (r *run) keepWorthwhile() {
	const longBursts, longSteps, shortSteps, fewestTrips = 2, 6000, 800, 4
	l, fewestSteps := r.firstLoop(), int32(shortSteps)
	// Whether irregular accesses come back to their lines shows only at length.
	if l.starts++; l.starts <= longBursts || l.Work.Irregular > 0 {
		fewestSteps = longSteps
	}
	trips, limit := 0, int32(len(r.steps))
	for i := range r.trips {
		if t := &r.trips[i]; t.loop == l && t.isWhole {
			if trips++; trips >= fewestTrips && t.limit >= fewestSteps {
				limit = t.limit
				break
			}
		}
	}
	r.steps, r.trips = r.steps[:limit], r.trips[:sort.Search(len(r.trips), func(i int) bool { return r.trips[i].first >= limit })]
	for i := range r.trips {
		r.trips[i].isWhole = r.trips[i].isWhole && r.trips[i].limit <= limit
	}
}

// findStretches lists the loops that have whole trips, and finds the longest hit of each.
func (r *run) findStretches() {
	for _, l := range r.loops {
		l.longest = stretch{}
	}
	r.loops = r.loops[:0]
	wholeTrips := make([]int32, len(r.trips)) // by hit
	for i := range r.trips {
		t := &r.trips[i]
		l := t.loop
		if !t.isWhole {
			continue
		}
		if l.longest.trips == 0 {
			r.loops, l.Work.Bursts = append(r.loops, l), l.Work.Bursts+1
		}
		if wholeTrips[t.hit]++; wholeTrips[t.hit] > l.longest.trips {
			l.longest.hit, l.longest.trips = t.hit, wholeTrips[t.hit]
		}
	}
	for i := range r.trips {
		t := &r.trips[i]
		s := &t.loop.longest
		if !t.isWhole || t.hit != s.hit {
			continue
		}
		if len(s.starts) == 0 {
			s.starts = append(s.starts, t.first)
		}
		if len(s.starts) <= 2 || len(s.starts) <= mostStretchTrips && t.limit-s.starts[0] <= mostStretchSteps {
			s.starts = append(s.starts, t.limit)
		}
	}
}

// countReturns goes by the order of events: a function's return follows the exits of its outermost loops.
func (r *run) countReturns() {
	ran := map[int32][]*Loop{} // by depth
	var last *Loop
	for i := range r.steps {
		s := &r.steps[i]
		if s.isHeader && len(s.nest) == 1 && s.loop != last && !slices.Contains(ran[s.depth], s.loop) {
			last, ran[s.depth] = s.loop, append(ran[s.depth], s.loop)
		}
		if s.Transfer == dataflow.Return {
			for _, l := range ran[s.depth] {
				l.Returns, l.returnsSeen = l.Returns+r.weight, l.returnsSeen+1
			}
			last, ran[s.depth] = nil, ran[s.depth][:0]
		}
	}
}

// wholeTripOf returns the trip that a step counts in, or nil.
func (r *run) wholeTripOf(s *step) *trip {
	if s.trip == none || !r.trips[s.trip].isWhole {
		return nil
	}
	return &r.trips[s.trip]
}
