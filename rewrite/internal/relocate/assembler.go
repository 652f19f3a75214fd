package relocate

// The size of a branch depends on the distance to its target, and that on the size of other branches.
// So code is gathered as fixed bytes with holes between them, and a position is a count of each.
// Laying out gives the holes their sizes, and only then do positions become offsets.

import (
	"encoding/binary"

	"pat/internal/object/flow"
	"pat/internal/object/unwind"
)

type position struct{ bytes, holes int32 }

// A label is an index into the assembler's labels. The first is not used.
type label int32

// A hole is a branch to a label, or padding that puts a label at a given place in its cache line.
type hole struct {
	at        int32
	target    label // none for padding that was not needed
	size      uint8
	isPadding bool
	phase     uint8 // of padding
	condition condition
}

// space is what a reference is relative to.
type space uint8

const (
	inOld     space = iota // the original file
	inEntry                // the same, but a function that has been copied is reached directly, in the version that the index asks for
	inVersion              // an offset in another version of this unit
	inCode                 // a label of this unit
	inShared               // the code that all probes share
	inData                 // the descriptor
	inTables               // this unit's tables
	inSlots                // the slot of one of this unit's sites
	inRequest              // the number of such a site, as a request holds it
	inNothing              // a plain number
)

// A reference is a value that is known only once everything has its address.
type reference struct {
	space  space
	index  int32 // the label, the site or the version
	value  int64
	addend int64
}

func oldAddress(address flow.Addr) reference { return reference{space: inOld, value: int64(address)} }
func codeAt(l label) reference               { return reference{space: inCode, index: int32(l)} }

func (r reference) plus(addend int64) reference {
	r.addend += addend
	return r
}

type fixupKind uint8

const (
	relative32 fixupKind = iota // to the field's own address
	absolute32
	absolute64
)

type fixup struct {
	reference
	at   position
	kind fixupKind
}

// A buffer is bytes with fields that are filled in later.
type buffer struct {
	bytes  []byte
	fixups []fixup
	holes  []hole // only code has any
}

func (b *buffer) here() position    { return position{int32(len(b.bytes)), int32(len(b.holes))} }
func (b *buffer) put(bytes ...byte) { b.bytes = append(b.bytes, bytes...) }
func (b *buffer) put32(value int32) {
	b.bytes = binary.LittleEndian.AppendUint32(b.bytes, uint32(value))
}
func (b *buffer) uleb(value uint64) { b.bytes = binary.AppendUvarint(b.bytes, value) }

func (b *buffer) sleb(value int64) {
	for ; value < -64 || value > 63; value >>= 7 {
		b.put(byte(value) | 0x80)
	}
	b.put(byte(value) & 0x7f)
}

func (b *buffer) field(kind fixupKind, r reference) {
	b.fixups = append(b.fixups, fixup{r, b.here(), kind})
	b.put32(0)
	if kind == absolute64 {
		b.put32(0)
	}
}

func (b *buffer) align(boundary int) {
	for len(b.bytes)%boundary != 0 {
		b.put(0)
	}
}

// A frameState says how to unwind: as from a row of the original, with the stack lowered by a probe.
type frameState struct {
	row   *unwind.Row // nil in code that has no unwind table
	depth int32
}

type stateChange struct {
	at position
	frameState
}

// An origin is the original instruction that new code is, or that a probe belongs to.
type origin struct {
	at      position
	old     flow.Addr
	isProbe bool
}

// An assembler gathers code, along with how to unwind from each place in it and where that came from.
type assembler struct {
	buffer
	labels []position
	frameState
	states  []stateChange
	origins []origin
	growth  []int32 // after layout: the total size of the holes before each
}

func (a *assembler) newLabel() label {
	if a.labels == nil {
		a.labels = make([]position, 1, 64)
	}
	a.labels = append(a.labels, position{})
	return label(len(a.labels) - 1)
}

func (a *assembler) define(l label) { a.labels[l] = a.here() }

func (a *assembler) labelHere() label {
	l := a.newLabel()
	a.define(l)
	return l
}

func (a *assembler) setState(state frameState) {
	if last := len(a.states) - 1; last >= 0 && a.states[last].at == a.here() {
		a.states = a.states[:last]
	} else if last >= 0 && state == a.frameState {
		return
	}
	a.frameState = state
	a.states = append(a.states, stateChange{a.here(), state})
}

func (a *assembler) setOrigin(old flow.Addr, isProbe bool) {
	if last := len(a.origins) - 1; last >= 0 {
		before := a.origins[last]
		if before.at == a.here() {
			a.origins = a.origins[:last]
		} else if !isProbe && !before.isProbe && before.at.holes == a.here().holes &&
			before.old+flow.Addr(a.here().bytes-before.at.bytes) == old {
			return
		}
	}
	a.origins = append(a.origins, origin{a.here(), old, isProbe})
}

// reservePadding marks a place where padding may go, and returns its hole.
func (a *assembler) reservePadding() int {
	a.holes = append(a.holes, hole{at: int32(len(a.bytes)), isPadding: true})
	return len(a.holes) - 1
}

func (a *assembler) offset(p position) int32 { return p.bytes + a.growth[p.holes] }

// layOut sizes the holes. Branches only ever grow, so it ends.
func (a *assembler) layOut() {
	a.growth = make([]int32, len(a.holes)+1)
	for changed := true; changed; {
		changed = false
		for i := range a.holes {
			h := &a.holes[i]
			if h.isPadding && h.target != 0 {
				h.size = a.paddingSize(i)
			}
			a.growth[i+1] = a.growth[i] + int32(h.size)
		}
		for i := range a.holes {
			if h := &a.holes[i]; !h.isPadding && h.size == shortBranchSize && !fitsByte(a.distance(i)) {
				h.size, changed = longBranchSize(h.condition), true
			}
		}
	}
}

// paddingSize relies on there being no other padding in use between a hole and its label.
func (a *assembler) paddingSize(i int) uint8 {
	target := a.labels[a.holes[i].target]
	offset := target.bytes + a.growth[i]
	for _, h := range a.holes[i+1 : target.holes] {
		offset += int32(h.size)
	}
	return (a.holes[i].phase - uint8(offset)) % Alignment
}

func (a *assembler) distance(i int) int32 {
	return a.offset(a.labels[a.holes[i].target]) - (a.holes[i].at + a.growth[i+1])
}

// finish returns the code with its holes filled.
func (a *assembler) finish() buffer {
	code := buffer{bytes: make([]byte, 0, a.offset(a.here())), fixups: a.resolveLabels(a.fixups)}
	done := int32(0)
	for i, h := range a.holes {
		code.put(a.bytes[done:h.at]...)
		if done = h.at; h.isPadding {
			code.padding(int(h.size))
		} else {
			code.branchBy(h.condition, h.size, a.distance(i))
		}
	}
	code.put(a.bytes[done:]...)
	for i := range code.fixups {
		code.fixups[i].at = position{bytes: a.offset(code.fixups[i].at)}
	}
	return code
}

func (a *assembler) resolveLabels(fixups []fixup) []fixup {
	for i := range fixups {
		if f := &fixups[i]; f.space == inCode && f.index != 0 {
			f.index, f.value = 0, int64(a.offset(a.labels[f.index]))
		}
	}
	return fixups
}

func fitsByte(value int32) bool { return value == int32(int8(value)) }
