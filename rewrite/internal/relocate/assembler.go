package relocate

// The size of a branch depends on the distance to its target, and that on the size of other branches.
// So code is gathered as fixed bytes with holes between them, and a position is a count of each.
// Laying out gives the holes their sizes, and only then do positions become offsets.

import (
	"encoding/binary"

	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/probe"
)

type position struct{ bytes, holes int32 }

// A Label is an index into the assembler's labels. The first is not used.
type Label int32

// A Condition is the test of a branch, in its machine's terms.
type Condition uint32

// always is that of a plain jump.
const Always = ^Condition(0)

// A hole is a branch to a label, or padding that puts a label at a given place in its cache line.
type hole struct {
	at        int32
	target    Label // none for padding that was not needed
	size      uint8
	isPadding bool
	phase     uint8 // of padding
	condition Condition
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

// A Reference is a value that is known only once everything has its address.
type Reference struct {
	space  space
	index  int32 // the label, the site or the version
	value  int64
	addend int64
}

func OldAddress(address flow.Addr) Reference { return Reference{space: inOld, value: int64(address)} }
func CodeAt(l Label) Reference               { return Reference{space: inCode, index: int32(l)} }
func SharedRoutine(index int) Reference      { return Reference{space: inShared, index: int32(index)} }
func DescriptorField(offset int64) Reference { return Reference{space: inData, value: offset} }
func TableAt(offset int32) Reference         { return Reference{space: inTables, value: int64(offset)} }
func SlotOf(site int) Reference              { return Reference{space: inSlots, index: int32(site)} }
func Number(n int64) Reference               { return Reference{space: inNothing, value: n} }

func RequestFor(site int, event probe.Event) Reference {
	return Reference{space: inRequest, index: int32(site), addend: int64(event)}
}

// InOldCode returns the address that a reference may come to, if that is in the original file.
func (r Reference) InOldCode() (flow.Addr, bool) {
	return flow.Addr(r.value), r.space == inOld || r.space == inEntry
}

func (r Reference) Plus(addend int64) Reference {
	r.addend += addend
	return r
}

type FixupKind uint8

const (
	Relative32 FixupKind = iota // to the field's own address
	Absolute32
	Absolute64
	OwnKinds // a machine's own start here
)

type fixup struct {
	Reference
	at   position
	kind FixupKind
}

// A Buffer is bytes with fields that are filled in later.
type Buffer struct {
	Bytes  []byte
	fixups []fixup
	holes  []hole // only code has any
}

func (b *Buffer) here() position    { return position{int32(len(b.Bytes)), int32(len(b.holes))} }
func (b *Buffer) Put(bytes ...byte) { b.Bytes = append(b.Bytes, bytes...) }
func (b *Buffer) Put32(value int32) {
	b.Bytes = binary.LittleEndian.AppendUint32(b.Bytes, uint32(value))
}
func (b *Buffer) uleb(value uint64) { b.Bytes = binary.AppendUvarint(b.Bytes, value) }

func (b *Buffer) sleb(value int64) {
	for ; value < -64 || value > 63; value >>= 7 {
		b.Put(byte(value) | 0x80)
	}
	b.Put(byte(value) & 0x7f)
}

// FillIn has a value put into what is written next.
func (b *Buffer) FillIn(kind FixupKind, r Reference) {
	b.fixups = append(b.fixups, fixup{r, b.here(), kind})
}

func (b *Buffer) Field(kind FixupKind, r Reference) {
	b.FillIn(kind, r)
	b.Put32(0)
	if kind == Absolute64 {
		b.Put32(0)
	}
}

func (b *Buffer) Align(boundary int) {
	for len(b.Bytes)%boundary != 0 {
		b.Put(0)
	}
}

// A FrameState says how to unwind: as from a row of the original, with the stack lowered by a probe.
type FrameState struct {
	Row   *unwind.Row // nil in code that has no unwind table
	Depth int32
}

type stateChange struct {
	at position
	FrameState
}

// An origin is the original instruction that new code is, or that a probe belongs to.
type origin struct {
	at      position
	old     flow.Addr
	isProbe bool
}

// An assembler gathers code, along with how to unwind from each place in it and where that came from.
type assembler struct {
	Buffer
	encoder Encoder
	labels  []position
	FrameState
	states  []stateChange
	origins []origin
	growth  []int32 // after layout: the total size of the holes before each
}

func (a *assembler) NewLabel() Label {
	if a.labels == nil {
		a.labels = make([]position, 1, 64)
	}
	a.labels = append(a.labels, position{})
	return Label(len(a.labels) - 1)
}

func (a *assembler) Define(l Label) { a.labels[l] = a.here() }

func (a *assembler) LabelHere() Label {
	l := a.NewLabel()
	a.Define(l)
	return l
}

func (a *assembler) SetState(state FrameState) {
	if last := len(a.states) - 1; last >= 0 && a.states[last].at == a.here() {
		a.states = a.states[:last]
	} else if last >= 0 && state == a.FrameState {
		return
	}
	a.FrameState = state
	a.states = append(a.states, stateChange{a.here(), state})
}

func (a *assembler) SetOrigin(old flow.Addr, isProbe bool) {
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

func (a *assembler) Branch(c Condition, target Label) {
	a.BranchOfSize(c, target, a.encoder.BranchSize(c, 0, 0))
}

func (a *assembler) BranchOfSize(c Condition, target Label, least uint8) {
	a.holes = append(a.holes, hole{at: int32(len(a.Bytes)), target: target, size: least, condition: c})
}

// Moved tells the unwind table that the stack pointer has gone down.
func (a *assembler) Moved(bytes int32) { a.SetState(FrameState{a.Row, a.Depth + bytes}) }

// reservePadding marks a place where padding may go, and returns its hole.
func (a *assembler) reservePadding() int {
	a.holes = append(a.holes, hole{at: int32(len(a.Bytes)), isPadding: true})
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
			if h := &a.holes[i]; !h.isPadding {
				size := a.encoder.BranchSize(h.condition, h.size, a.distance(i))
				h.size, changed = size, changed || size != h.size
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
func (a *assembler) finish() Buffer {
	code := Buffer{Bytes: make([]byte, 0, a.offset(a.here())), fixups: a.resolveLabels(a.fixups)}
	done := int32(0)
	for i, h := range a.holes {
		code.Put(a.Bytes[done:h.at]...)
		if done = h.at; h.isPadding {
			a.encoder.PutPadding(&code, int(h.size))
		} else {
			a.encoder.PutBranch(&code, h.condition, h.size, a.distance(i))
		}
	}
	code.Put(a.Bytes[done:]...)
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
