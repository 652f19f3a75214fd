package work

import (
	"math/bits"

	"pat/internal/experiment"
)

// line is a cache line that the burst has touched.
type line struct {
	touched   int64        // how many lines had been fetched then
	trip      int32        // in which it was fetched
	fetcher   *instruction // nil unless that trip is whole
	pattern   experiment.Pattern
	used      uint64 // a bit for each byte
	isWritten bool
	isNext    bool // to one that was touched lately
	place     int  // in a run of lines that began with a jump, up to rampLines
}

const lineBytes = experiment.LineBytes

// lately is how many fetches a line is taken to outlast: those that fill the smallest of first caches.
const lately = 32 << 10 / lineBytes

// After a jump, a prefetcher needs about so many lines in order to get ahead of the loads.
const rampLines = 8

// followLines finds which runs of accesses fetch a line, and what then becomes of that.
func (r *run) followLines() {
	if r.lines == nil {
		r.lines = map[uint64]*line{}
	}
	clear(r.lines)
	r.timing, r.fetched = append(r.timing[:0], make([]timing, len(r.steps))...), 0
	for at := range r.steps {
		s := &r.steps[at]
		if s.access == nil {
			continue
		}
		offset, size := s.data%lineBytes, uint64(max(s.Loaded, s.Stored)/uint16(max(s.Elements, 1)))
		l := r.touch(s, s.data/lineBytes, (1<<size-1)<<offset)
		for next := uint64(lineBytes); next < offset+size; next += lineBytes {
			r.touch(s, (s.data+next)/lineBytes, 1<<(offset+size-next)-1)
			r.countSplit(s)
		}
		// All who use the line in that trip wait for it.
		r.timing[at].misses = l.pattern == experiment.Irregular && l.trip == s.trip
	}
	for _, l := range r.lines {
		r.release(l)
	}
}

// countSplit counts once more an access that crosses from one line to the next.
func (r *run) countSplit(s *step) {
	if t := r.wholeTripOf(s); t != nil && s.Stored > 0 {
		t.loop.Work.Stores += r.weight
	} else if t != nil {
		t.loop.Work.Loads += r.weight
	}
}

func (r *run) touch(s *step, number, bytes uint64) *line {
	l := r.lines[number]
	if !r.holds(l) {
		l = r.fetch(s, number, l)
		r.lines[number], r.fetched = l, r.fetched+s.linesAtOnce()
	}
	l.touched, l.used, l.isWritten = r.fetched, l.used|bytes, l.isWritten || s.Stored > 0 && !s.Bypasses
	return l
}

func (r *run) holds(l *line) bool { return l != nil && r.fetched-l.touched <= lately }

// linesAtOnce takes the lanes of a gather to behave as its first does, which is the only one that is logged.
func (i *instruction) linesAtOnce() int64 {
	if a := i.access; i.Elements > 0 && (a.pattern == experiment.Irregular || abs(a.sourceStride) >= lineBytes) {
		return int64(i.Elements)
	}
	return 1
}

// fetch gives a line the pattern that a prefetcher sees, which is not always that of the access: the index of a banded
// matrix leads through several arrays in order, and a short row starts with a jump.
func (r *run) fetch(s *step, number uint64, earlier *line) *line {
	l := &line{trip: s.trip, pattern: s.access.pattern}
	for _, beside := range [...]*line{r.lines[number-1], r.lines[number+1]} {
		if r.holds(beside) {
			l.isNext, l.place = true, max(l.place, min(beside.place+1, rampLines))
		}
	}
	if !s.access.hasFetched { // what came before the burst is not known
		s.access.hasFetched, l.place = true, rampLines
	}
	if l.pattern != experiment.Strided {
		l.pattern = experiment.Irregular
		if l.isNext || s.access.pattern != experiment.Irregular && r.isFirstHit(s) {
			l.pattern = experiment.UnitStride
		}
	}
	if r.wholeTripOf(s) != nil {
		l.fetcher = s.instruction
	}
	if earlier != nil {
		if r.release(earlier); l.fetcher != nil {
			s.access.returns += r.weight
			s.access.returnReach += r.weight * (r.fetched - earlier.touched) * lineBytes
		}
	}
	return l
}

// isFirstHit reports whether a step is in a hit that began before the burst, or in none.
func (r *run) isFirstHit(s *step) bool {
	return s.trip == none || r.trips[r.trips[s.trip].hit].first == 0
}

func (r *run) release(l *line) {
	if l.fetcher == nil {
		return
	}
	// The rest of a row that a vector loop leaves to scalar code has a stride, yet both are one stream.
	used := int64(bits.OnesCount64(l.used))
	if l.isNext && 3*used >= 2*lineBytes {
		l.pattern = experiment.UnitStride
	}
	t, lines := &l.fetcher.access.traffic[l.pattern], r.weight*l.fetcher.linesAtOnce()
	if t.Lines, t.Used = t.Lines+lines, t.Used+lines*used; l.isWritten {
		t.Written += lines
	}
	if l.pattern == experiment.UnitStride && l.place < rampLines {
		t.Early += lines
	}
}
