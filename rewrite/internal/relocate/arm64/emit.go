package arm64

import (
	"pat/internal/object/arm64"
	"pat/internal/object/cpu"
	"pat/rewrite/internal/relocate"
)

// The registers that a probe saves and may then use. A pair of them is enough for some.
const (
	first  cpu.Reg = 16
	link   cpu.Reg = 30
	second cpu.Reg = 17
	third  cpu.Reg = 15

	stack, zero cpu.Reg = 31, 31 // each instruction takes it for the one or the other
)

// Instructions, with their operands left 0.
const (
	undefined     = 0
	nop           = uint32(arm64.NOP)
	landCalls     = uint32(arm64.BTIC)
	landJumps     = uint32(arm64.BTIJ)
	jumpDirect    = 0x14000000
	callDirect    = 0x94000000
	jumpThrough   = 0xd61f0000
	callThrough   = 0xd63f0000
	returnThrough = 0xd65f0000
	pageAddress   = 0x90000000 // adrp
	addImmediate  = 0x91000000
	subImmediate  = 0xd1000000
	byPages       = 1 << 22 // shifts such an immediate
	loadWord      = 0xf9400000
	pushPair      = 0xa9bf03e0
	moveWide      = 0xd2800000 // movz
	keepWide      = 0xf2800000 // movk
)

func operands(d, n, m cpu.Reg) uint32 { return uint32(d) | uint32(n)<<5 | uint32(m)<<16 }

func pair(low, high cpu.Reg) uint32 { return uint32(low) | uint32(high)<<10 }

func (w *writer) word(instruction uint32) { w.Put32(int32(instruction)) }

func (w *writer) three(instruction uint32, d, n, m cpu.Reg) { w.word(instruction | operands(d, n, m)) }

func (w *writer) through(instruction uint32, r cpu.Reg) { w.three(instruction, 0, r, 0) }

func (w *writer) load(to, base cpu.Reg, offset int32) {
	w.three(loadWord|uint32(offset/8)<<10, to, base, 0)
}
func (w *writer) store(from, base cpu.Reg, offset int32) {
	w.three(0xf9000000|uint32(offset/8)<<10, from, base, 0)
}

func (w *writer) loadIndexed(to, base, index cpu.Reg)    { w.three(0xf8606800, to, base, index) }
func (w *writer) storeIndexed(from, base, index cpu.Reg) { w.three(0xf8206800, from, base, index) }
func (w *writer) loadSigned32(to, base, index cpu.Reg)   { w.three(0xb8a06800, to, base, index) }
func (w *writer) add(to, a, b cpu.Reg)                   { w.three(0x8b000000, to, a, b) }
func (w *writer) subtract(to, a, b cpu.Reg)              { w.three(0xcb000000, to, a, b) }
func (w *writer) or(to, a, b cpu.Reg)                    { w.three(0xaa000000, to, a, b) }
func (w *writer) divide(to, a, b cpu.Reg)                { w.three(0x9ac00800, to, a, b) }
func (w *writer) addProduct(to, a, b cpu.Reg)            { w.three(0x9b000000|uint32(to)<<10, to, a, b) }
func (w *writer) move(to, from cpu.Reg)                  { w.or(to, zero, from) }
func (w *writer) invert(to, from cpu.Reg)                { w.three(0xaa200000, to, zero, from) }
func (w *writer) low16Bits(to, from cpu.Reg)             { w.three(0x92403c00, to, from, 0) }
func (w *writer) low32Bits(to, from cpu.Reg)             { w.three(0x2a000000, to, zero, from) }
func (w *writer) threadPointer(to cpu.Reg)               { w.three(0xd53bd040, to, 0, 0) }
func (w *writer) ret()                                   { w.through(returnThrough, link) }
func (w *writer) enterKernel()                           { w.word(0xd4000001) }
func (w *writer) MarkLanding()                           { w.word(landJumps) }

// quadwordsInVector gives SVE's vector length, in units of 128 bits.
func (w *writer) quadwordsInVector(to cpu.Reg) {
	const countDoublewords, halve = 0x04e0e3e0, 0xd341fc00
	w.three(countDoublewords, to, 0, 0)
	w.three(halve, to, to, 0)
}

