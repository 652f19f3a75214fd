package work

// A burst sees a few pages. How much a loop goes through shows only across bursts, which fall at random places in its
// arrays, and in the counted trips of a hit. How soon it comes back to a line shows in several ways: within a burst, in a
// hit that starts where the last one did, in an array that is small beside the others, and in an access that follows another
// through the same array.

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"pat/internal/experiment"
)

// totals is what all bursts have shown of an access.
type totals struct {
	traffic      [experiment.Irregular + 1]experiment.Traffic // by pattern
	sightings    []sighting
	sourceStride int64 // as the source has it, before unrolling

	returns, returnReach int64 // lines that it fetched again within a burst, and the bytes that had passed, in all
	// How hits began, compared with the last: a little to the side of it, in the same place, just after it, and anywhere else.
	besides, rewinds, onwards, elsewhere int
}

// sighting is where an access was during one burst.
type sighting struct {
	span
	thread int32
	stride int64  // 0 unless it had one
	origin uint64 // or 0
	burst  int64  // its number among the loop's
}

type span struct{ low, high uint64 }

func (s span) size() int64 { return int64(min(s.high-s.low, 1<<48)) }

func (a *access) keep(r *run, i *instruction) {
	seen := sighting{span: span{a.low, a.high + uint64(max(i.Loaded, i.Stored))}, thread: r.thread, burst: i.loop.Work.Bursts}
	if a.pattern == experiment.UnitStride || a.pattern == experiment.Strided {
		if seen.stride = a.stride; a.hasOrigin {
			seen.origin = a.origin
		}
	}
	if a.pattern != experiment.NoPattern || a.low != a.high {
		a.sightings = append(a.sightings, seen)
	}
}

// crossHits compares the start of a hit with the last one.
func (a *access) crossHits(s *step, t *trip) {
	if a.stride == 0 {
		return
	}
	jump, stride := int64(s.data-a.last), abs(a.stride)
	aside := (jump%stride + stride) % stride
	isBack := jump != 0 && (jump < 0) != (a.stride < 0)
	switch {
	case isBack && aside != 0 && min(aside, stride-aside) <= experiment.LineBytes:
		a.besides++
	case isBack && (a.hitStart == 0 || abs(int64(s.data-a.hitStart)) <= experiment.LineBytes):
		a.rewinds++
	case !isBack && abs(jump) <= 2*stride+4*lineBytes:
		a.onwards++
	default:
		a.elsewhere++
	}
}

// concludeTraffic works out the working set, and the reach of each access.
func (l *Loop) concludeTraffic(resident int64, counted Counted) {
	w := l.Work
	tripsAHit := cmp.Or(counted.Hit, l.TripsAHit())
	if resident == 0 {
		resident = 1 << 48
	}
	var moving []*instruction
	var lines int64
	arrays, extents := map[int32][]span{}, map[*access]int64{}
	for _, i := range l.own {
		if a := i.access; a != nil && len(a.sightings) > 0 {
			moving, lines = append(moving, i), lines+a.lines()
			pass := tripsAHit
			if a.onwards > a.besides+a.elsewhere+a.rewinds {
				pass = max(pass, counted.Sweep)
			}
			for thread, spans := range a.arrays(pass) {
				arrays[thread], extents[a] = append(arrays[thread], spans...), max(extents[a], min(sizeOf(spans), resident))
			}
		}
	}
	for _, spans := range arrays {
		w.WorkingSet = max(w.WorkingSet, min(sizeOf(spans), resident))
	}
	var most [experiment.Irregular + 1]int64
	for _, i := range moving {
		a := i.access
		reach := a.reach(moving, extents[a], float64(lines*experiment.LineBytes)/float64(w.Trips), tripsAHit)
		for pattern, t := range a.traffic {
			if t.Pattern, t.Reach = experiment.Pattern(pattern), rounded(w.WorkingSet); t.Lines == 0 {
				continue
			}
			if reach < w.WorkingSet/2 || a.isSeenAgain() {
				t.Reach, t.Reused = rounded(min(reach, w.WorkingSet)), true
			}
			if w.AddTraffic(t); t.Lines > most[t.Pattern] {
				most[t.Pattern] = t.Lines
				l.blame(i, t.Pattern)
			}
		}
	}
	if w.Swappable && slices.ContainsFunc(moving, func(i *instruction) bool { return i.walksRows(extents[i.access]) }) {
		w.Swappable, w.Transposes = false, true
	}
}

func (l *Loop) blame(i *instruction, pattern experiment.Pattern) {
	switch a := i.access; pattern {
	case experiment.Irregular:
		l.Culprits[scatterCulprit] = i.address
	case experiment.Strided:
		l.Culprits[strideCulprit], l.Work.Stride, l.Work.Swappable = i.address, abs(a.sourceStride), l.Parent != nil && a.walksColumns()
	}
}

// walksColumns goes by how hits began or, where no burst saw that, by whether the bursts were in different columns.
func (a *access) walksColumns() bool {
	if others := a.rewinds + a.onwards + a.elsewhere; a.besides+others > 0 {
		return a.besides > others
	}
	columns := map[uint64]bool{}
	for _, s := range a.sightings {
		columns[s.low%uint64(max(abs(a.sourceStride), 1))] = true
	}
	return len(columns) > 1 && 2*len(columns) > len(a.sightings)
}

