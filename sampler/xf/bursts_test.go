package xf

import (
	"slices"
	"testing"
)

func TestBurstIsReadAsFarAsItGoes(t *testing.T) {
	// A mark at 16 and an operand at 64, whose value rises by 8. From the third trip on all is guessed right.
	packed := []byte{0, 66, 0, 190, 1, 16, 0, 189, 1, 0, 0, 16, 5}
	var want []BurstEvent
	for trip := range uint64(4) {
		want = append(want, BurstEvent{Place: 16, IsMark: true}, BurstEvent{Place: 64, Value: 8 + 8*trip})
	}
	for size := range len(packed) + 1 {
		b := Burst{BurstRecord: BurstRecord{EventCount: uint32(len(want))}, bytes: packed[:size]}
		if got := b.AppendEvents(nil); !slices.Equal(got, want[:len(got)]) || (len(got) == len(want)) != (size == len(packed)) {
			t.Errorf("%d bytes give %v", size, got)
		}
	}
	endless := Burst{BurstRecord: BurstRecord{EventCount: 1 << 31}, bytes: []byte{0xff, 0xff, 0xff, 0x7f}}
	if count := len(endless.AppendEvents(nil)); count != mostBurstEvents {
		t.Errorf("a false count gives %d events", count)
	}
}