// addPredicates adds so many times the size of an SVE predicate, which is an eighth of a vector's.
func (w *writer) addPredicates(r cpu.Reg, count int64) {
	const addPL, most = 0x04605000, 31
	for count != 0 {
		step := max(min(count, most), -most)
		w.word(addPL | uint32(r)<<16 | uint32(step&63)<<5 | uint32(r))
		count -= step
	}
}

// addConstant needs no other register. Either of the two may be the stack pointer.
func (w *writer) addConstant(to, from cpu.Reg, n int64) {
	instruction := uint32(addImmediate)
	if n < 0 {
		instruction, n = subImmediate, -n
	}
	for n >= 1<<12 {
		pages := min(n>>12, 1<<12-1)
		w.three(instruction|byPages|uint32(pages)<<10, to, from, 0)
		from, n = to, n-pages<<12
	}
	if n != 0 || to != from {
		w.three(instruction|uint32(n)<<10, to, from, 0)
	}
}

func (w *writer) loadConstant(to cpu.Reg, n int64) {
	w.three(moveWide|uint32(n&0xffff)<<5, to, 0, 0)
	for part := uint32(1); part < 4; part++ {
		if bits := uint32(n>>(16*part)) & 0xffff; bits != 0 {
			w.three(keepWide|part<<21|bits<<5, to, 0, 0)
		}
	}
}

// addInMemory is atomic, so that a signal handler which counts too loses nothing. It does not keep third and link.
func (w *writer) addInMemory(address cpu.Reg, change func(value cpu.Reg)) {
	const loadExclusive, storeExclusive = 0xc85f7c00, 0xc8007c00
	again := w.LabelHere()
	w.three(loadExclusive, third, address, 0)
	change(third)
	w.three(storeExclusive, third, address, link)
	w.Branch(ifNotZero(link), again)
}

// decrement leaves the result in third.
func (w *writer) decrement(address cpu.Reg) {
	w.addInMemory(address, func(value cpu.Reg) { w.addConstant(value, value, -1) })
}

// The tests of branches. None takes the flags.

func ifZero(r cpu.Reg) relocate.Condition     { return 0xb4000000 | relocate.Condition(r) }
func ifNotZero(r cpu.Reg) relocate.Condition  { return 0xb5000000 | relocate.Condition(r) }
func ifNegative(r cpu.Reg) relocate.Condition { return ifBitSet(r, 63) }

func ifBitSet(r cpu.Reg, bit uint32) relocate.Condition {
	return relocate.Condition(0x37000000 | bit>>5<<31 | bit&31<<19 | uint32(r))
}

// What follows has fields that are filled in once everything has its place.

// page writes the adrp that such a field starts with.
func (w *writer) page(kind relocate.FixupKind, to cpu.Reg, r relocate.Reference) {
	w.FillIn(kind, r)
	w.three(pageAddress, to, 0, 0)
}

func (w *writer) loadAddress(to cpu.Reg, r relocate.Reference) {
	w.page(pageAndOffset, to, r)
	w.three(addImmediate, to, to, 0)
}

func (w *writer) loadDescriptor(to cpu.Reg, field int64) {
	w.page(pageAndWord, to, relocate.DescriptorField(field))
	w.load(to, to, 0)
}

func (w *writer) loadNumber(to cpu.Reg, r relocate.Reference) {
	w.FillIn(twoHalves, r)
	w.three(moveWide, to, 0, 0)
	w.three(keepWide|1<<21, to, 0, 0)
}

func (w *writer) addNumber(r cpu.Reg, number relocate.Reference) {
	w.FillIn(twoAddends, number)
	w.three(addImmediate|byPages, r, r, 0)
	w.three(addImmediate, r, r, 0)
}

func (w *writer) direct(instruction uint32, target relocate.Reference) {
	w.FillIn(distance26, target)
	w.word(instruction)
}

// What follows moves the stack pointer, and tells the unwind table so.

func (w *writer) push(low, high cpu.Reg) {
	w.word(pushPair | pair(low, high))
	w.Moved(16)
}

func (w *writer) pop(low, high cpu.Reg) {
	w.word(0xa8c103e0 | pair(low, high))
	w.Moved(-16)
}

func (w *writer) lowerStack(bytes int32) {
	w.addConstant(stack, stack, -int64(bytes))
	w.Moved(bytes)
}
