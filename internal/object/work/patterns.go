package work

// An instruction's own stride says little: in an unrolled loop each load skips what the others read, and a stencil
// reads each value several times. So the accesses of a loop that have one stride and lie close together are taken as one
// stream. Laid over one another, they show how much of each stride is used, and how many bytes a trip are new.

import (
	"cmp"
	"slices"

	"pat/internal/experiment"
)

// access is an instruction's use of memory.
type access struct {
	moves  // of the burst at hand
	totals // of all bursts

	pattern experiment.Pattern
	fresh   int // bytes a run that no other access of its stream has
}

// moves is how an address changes from trip to trip within hits.
type moves struct {
	runs           int
	last           uint64
	hit, number    int32 // of its last run
	steps          int   // how many there were
	stride         int64 // the most frequent of them, if any is in the majority
	lead, agreeing int   // for finding that
	creeping       int   // steps forward by a line at most
	low, high      uint64
	origin         uint64 // where it would be on trip 0 of the loop's longest hit
	hasOrigin      bool
	hasFetched     bool
	hitStart       uint64 // of a hit whose start is in the burst, or 0
}

// findPatterns classifies the accesses of each loop.
func (r *run) findPatterns() {
	for _, l := range r.loops {
		for _, i := range l.own {
			if i.access != nil {
				i.access.moves = moves{}
			}
		}
	}
	r.eachMove((*access).vote, func(*access, *step, *trip) {})
	r.eachMove((*access).confirm, (*access).crossHits)
	for _, l := range r.loops {
		var regular []*instruction
		for _, i := range l.own {
			if a := i.access; a != nil && a.runs > 0 && i.classify() {
				regular = append(regular, i)
			}
		}
		joinStreams(regular, int64(l.longest.trips))
		for _, i := range l.own {
			if a := i.access; a != nil && a.runs > 0 {
				a.keep(r, i)
			}
		}
	}
}

// eachMove visits every run of an access that has another before it: in the same hit, with the bytes a trip between them,
// or in an earlier one.
func (r *run) eachMove(within func(*access, int64), across func(*access, *step, *trip)) {
	for _, l := range r.loops {
		for _, i := range l.own {
			if i.access != nil {
				i.access.runs = 0
			}
		}
	}
	for at := range r.steps {
		s := &r.steps[at]
		if s.access == nil || s.trip == none || s.loop.longest.trips == 0 {
			continue
		}
		a, t := s.access, &r.trips[s.trip]
		switch {
		case a.runs == 0:
			a.low, a.high, a.hitStart = s.data, s.data, 0
		case a.hit != t.hit:
			across(a, s, t)
			a.hitStart = s.data
		default:
			within(a, perTrip(int64(s.data-a.last), int64(t.number-a.number)))
		}
		if t.hit == s.loop.longest.hit {
			a.origin, a.hasOrigin = s.data-uint64(int64(t.number)*a.stride), true
		}
		a.runs, a.last, a.hit, a.number, a.low, a.high = a.runs+1, s.data, t.hit, t.number, min(a.low, s.data), max(a.high, s.data)
	}
}

// perTrip allows for an access that some trips skip.
func perTrip(distance, trips int64) int64 {
	if trips > 1 && distance%trips == 0 {
		return distance / trips
	}
	return distance
}

// vote finds the majority in one pass, as Boyer and Moore do.
func (a *access) vote(step int64) {
	switch a.steps++; {
	case a.lead == 0:
		a.stride, a.lead = step, 1
	case step == a.stride:
		a.lead++
	default:
		a.lead--
	}
}

func (a *access) confirm(step int64) {
	if step == a.stride {
		a.agreeing++
	}
	if step >= 0 && step <= experiment.LineBytes {
		a.creeping++
	}
}

// classify sets the pattern of an access as it is alone, and reports whether it has a stride.
func (i *instruction) classify() bool {
	const most = 0.85
	a := i.access
	a.fresh = int(i.Loaded) + int(i.Stored)
	switch isEven := float64(a.agreeing) >= most*float64(a.steps); {
	case a.steps == 0 && i.Address == 0, isEven && a.stride == 0 && (a.steps > 0 || a.low == a.high):
		a.pattern, a.fresh = experiment.NoPattern, 0
	case isEven && a.steps > 0:
		a.pattern = experiment.Strided
		return true
	case float64(a.creeping) >= most*float64(a.steps) && i.Elements == 0:
		a.pattern, a.stride = experiment.UnitStride, int64(max(i.Loaded, i.Stored))
	default:
		a.pattern = experiment.Irregular
	}
	return false
}

func abs(n int64) int64 { return max(n, -n) }

// joinStreams takes the accesses with a stride, of a loop whose longest hit has so many trips.
func joinStreams(regular []*instruction, trips int64) {
	const farthest = 8 // trips by which one access of a stream may follow another
	slices.SortStableFunc(regular, func(a, b *instruction) int {
		return cmp.Or(cmp.Compare(a.access.stride, b.access.stride), cmp.Compare(a.access.origin, b.access.origin))
	})
	for len(regular) > 0 {
		first, end := regular[0].access, 1
		reach := uint64(abs(first.stride) * max(min(trips/2, farthest), 1))
		for first.hasOrigin && end < len(regular) && regular[end].access.stride == first.stride &&
			regular[end].access.origin-regular[end-1].access.origin < reach {
			end++
		}
		describeStream(regular[:end])
		regular = regular[end:]
	}
}

func describeStream(members []*instruction) {
	first := members[0].access
	stride := abs(first.stride)
	offsetOf := func(i *instruction) int64 { return int64((i.access.origin - first.origin) % uint64(stride)) }
	const loaded, stored = 1, 2
	touched, starts := map[int64]uint8{}, map[int64]bool{}
	for _, i := range members {
		i.access.fresh, starts[offsetOf(i)] = 0, true
		for way, bytes := range [...]uint16{loaded: i.Loaded, stored: i.Stored} {
			for b := range int64(bytes) {
				if at := (offsetOf(i) + b) % stride; touched[at]&uint8(way) == 0 {
					touched[at], i.access.fresh = touched[at]|uint8(way), i.access.fresh+1
				}
			}
		}
	}
	// An unrolled loop takes several of the source's strides in a trip, as a gather does.
	copies := int64(len(starts))
	for ; copies > 1; copies-- {
		if stride%copies == 0 && !slices.ContainsFunc(members, func(i *instruction) bool {
			return !starts[(offsetOf(i)+stride/copies)%stride]
		}) {
			break
		}
	}
	for _, i := range members {
		i.access.sourceStride = first.stride / copies / int64(max(i.Elements, 1))
		if 3*int64(len(touched)) >= 2*stride {
			i.access.pattern = experiment.UnitStride
		}
	}
}
