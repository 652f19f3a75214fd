package experiment

import (
	"math/bits"
	"math/rand/v2"
)

// Hashed is a small entry that can sum itself up in a word, which need not be well mixed.
type Hashed interface {
	comparable
	Hash() uint64
}

// Lookup finds the entries of a table that may have millions. It holds only their indexes, and so takes a quarter of
// the memory of a map. The zero value is ready.
type Lookup[Entry Hashed] struct {
	slots []int32 // an index plus one; at most half are taken
	count int
}

// multiplier is secret, so that no file can make its entries collide.
var multiplier = rand.Uint64() | 1

// slot returns that of an entry, or the free one where it belongs.
func (l *Lookup[Entry]) slot(table []Entry, entry Entry) *int32 {
	high, low := bits.Mul64(entry.Hash(), multiplier)
	for at, _ := bits.Mul64((high^low)*multiplier, uint64(len(l.slots))); ; at++ {
		if slot := &l.slots[at&uint64(len(l.slots)-1)]; *slot == 0 || table[*slot-1] == entry {
			return slot
		}
	}
}

// Find returns the index of an entry, or None.
func (l *Lookup[Entry]) Find(table []Entry, entry Entry) int32 {
	if l.count == 0 {
		return None
	}
	return *l.slot(table, entry) - 1
}

// Intern returns the index of an entry, which it adds to the table if it is new.
func (l *Lookup[Entry]) Intern(table *[]Entry, entry Entry) int32 {
	if old := l.slots; 2*l.count >= len(old) {
		l.slots = make([]int32, max(2*len(old), 64))
		for _, index := range old {
			if index != 0 {
				*l.slot(*table, (*table)[index-1]) = index
			}
		}
	}
	slot := l.slot(*table, entry)
	if *slot == 0 {
		*table = append(*table, entry)
		*slot, l.count = int32(len(*table)), l.count+1
	}
	return *slot - 1
}

// Hash implements Hashed.
func (c Context) Hash() uint64 { return uint64(c.Parent)<<32 ^ uint64(c.Kind)<<26 ^ uint64(c.Ref) }
