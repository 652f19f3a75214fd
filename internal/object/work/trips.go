package work

import (
	"cmp"
	"slices"

	"pat/internal/object/dataflow"
)

// trip is one run of a loop's body, or the part of one that a burst holds.
type trip struct {
	loop         *Loop
	hit          int32 // the index of the hit's first trip
	number       int32 // within the hit
	first, limit int32 // its steps, with those of inner loops and callees
	last         *instruction
	isWhole      bool
	isLast       bool

	flops, bytes int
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
			before.limit, (*open)[kept-1] = at, int32(len(r.trips))
			r.trips = append(r.trips, trip{loop: s.loop, hit: before.hit, number: before.number + 1, first: at, isWhole: true})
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
}

// leave ends the hits of a frame but for so many.
func (r *run) leave(open *frame, kept int, at int32) {
	for _, index := range (*open)[kept:] {
		r.trips[index].limit, r.trips[index].isLast = at, true
	}
	*open = (*open)[:kept]
}

func (r *run) tallyTrips() {
	for _, l := range r.loops {
		l.longest = stretch{}
	}
	r.loops = r.loops[:0]
	wholeTrips := map[int32]int32{} // by hit
	for i := range r.trips {
		t := &r.trips[i]
		l := t.loop
		trips := t.number + 1
		if t.isLast && t.last != nil && l.TestsAhead(t.last.address) {
			t.isWhole, trips = false, trips-1
			l.Work.Exits += r.weight
		} else if r.steps[t.first].address == l.Address {
			l.Runs += r.weight
		}
		if l.most = max(l.most, trips); t.isLast {
			l.Exits, l.exitsSeen = l.Exits+r.weight, l.exitsSeen+1
			if r.trips[t.hit].first > 0 {
				l.fewest = min(cmp.Or(l.fewest, trips), trips)
			}
		}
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
	r.countReturns()
}

// countReturns goes by the order of events: a function's return follows the exits of its outermost loops.
func (r *run) countReturns() {
	ran := map[int32][]*Loop{} // by depth
	for i := range r.steps {
		s := &r.steps[i]
		if s.isHeader && len(s.nest) == 1 && !slices.Contains(ran[s.depth], s.loop) {
			ran[s.depth] = append(ran[s.depth], s.loop)
		}
		if s.Transfer == dataflow.Return {
			for _, l := range ran[s.depth] {
				l.Returns += r.weight
			}
			ran[s.depth] = ran[s.depth][:0]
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
