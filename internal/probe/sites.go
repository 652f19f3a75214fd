package probe

import (
	"encoding/binary"
	"errors"
	"sort"
)

// Site is a traced function or loop. Raw files name it by its index among its module's sites,
// where all the functions come before the loops.
type Site struct {
	Address uint64 // link-time address, in the original code, of the function's entry or the loop's header
	Loop    bool
	Body    bool // the function is an OpenMP body
	Counted bool // the function has no timed path, so it has a count and never a context
	Lookups bool // it is no function: it counts the indirect jumps of one whose targets must be looked up
	// Stride is what one trip adds to the loop's trip values in the raw file. It is 0 when trips are unknown.
	Stride uint64
	// TripProbes is how many probes run on a trip, or may: one to count it, or one before each call.
	TripProbes int
	// Doubtful says that a way out of the loop may come ahead of the body, though it is counted as a trip.
	Doubtful bool
}

// Span is a stretch of the new code that lasts until the next one starts.
type Span struct {
	New uint64
	// Old is the original address of the first byte. In a probe it is the instruction that the probe
	// belongs to, or 0 in code that all of a module's probes share.
	Old   uint64
	Probe bool // the code is Pat's, not the program's
}

// Spans are in the order of the new code. The last one only marks the end.
type Spans []Span

// Original returns the address that a link-time address stands for, which outside the new code is itself.
func (s Spans) Original(address uint64) (original uint64, inProbe bool) {
	i := s.indexOf(address)
	switch {
	case i < 0 || i == len(s)-1:
		return address, false
	case s[i].Probe:
		return s[i].Old, true
	}
	return s[i].Old + address - s[i].New, false
}

// Sampled is Original for the address of a sample. An interrupt lets the instruction in progress finish, so a sample
// at a probe's first byte is time of the program's instruction before it, which may be all that a short function does.
func (s Spans) Sampled(address uint64) (original uint64, inProbe bool) {
	original, inProbe = s.Original(address)
	return original, inProbe && (original == 0 || s[s.indexOf(address)].New != address)
}

func (s Spans) indexOf(address uint64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].New > address }) - 1
}

// Map is Spans in the form that is stored: about three bytes for each.
type Map []byte

// Pack writes each span as its distance from the one before.
func (s Spans) Pack() Map {
	var packed Map
	var last Span
	for _, span := range s {
		step := (span.New - last.New) << 1
		if span.Probe {
			step |= 1
		}
		packed = binary.AppendUvarint(packed, step)
		packed = binary.AppendVarint(packed, int64(span.Old-last.Old))
		last = span
	}
	return packed
}

// Unpack is the inverse of Pack.
func (m Map) Unpack() (Spans, error) {
	var spans Spans
	var last Span
	for len(m) > 0 {
		step, first := binary.Uvarint(m)
		shift, second := binary.Varint(m[max(first, 0):])
		if first <= 0 || second <= 0 {
			return nil, errors.New("the map of the traced code is damaged")
		}
		last = Span{New: last.New + step>>1, Old: last.Old + uint64(shift), Probe: step&1 != 0}
		spans = append(spans, last)
		m = m[first+second:]
	}
	return spans, nil
}
