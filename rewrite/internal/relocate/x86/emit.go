package x86

import (
	"math/bits"

	"pat/internal/object/cpu"
	"pat/internal/object/x86"
	"pat/rewrite/internal/relocate"
)

// The tests of branches, as in the low bits of their opcodes.
const (
	ifZero        relocate.Condition = 4
	ifNotZero     relocate.Condition = 5
	ifAbove       relocate.Condition = 7
	ifNegative    relocate.Condition = 8
	ifNotPositive relocate.Condition = 14
)

const (
	shortBranchSize = 2
	jumpSize        = x86.JumpSize
	redZone         = 128
	trap            = 0xcc
	jumpOpcode      = 0xe9

	rex        = 0x40
	rexW       = 8
	prefixFS   = 0x64
	noTracking = 0x3e // the jump's target needs no endbr64
)

// An operand is a register or a place in memory.
type operand struct {
	isRegister   bool
	base, index  x86.Reg
	scale        uint8
	displacement int32
	late         *relocate.Reference // gives the displacement or, from RIP, the address
}

func register(r x86.Reg) operand { return operand{isRegister: true, base: r, index: x86.NoReg} }

func at(base x86.Reg, displacement int32) operand {
	return operand{base: base, index: x86.NoReg, scale: 1, displacement: displacement}
}

func atLate(base x86.Reg, r relocate.Reference) operand {
	return operand{base: base, index: x86.NoReg, scale: 1, late: &r}
}

func indexed(base, index x86.Reg, scale uint8, displacement int32) operand {
	return operand{base: base, index: index, scale: scale, displacement: displacement}
}

func memoryOf(m cpu.Mem) operand { return indexed(m.Base, m.Index, m.Scale, m.Disp) }

func highBit(r x86.Reg) byte {
	if r >= x86.R8 && r <= x86.R15 {
		return 1
	}
	return 0
}

// instruction writes one with a ModRM byte. The reg field is a register or extends the opcode.
func (w *writer) instruction(width uint8, reg x86.Reg, rm operand, opcode ...byte) {
	prefix := highBit(reg)<<2 | highBit(rm.index)<<1 | highBit(rm.base)
	if width == 8 {
		prefix |= rexW
	}
	if prefix != 0 {
		w.Put(rex | prefix)
	}
	w.Put(opcode...)
	w.modRM(reg, rm)
}

func (w *writer) modRM(reg x86.Reg, rm operand) {
	const (
		noDisplacement, shortDisplacement, longDisplacement, direct = 0x00, 0x40, 0x80, 0xc0
		sibFollows, noIndex, noBase                                 = 4, 4, 5
	)
	fields, base, mode := byte(reg&7)<<3, byte(rm.base&7), byte(longDisplacement)
	switch {
	case rm.isRegister:
		w.Put(direct | fields | base)
		return
	case rm.base == x86.RIP:
		w.Put(fields | noBase)
		w.Field(relocate.Relative32, rm.late.Plus(-4))
		return
	case rm.base == x86.NoReg:
		base, mode = noBase, noDisplacement
	case rm.late == nil && rm.displacement == 0 && base != noBase:
		mode = noDisplacement
	case rm.late == nil && fitsByte(rm.displacement):
		mode = shortDisplacement
	}
	switch {
	case rm.index != x86.NoReg:
		w.Put(mode|fields|sibFollows, byte(bits.TrailingZeros8(rm.scale))<<6|byte(rm.index&7)<<3|base)
	case base == sibFollows || rm.base == x86.NoReg:
		w.Put(mode|fields|sibFollows, noIndex<<3|base)
	default:
		w.Put(mode | fields | base)
	}
	switch {
	case rm.late != nil:
		w.Field(relocate.Absolute32, *rm.late)
	case mode == shortDisplacement:
		w.Put(byte(rm.displacement))
	case mode == longDisplacement || rm.base == x86.NoReg:
		w.Put32(rm.displacement)
	}
}

func (w *writer) load(to x86.Reg, from operand)         { w.instruction(8, to, from, 0x8b) }
func (w *writer) loadSigned32(to x86.Reg, from operand) { w.instruction(8, to, from, 0x63) }
func (w *writer) loadByte(to x86.Reg, from operand)     { w.instruction(4, to, from, 0x0f, 0xb6) }
func (w *writer) loadAddress(to x86.Reg, of operand)    { w.instruction(8, to, of, 0x8d) }
func (w *writer) store(to operand, from x86.Reg)        { w.instruction(8, from, to, 0x89) }
func (w *writer) add(to operand, r x86.Reg)             { w.instruction(8, r, to, 0x01) }
func (w *writer) compare(r x86.Reg, with operand)       { w.instruction(8, r, with, 0x3b) }
func (w *writer) test(r x86.Reg)                        { w.instruction(8, r, register(r), 0x85) }
func (w *writer) increment(what operand)                { w.instruction(8, 0, what, 0xff) }
func (w *writer) decrement(what operand)                { w.instruction(8, 1, what, 0xff) }
func (w *writer) invert(r x86.Reg)                      { w.instruction(8, 2, register(r), 0xf7) }
func (w *writer) negate(width uint8, r x86.Reg)         { w.instruction(width, 3, register(r), 0xf7) }
func (w *writer) callThrough(pointer operand)           { w.instruction(4, 2, pointer, 0xff) }
func (w *writer) jumpThrough(pointer operand)           { w.instruction(4, 4, pointer, 0xff) }
func (w *writer) swapBytes(r x86.Reg)                   { w.Put(rex|rexW|highBit(r), 0x0f, 0xc8|byte(r&7)) }
func (w *writer) ret()                                  { w.Put(0xc3) }
func (w *writer) MarkLanding()                          { w.Put(0xf3, 0x0f, 0x1e, 0xfa) }

