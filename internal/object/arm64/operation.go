package arm64

import (
	"math/bits"

	"pat/internal/object/cpu"
)

func log2(n int) uint8 { return uint8(bits.TrailingZeros(uint(n))) }

// width is the bytes of an integer instruction's result.
func (i Inst) width() uint8 { return 4 << i.field(31, 1) }

func inRegister(r cpu.Reg, width uint8) cpu.Operand {
	if r == cpu.NoReg {
		return constant(0)
	}
	return cpu.Operand{Kind: cpu.InRegister, Reg: r, Width: width}
}

func inMemory(m cpu.Mem, width uint8) cpu.Operand {
	return cpu.Operand{Kind: cpu.InMemory, Reg: cpu.NoReg, Mem: m, Width: width}
}

func constant(value int64) cpu.Operand { return cpu.Operand{Kind: cpu.Constant, Value: value} }

func offsetFrom(base cpu.Reg, offset int64) cpu.Mem {
	return cpu.Mem{Base: base, Index: cpu.NoReg, Scale: 1, Disp: int32(offset)}
}

// operation reads a sum with three operands as the loading of an address.
func (i Inst) operation() cpu.Operation {
	if m, isAccess := i.access(); isAccess {
		return m.operation()
	}
	o := cpu.Operation{Width: i.width(), To: inRegister(i.register(rd), i.width())}
	switch form := i.Form(); {
	case form == BR, form == BLR:
		return cpu.Operation{Op: cpu.GoTo, Width: 8, From: inRegister(i.register(rn), 8)}
	case form == ADR, form == ADRP:
		o = cpu.Operation{Op: cpu.LoadAddress, Width: 8, To: inRegister(i.register(rd), 8), From: inMemory(offsetFrom(cpu.PC, 0), 8)}
	case i&0x1f800000 == 0x11000000:
		i.sumWithImmediate(&o)
	case i&0x1f000000 == 0x0b000000:
		i.sumWithRegister(&o)
	case i&0x7fe0ffe0 == 0x2a0003e0:
		o.Op, o.From = cpu.Move, inRegister(i.register(rm), o.Width)
	case i&0x7f800000 == 0x52800000: // movz
		o.Op, o.From = cpu.Move, constant(int64(i.field(5, 16))<<(16*i.field(21, 2)))
	case i&0x7f800000 == 0x12800000: // movn
		o.Op, o.From = cpu.Move, constant(^(int64(i.field(5, 16)) << (16 * i.field(21, 2))))
	case i&0x7f8003e0 == 0x320003e0: // orr with zero
		o.Op, o.From = cpu.Move, constant(bitmask(i.field(10, 13), o.Width))
	case i&0x7f800000 == 0x12000000:
		i.mask(&o)
	case i&0x3f800000 == 0x13000000:
		i.bitField(&o)
	case i.isSVE():
		i.count(&o)
	}
	if o.Op == cpu.Other || o.To.Kind != cpu.InRegister {
		return cpu.Operation{}
	}
	return o
}

func (i Inst) sumWithImmediate(o *cpu.Operation) {
	from, value := i.registerOrSP(rn), int64(i.field(10, 12))<<(12*i.field(22, 1))
	if i.bit(30) {
		value = -value
	}
	if !i.bit(29) {
		o.To = inRegister(i.registerOrSP(rd), o.Width)
	}
	switch {
	case o.To.Kind != cpu.InRegister:
		o.Op, o.To, o.From = cpu.Compare, inRegister(from, o.Width), constant(-value)
	case value == 0:
		o.Op, o.From = cpu.Move, inRegister(from, o.Width)
	case o.To.Is(from) && i.bit(30):
		o.Op, o.From = cpu.Subtract, constant(-value)
	case o.To.Is(from):
		o.Op, o.From = cpu.Add, constant(value)
	default:
		o.Op, o.From = cpu.LoadAddress, inMemory(offsetFrom(from, value), o.Width)
	}
}

func (i Inst) sumWithRegister(o *cpu.Operation) {
	sum, shift := cpu.Mem{Base: i.register(rn), Index: i.register(rm)}, i.field(10, 6)
	if isExtended := i.bit(21); isExtended {
		sum.Base, shift = i.registerOrSP(rn), i.field(10, 3)
		Extend(i.field(13, 3)).apply(&sum)
		if !i.bit(29) {
			o.To = inRegister(i.registerOrSP(rd), o.Width)
		}
	}
	sum.Scale = 1 << shift
	switch isWhole := shift == 0 && sum.IndexBytes == 0; {
	case i.field(22, 2) != 0 || sum.Scale == 0: // it shifts to the right, or far
	case !i.bit(30):
		o.Op, o.From = cpu.LoadAddress, inMemory(sum, o.Width)
	case isWhole && o.To.Kind != cpu.InRegister:
		o.Op, o.To, o.From = cpu.Compare, inRegister(sum.Base, o.Width), inRegister(sum.Index, o.Width)
	case isWhole && o.To.Is(sum.Base):
		o.Op, o.From = cpu.Subtract, inRegister(sum.Index, o.Width)
	case isWhole && sum.Base == cpu.NoReg:
		o.Op, o.From = cpu.Negate, inRegister(sum.Index, o.Width)
	}
}

