package arm64

import (
	"encoding/binary"

	"pat/internal/object/cpu"
	"pat/rewrite/internal/relocate"
)

// The kinds of field. Those that may name the old code from afar all start with an adrp, which is what the runtime fixes up.
const (
	distance26    = relocate.OwnKinds + iota // b or bl
	pageOnly                                 // adrp
	pageAndOffset                            // adrp, add
	pageAndWord                              // adrp, ldr
	transfer                                 // adrp, add, and a jump or call through the register
	twoHalves                                // movz, movk
	twoAddends                               // add, add
)

func fitsBits(value int64, bits int) bool { return value>>(bits-1) == value>>63 }

func (encoder) Fill(field []byte, kind relocate.FixupKind, address, value int64, isOld bool) (fits bool) {
	word := func(index int) uint32 { return binary.LittleEndian.Uint32(field[4*index:]) }
	set := func(index int, bits int64) { binary.LittleEndian.PutUint32(field[4*index:], word(index)|uint32(bits)) }
	switch {
	case kind == transfer && !isOld: // the callee has a copy, which is near
		instruction := uint32(jumpDirect)
		if word(2) == callThrough|operands(0, link, 0) {
			instruction = callDirect
		}
		copy(field, words(nop, nop, instruction))
		return encoder{}.Fill(field[8:], distance26, address+8, value, isOld)
	case kind == distance26:
		set(0, (value-address)>>2&(1<<26-1))
		return fitsBits(value-address, 28)
	case kind == twoHalves:
		set(0, value&0xffff<<5)
		set(1, value>>16&0xffff<<5)
		return value>>32 == 0
	case kind == twoAddends:
		set(0, value>>12&0xfff<<10)
		set(1, value&0xfff<<10)
		return value>>24 == 0
	case kind == pageAndWord:
		set(1, value&0xfff/8<<10)
	case kind != pageOnly:
		set(1, value&0xfff<<10)
	}
	pages := value>>12 - address>>12
	set(0, pages&3<<29|pages>>2&(1<<19-1)<<5)
	return fitsBits(pages, 21)
}

func (e encoder) Jump(from, to int64, isFar bool) (code []byte, fits bool) {
	if !isFar {
		code = words(jumpDirect)
		return code, e.Fill(code, distance26, from, to, false)
	}
	code = words(pushPair|pair(first, link), pageAddress|operands(first, 0, 0), addImmediate|operands(first, first, 0),
		jumpThrough|operands(0, first, 0))
	return code, e.Fill(code[4:], pageAndOffset, from+4, to-farArrival, false)
}

// A condition is a branch with no distance: b.cond, cbz, cbnz, tbz or tbnz.

func testsFlags(c relocate.Condition) bool { return c>>24 == 0x54 }

func distanceBits(c relocate.Condition) int {
	if testsBit := c>>25&0x3f == 0x1b; testsBit {
		return 14
	}
	return 19
}

func conditionOf(i *cpu.Inst) relocate.Condition {
	const evenAlways = 14 // b.al and b.nv have no opposite
	c := relocate.Condition(wordOf(i))
	if i.Flow == cpu.Jump || testsFlags(c) && c&15 >= evenAlways {
		return relocate.Always
	}
	return c &^ ((1<<distanceBits(c) - 1) << 5)
}

// BranchSize is 8 for a branch that cannot reach. Its opposite then skips a jump that can.
func (encoder) BranchSize(c relocate.Condition, size uint8, distance int32) uint8 {
	if c == relocate.Always || size <= 4 && fitsBits(int64(distance)/4+1, distanceBits(c)) {
		return 4
	}
	return 8
}

func (encoder) PutBranch(b *relocate.Buffer, c relocate.Condition, size uint8, distance int32) {
	steps := uint32(distance/4 + 1)
	switch {
	case c == relocate.Always:
	case size == 4:
		b.Put(words(uint32(c) | steps&(1<<distanceBits(c)-1)<<5)...)
		return
	case testsFlags(c):
		b.Put(words(uint32(c) ^ 1 | 2<<5)...)
	default:
		b.Put(words(uint32(c) ^ 1<<24 | 2<<5)...)
	}
	b.Put(words(jumpDirect | steps&(1<<26-1))...)
}

// PutPadding writes what may be run through, so it jumps over all but a few nops.
func (e encoder) PutPadding(b *relocate.Buffer, size int) {
	if size > 3*4 {
		size -= 4
		e.PutBranch(b, relocate.Always, 4, int32(size))
	}
	for ; size > 0; size -= 4 {
		b.Put(words(nop)...)
	}
}