// walksRows says whether an access with unit stride takes a new row in each hit, and so would take the columns after a swap.
// Where no burst saw a hit begin, only a store to a large array is taken to.
func (i *instruction) walksRows(extent int64) bool {
	const large = 1 << 20
	a := i.access
	if a.pattern != experiment.UnitStride {
		return false
	}
	if others := a.rewinds + a.besides; a.onwards+a.elsewhere+others > 0 {
		return a.onwards+a.elsewhere > others
	}
	return i.Stored > 0 && extent > large
}

func (a *access) lines() (lines int64) {
	for _, t := range a.traffic {
		lines += t.Lines
	}
	return lines
}

// isSeenAgain reports whether most of its lines came back within a burst.
func (a *access) isSeenAgain() bool { return 2*a.returns > a.lines() }

// reach returns the bytes that the loop goes through, at so many a trip, before this access comes back to a line.
func (a *access) reach(all []*instruction, extent int64, bytesATrip, tripsAHit float64) int64 {
	stride := float64(abs(a.sightings[len(a.sightings)-1].stride))
	switch {
	case a.isSeenAgain():
		return a.returnReach / a.returns
	case stride == 0:
		return extent
	case a.pattern == experiment.Strided:
		return max(extent, int64(float64(extent)/stride*bytesATrip))
	}
	trips := float64(extent) / stride
	if a.rewinds > a.onwards+a.elsewhere && tripsAHit > 0 {
		trips = min(trips, tripsAHit)
	}
	for _, other := range all {
		if behind := a.behind(other.access); behind > 0 && behind < extent/4 {
			trips = min(trips, float64(behind)/stride)
		}
	}
	return int64(trips * bytesATrip)
}

// behind returns the bytes by which an access follows another with its stride, in the first burst that had both; or 0.
func (a *access) behind(other *access) int64 {
	for _, own := range a.sightings {
		at, found := slices.BinarySearchFunc(other.sightings, own.burst, func(s sighting, burst int64) int {
			return cmp.Compare(s.burst, burst)
		})
		if !found {
			continue
		}
		theirs := other.sightings[at]
		distance := int64(theirs.origin - own.origin)
		if own.stride < 0 {
			distance = -distance
		}
		if own.origin == 0 || theirs.origin == 0 || own.stride != theirs.stride || distance < max(abs(own.stride), experiment.LineBytes) {
			return 0
		}
		return distance
	}
	return 0
}

// arrays returns, for each thread, the memory that the access seems to go through. It goes straight on for
// the trips of a pass, if those are known.
func (a *access) arrays(pass float64) map[int32][]span {
	seen := map[int32][]sighting{}
	for _, s := range a.sightings {
		seen[s.thread] = append(seen[s.thread], s)
	}
	arrays := map[int32][]span{}
	for _, thread := range slices.Sorted(maps.Keys(seen)) {
		for _, group := range groupsOf(seen[thread]) {
			arrays[thread] = append(arrays[thread], arrayAround(group, pass))
		}
	}
	return arrays
}

// groupsOf parts sightings where a gap is too wide to be chance. Those are of different arrays.
func groupsOf(seen []sighting) (groups [][]sighting) {
	const chance = 16 // times the median
	slices.SortFunc(seen, func(a, b sighting) int { return cmp.Compare(a.low, b.low) })
	var gaps []uint64
	for i := 1; i < len(seen); i++ {
		gaps = append(gaps, max(seen[i].low-seen[i-1].low, uint64(seen[i].size())))
	}
	slices.Sort(gaps)
	start := 0
	for i := 1; i < len(seen); i++ {
		if (seen[i].low-seen[i-1].low)/chance > gaps[(len(gaps)-1)/2] {
			groups, start = append(groups, seen[start:i]), i
		}
	}
	return append(groups, seen[start:])
}

// arrayAround widens the span of some sightings by what so few of them are likely to miss.
func arrayAround(group []sighting, pass float64) span {
	all, widest := group[0].span, int64(0)
	for _, s := range group {
		all.high, widest = max(all.high, s.high), max(widest, s.size())
	}
	size := all.size()
	if len(group) > 1 {
		size += 2 * (size - widest) / int64(len(group)-1)
	}
	if known := int64(pass * float64(abs(group[0].stride))); size < 2*known && all.size() <= known+known/16 {
		size = known
	}
	margin := uint64(max(size-all.size(), 0) / 2)
	return span{all.low - min(margin, all.low), all.high + margin}
}

// sizeOf counts what spans share once.
func sizeOf(spans []span) (size int64) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.low, b.low) })
	var covered uint64
	for _, s := range spans {
		if s.low = max(s.low, covered); s.high > s.low {
			size, covered = min(size+s.size(), 1<<48), s.high
		}
	}
	return size
}

// rounded keeps three bits, so that threads and ranks share few entries.
func rounded(bytes int64) int64 {
	dropped := max(bits.Len64(uint64(bytes))-3, 0)
	return bytes >> dropped << dropped
}