func (e Extend) apply(to *cpu.Mem) {
	if e&3 != UXTX {
		to.IndexBytes, to.IndexIsSigned = 1<<(e&3), e >= 4
	}
}

// mask takes an and that keeps the low byte or two for an extension, as which compilers use it.
func (i Inst) mask(o *cpu.Operation) {
	o.To = inRegister(i.registerOrSP(rd), o.Width)
	switch value := bitmask(i.field(10, 13), o.Width); value {
	case 0xff, 0xffff, 0xffffffff:
		o.Op, o.From = cpu.ZeroExtend, inRegister(i.register(rn), uint8(bits.Len64(uint64(value))/8))
	default:
		o.Op, o.From = cpu.And, constant(value)
	}
}

// bitmask decodes a logical immediate, which is a run of ones, rotated and repeated. Its fields are N, immr and imms.
func bitmask(fields int, width uint8) int64 {
	size := 1 << bits.Len(uint(fields>>12<<6|^fields&63)) >> 1
	if size < 2 {
		return 0
	}
	pattern := uint64(1)<<(fields&(size-1)+1) - 1
	for ; size < 64; size *= 2 {
		pattern |= pattern << size
	}
	return int64(bits.RotateLeft64(pattern, -(fields>>6&63)) >> (64 - 8*width))
}

func (i Inst) bitField(o *cpu.Operation) {
	rotation, top, isUnsigned := i.field(16, 6), i.field(10, 6), i.bit(30)
	switch {
	case rotation == 0 && (top == 7 || top == 15 || top == 31):
		if o.Op, o.From = cpu.SignExtend, inRegister(i.register(rn), uint8(top+1)/8); isUnsigned {
			o.Op = cpu.ZeroExtend
		}
	case isUnsigned && top+1 == rotation && o.To.Is(i.register(rn)):
		o.Op, o.From = cpu.ShiftLeft, constant(int64(8*o.Width)-int64(rotation))
	case isUnsigned && top >= rotation: // ubfx and lsr
		o.Op, o.From = cpu.And, constant(1<<(top-rotation+1)-1)
	}
}

// count is for SVE's instructions that count in vector lengths.
func (i Inst) count(o *cpu.Operation) {
	lanes, lengths := int64((i.field(16, 4)+1)*granule>>i.field(22, 2)), i.signed(5, 6)*granule
	o.Width, o.To, o.From = 8, inRegister(i.register(rd), 8), cpu.Operand{Kind: cpu.Scalable}
	switch {
	case i&0xff30ffe0 == 0x0420e000|allLanes<<5: // cnt
		o.Op, o.From.Value = cpu.Move, lanes
	case i&0xff30fbe0 == 0x0430e000|allLanes<<5: // inc, dec
		o.Op, o.From.Value = cpu.Add, lanes*int64(1-2*i.field(10, 1))
	case i&0xfffff800 == 0x04bf5000: // rdvl
		o.Op, o.From.Value = cpu.Move, lengths
	case i&0xffa0f800 == 0x04205000 && i.field(rd, 5) == i.field(rm, 5): // addvl, addpl
		o.Op, o.To, o.From.Value = cpu.Add, inRegister(i.registerOrSP(rd), 8), lengths>>(3*i.field(22, 1))
	}
}

func (m *access) mem() cpu.Mem {
	mem := cpu.Mem{Base: m.Base, Index: m.Index, Scale: 1 << m.Shift, Disp: int32(m.offset)}
	if m.Extend.apply(&mem); m.VectorBase {
		mem.Base = cpu.NoReg
	} else if m.VectorIndex {
		mem.Index = cpu.NoReg
	}
	return mem
}

func (m *access) operation() cpu.Operation {
	o := cpu.Operation{Advance: int32(m.advance), Advanced: m.Base}
	if m.isVector || m.prefetches || m.isAtomic {
		return o
	}
	register := func(number int) cpu.Reg { return Inst(number).register(rd) }
	o.Op, o.Width, o.IsPair, o.Second = cpu.Move, uint8(m.bytes), m.count == 2, register(m.second)
	switch {
	case m.widensTo != 0:
		o.Op, o.Width = cpu.SignExtend, uint8(m.widensTo)
	case m.bytes < 4 && !m.stores:
		o.Op, o.Width = cpu.ZeroExtend, 4
	}
	if o.To, o.From = inRegister(register(m.first), o.Width), inMemory(m.mem(), uint8(m.bytes)); m.stores {
		o.To, o.From = o.From, o.To
	}
	return o
}

func highestBit(n int) int { return bits.Len(uint(n)) - 1 }
