package relocate

import (
	"math/bits"

	"pat/internal/object/cpu"
	"pat/internal/object/x86"
)

// condition is the test of a branch, as in the low bits of its opcode.
type condition uint8

const (
	ifZero        condition = 4
	ifNotZero     condition = 5
	ifAbove       condition = 7
	ifNegative    condition = 8
	ifNotPositive condition = 14
	always        condition = 16
)

const (
	shortBranchSize = 2
	jumpSize        = x86.JumpSize
	redZone         = 128
	trap            = 0xcc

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
	late         *reference // gives the displacement or, from RIP, the address
}

func register(r x86.Reg) operand { return operand{isRegister: true, base: r, index: x86.NoReg} }

func at(base x86.Reg, displacement int32) operand {
	return operand{base: base, index: x86.NoReg, scale: 1, displacement: displacement}
}

func atLate(base x86.Reg, r reference) operand {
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
func (b *buffer) instruction(width uint8, reg x86.Reg, rm operand, opcode ...byte) {
	prefix := highBit(reg)<<2 | highBit(rm.index)<<1 | highBit(rm.base)
	if width == 8 {
		prefix |= rexW
	}
	if prefix != 0 {
		b.put(rex | prefix)
	}
	b.put(opcode...)
	b.modRM(reg, rm)
}

func (b *buffer) modRM(reg x86.Reg, rm operand) {
	const (
		noDisplacement, shortDisplacement, longDisplacement, direct = 0x00, 0x40, 0x80, 0xc0
		sibFollows, noIndex, noBase                                 = 4, 4, 5
	)
	fields, base, mode := byte(reg&7)<<3, byte(rm.base&7), byte(longDisplacement)
	switch {
	case rm.isRegister:
		b.put(direct | fields | base)
		return
	case rm.base == x86.RIP:
		b.put(fields | noBase)
		b.field(relative32, rm.late.plus(-4))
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
		b.put(mode|fields|sibFollows, byte(bits.TrailingZeros8(rm.scale))<<6|byte(rm.index&7)<<3|base)
	case base == sibFollows || rm.base == x86.NoReg:
		b.put(mode|fields|sibFollows, noIndex<<3|base)
	default:
		b.put(mode | fields | base)
	}
	switch {
	case rm.late != nil:
		b.field(absolute32, *rm.late)
	case mode == shortDisplacement:
		b.put(byte(rm.displacement))
	case mode == longDisplacement || rm.base == x86.NoReg:
		b.put32(rm.displacement)
	}
}

func (b *buffer) load(to x86.Reg, from operand)         { b.instruction(8, to, from, 0x8b) }
func (b *buffer) loadSigned32(to x86.Reg, from operand) { b.instruction(8, to, from, 0x63) }
func (b *buffer) loadByte(to x86.Reg, from operand)     { b.instruction(4, to, from, 0x0f, 0xb6) }
func (b *buffer) loadAddress(to x86.Reg, of operand)    { b.instruction(8, to, of, 0x8d) }
func (b *buffer) store(to operand, from x86.Reg)        { b.instruction(8, from, to, 0x89) }
func (b *buffer) add(to operand, r x86.Reg)             { b.instruction(8, r, to, 0x01) }
func (b *buffer) compare(r x86.Reg, with operand)       { b.instruction(8, r, with, 0x3b) }
func (b *buffer) test(r x86.Reg)                        { b.instruction(8, r, register(r), 0x85) }
func (b *buffer) increment(what operand)                { b.instruction(8, 0, what, 0xff) }
func (b *buffer) decrement(what operand)                { b.instruction(8, 1, what, 0xff) }
func (b *buffer) invert(r x86.Reg)                      { b.instruction(8, 2, register(r), 0xf7) }
func (b *buffer) negate(width uint8, r x86.Reg)         { b.instruction(width, 3, register(r), 0xf7) }
func (b *buffer) callThrough(pointer operand)           { b.instruction(4, 2, pointer, 0xff) }
func (b *buffer) jumpThrough(pointer operand)           { b.instruction(4, 4, pointer, 0xff) }
func (b *buffer) swapBytes(r x86.Reg)                   { b.put(rex|rexW|highBit(r), 0x0f, 0xc8|byte(r&7)) }
func (b *buffer) ret()                                  { b.put(0xc3) }
func (b *buffer) endBranch()                            { b.put(0xf3, 0x0f, 0x1e, 0xfa) }

func (b *buffer) subtract(width uint8, r x86.Reg, what operand) { b.instruction(width, r, what, 0x2b) }

func (b *buffer) loadThreadLocal(to, offset x86.Reg) {
	b.put(prefixFS)
	b.load(to, at(offset, 0))
}

func (b *buffer) loadNumber(to x86.Reg, number reference) {
	b.instruction(4, 0, register(to), 0xc7)
	b.field(absolute32, number)
}

func (b *buffer) storeZero(to operand) {
	b.instruction(8, 0, to, 0xc7)
	b.put32(0)
}

// arithmetic writes one of the eight basic operations with a constant.
func (b *buffer) arithmetic(width uint8, operation x86.Reg, what operand, number int32) {
	if fitsByte(number) {
		b.instruction(width, operation, what, 0x83)
		b.put(byte(number))
		return
	}
	b.instruction(width, operation, what, 0x81)
	b.put32(number)
}

func (b *buffer) compareNumber(what operand, n int32) { b.arithmetic(8, 7, what, n) }

// flagsToRAX and flagsFromRAX are far quicker than pushf and popf.
func (b *buffer) flagsToRAX() {
	const lahf = 0x9f
	b.put(lahf)
	b.instruction(4, 0, register(x86.RAX), 0x0f, 0x90) // seto al
}

func (b *buffer) flagsFromRAX() {
	const addToAL, sahf = 0x04, 0x9e
	b.put(addToAL, 0x7f, sahf) // the sum overflows if al was 1
}

func (b *buffer) call(target reference) {
	b.put(0xe8)
	b.field(relative32, target.plus(-4))
}

// branchFar goes to code outside the unit.
func (b *buffer) branchFar(c condition, target reference) {
	b.longBranchOpcode(c)
	b.field(relative32, target.plus(-4))
}

func (b *buffer) longBranchOpcode(c condition) {
	if c == always {
		b.put(0xe9)
	} else {
		b.put(0x0f, 0x80|byte(c))
	}
}

func longBranchSize(c condition) uint8 {
	if c == always {
		return jumpSize
	}
	return jumpSize + 1
}

func (b *buffer) branchBy(c condition, size uint8, distance int32) {
	switch {
	case size != shortBranchSize:
		b.longBranchOpcode(c)
		b.put32(distance)
	case c == always:
		b.put(0xeb, byte(distance))
	default:
		b.put(0x70|byte(c), byte(distance))
	}
}

// skipIfRCXZero writes a jrcxz over what the body writes, which must be short and have no holes.
// It needs no flags.
func (b *buffer) skipIfRCXZero(body func()) {
	b.put(0xe3, 0)
	start := len(b.bytes)
	body()
	b.bytes[start-1] = byte(len(b.bytes) - start)
}

// The instructions that do nothing, by length, as the processors' manuals recommend them.
var nops = [...]string{
	"", "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

// padding may be run through, so it jumps over all but a few nops.
func (b *buffer) padding(size int) {
	const longestNop = len(nops) - 1
	if size > 3*longestNop {
		size -= shortBranchSize
		b.branchBy(always, shortBranchSize, int32(size))
	}
	for ; size > 0; size -= longestNop {
		b.bytes = append(b.bytes, nops[min(size, longestNop)]...)
	}
}

func (a *assembler) branch(c condition, target label) { a.branchOfSize(c, target, shortBranchSize) }

func (a *assembler) branchOfSize(c condition, target label, least uint8) {
	a.holes = append(a.holes, hole{at: int32(len(a.bytes)), target: target, size: least, condition: c})
}

// What follows moves the stack pointer, and tells the unwind table so. None of it changes the flags.

func (a *assembler) moved(bytes int32) { a.setState(frameState{a.row, a.depth + bytes}) }

func (a *assembler) lowerStack(bytes int32) {
	a.loadAddress(x86.RSP, at(x86.RSP, -bytes))
	a.moved(bytes)
}

// push and pop take one of the first eight registers.
func (a *assembler) push(r x86.Reg) {
	a.put(0x50 | byte(r))
	a.moved(8)
}

func (a *assembler) pop(r x86.Reg) {
	a.put(0x58 | byte(r))
	a.moved(-8)
}

func (a *assembler) pushNumber(number reference) {
	a.put(0x68)
	a.field(absolute32, number)
	a.moved(8)
}