func (w *writer) subtract(width uint8, r x86.Reg, what operand) { w.instruction(width, r, what, 0x2b) }

func (w *writer) loadThreadLocal(to, offset x86.Reg) {
	w.Put(prefixFS)
	w.load(to, at(offset, 0))
}

func (w *writer) loadNumber(to x86.Reg, number relocate.Reference) {
	w.instruction(4, 0, register(to), 0xc7)
	w.Field(relocate.Absolute32, number)
}

func (w *writer) storeZero(to operand) {
	w.instruction(8, 0, to, 0xc7)
	w.Put32(0)
}

// arithmetic writes one of the eight basic operations with a constant.
func (w *writer) arithmetic(width uint8, operation x86.Reg, what operand, number int32) {
	if fitsByte(number) {
		w.instruction(width, operation, what, 0x83)
		w.Put(byte(number))
		return
	}
	w.instruction(width, operation, what, 0x81)
	w.Put32(number)
}

func (w *writer) compareNumber(what operand, n int32) { w.arithmetic(8, 7, what, n) }

// flagsToRAX and flagsFromRAX are far quicker than pushf and popf.
func (w *writer) flagsToRAX() {
	const lahf = 0x9f
	w.Put(lahf)
	w.instruction(4, 0, register(x86.RAX), 0x0f, 0x90) // seto al
}

func (w *writer) flagsFromRAX() {
	const addToAL, sahf = 0x04, 0x9e
	w.Put(addToAL, 0x7f, sahf) // the sum overflows if al was 1
}

func (w *writer) call(target relocate.Reference) {
	w.Put(0xe8)
	w.Field(relocate.Relative32, target.Plus(-4))
}

func (w *writer) JumpTo(target relocate.Reference) { w.branchFar(relocate.Always, target) }

func (w *writer) branchFar(c relocate.Condition, target relocate.Reference) {
	longBranchOpcode(&w.Buffer, c)
	w.Field(relocate.Relative32, target.Plus(-4))
}

func longBranchOpcode(b *relocate.Buffer, c relocate.Condition) {
	if c == relocate.Always {
		b.Put(jumpOpcode)
	} else {
		b.Put(0x0f, 0x80|byte(c))
	}
}

func longBranchSize(c relocate.Condition) uint8 {
	if c == relocate.Always {
		return jumpSize
	}
	return jumpSize + 1
}

func fitsByte(value int32) bool { return value == int32(int8(value)) }

func (encoder) BranchSize(c relocate.Condition, size uint8, distance int32) uint8 {
	if size <= shortBranchSize && fitsByte(distance) {
		return shortBranchSize
	}
	return longBranchSize(c)
}

func (encoder) PutBranch(b *relocate.Buffer, c relocate.Condition, size uint8, distance int32) {
	switch {
	case size != shortBranchSize:
		longBranchOpcode(b, c)
		b.Put32(distance)
	case c == relocate.Always:
		b.Put(0xeb, byte(distance))
	default:
		b.Put(0x70|byte(c), byte(distance))
	}
}

// skipIfRCXZero writes a jrcxz over what the body writes, which must be short and have no holes.
// It needs no flags.
func (w *writer) skipIfRCXZero(body func()) {
	w.Put(0xe3, 0)
	start := len(w.Bytes)
	body()
	w.Bytes[start-1] = byte(len(w.Bytes) - start)
}

// The instructions that do nothing, by length, as the processors' manuals recommend them.
var nops = [...]string{
	"", "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

// PutPadding writes what may be run through, so it jumps over all but a few nops.
func (e encoder) PutPadding(b *relocate.Buffer, size int) {
	const longestNop = len(nops) - 1
	if size > 3*longestNop {
		size -= shortBranchSize
		e.PutBranch(b, relocate.Always, shortBranchSize, int32(size))
	}
	for ; size > 0; size -= longestNop {
		b.Bytes = append(b.Bytes, nops[min(size, longestNop)]...)
	}
}

// What follows moves the stack pointer, and tells the unwind table so. None of it changes the flags.

func (w *writer) lowerStack(bytes int32) {
	w.loadAddress(x86.RSP, at(x86.RSP, -bytes))
	w.Moved(bytes)
}

// push and pop take one of the first eight registers.
func (w *writer) push(r x86.Reg) {
	w.Put(0x50 | byte(r))
	w.Moved(8)
}

func (w *writer) pop(r x86.Reg) {
	w.Put(0x58 | byte(r))
	w.Moved(-8)
}

func (w *writer) pushNumber(number relocate.Reference) {
	w.Put(0x68)
	w.Field(relocate.Absolute32, number)
	w.Moved(8)
}
