package xf

import (
	"cmp"
	"encoding/binary"
)

// What follows is xf_bursts.h.
const (
	guessCount      = 2048
	mostBurstEvents = 8191
	PacedTrips      = 16384
)

// BurstRecord is struct xf_burst.
type BurstRecord struct {
	Record     record
	EventCount uint32
	Weight     uint32
	Node       ID
	CostNs     uint64
	PaceTicks  uint64
}

// Burst is what a thread's twins logged, from one sample on.
type Burst struct {
	BurstRecord
	Thread int32 // index into Threads
	bytes  []byte
}

// BurstEvent is a place in a twin, as the process saw it, with the value that was logged there.
type BurstEvent struct {
	Place  uint64
	IsMark bool
	Value  uint64
}

// AppendEvents adds those that can be read.
func (b *Burst) AppendEvents(events []BurstEvent) []BurstEvent {
	var guesses [guessCount]struct {
		value        uint64
		toNextKey    int32
		step, change int16
	}
	count := len(events) + int(min(b.EventCount, mostBurstEvents))
	rest, isCut := b.bytes, false
	number := func() uint64 {
		value, size := binary.Uvarint(rest)
		rest, isCut = rest[max(size, 0):], isCut || size <= 0
		return value
	}
	var key, value uint64
	row := &guesses[0]
	for right := number(); len(events) < count; right-- {
		miss := func() uint64 {
			if right > 0 {
				return 0
			}
			zigzag := number()
			return zigzag>>1 ^ -(zigzag & 1)
		}
		distance := uint64(row.toNextKey) + miss()
		key, row.toNextKey = key+distance, int32(distance)
		event := BurstEvent{Place: key / 2, IsMark: key%2 == 1}
		if row = &guesses[key/32%guessCount]; !event.IsMark {
			change := uint64(row.step) + miss()
			if row.change == int16(change) {
				row.step = row.change
			}
			value = cmp.Or(row.value, value) + change
			row.value, row.change, event.Value = value, int16(change), value
		}
		if isCut {
			break
		}
		if events = append(events, event); right == 0 {
			right = number() + 1
		}
	}
	return events
}
