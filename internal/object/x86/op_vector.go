package x86

import "pat/internal/object/dataflow"

// roles says what the fields of a vector instruction stand for. With none, it is "reg = first op r/m" on vector
// registers, where first is the extra register of a vector encoding, and else reg itself.
type roles uint32

const (
	unary       roles = 1 << iota // it has no first source
	accumulates                   // reg is a source as well
	toRM                          // r/m = reg
	toFirst                       // the extra register, or else r/m itself, = r/m
	toFlags                       // flags = reg op r/m
	regIsGeneral
	rmIsGeneral
	regIsMask
	rmIsMask
	firstIsMask
	hasFourth // a further source is named in the immediate, or is xmm0
	clears    // the result is a constant when both sources are the same register
	single    // it works on one value, not on a vector
	byElement // EVEX scales its displacement by one element
	gathers   // or, with toRM, scatters
	masks     // the first source says which lanes to load or store
	bypasses

	store    = toRM | unary
	allMasks = regIsMask | rmIsMask | firstIsMask | single
)

// shape is what the tables say of a vector instruction.
type shape struct {
	unit    dataflow.Unit
	roles   roles
	bytes   uint8 // of the operand in memory
	element uint8 // bytes, or 0
}

func (i *Inst) vectorShape() (f shape) {
	switch i.Map {
	case 1, 5:
		f = i.basicShape()
	case 2, 6:
		f = i.shapeAfter38()
	case 3:
		f = i.shapeAfter3A()
	default:
		f = shape{unit: dataflow.Shuffle, bytes: i.Vector}
	}
	if i.Map >= 5 && i.Encoding == EVEX { // half precision
		if f.element = 2; f.roles&single != 0 {
			f.bytes = 2
		}
	}
	if broadcasts := i.evex&0x10 != 0; broadcasts && i.HasMem {
		if f.bytes = i.byW(); f.element == 2 && i.Map >= 5 {
			f.bytes = 2
		}
	}
	return f
}

// byW is the size that the W bit chooses.
func (i *Inst) byW() uint8 { return 4 << (i.REX & rexW / rexW) }

// vector returns the number of a register that is named by four bits and perhaps a fifth.
func vector(r Reg, isHigh bool) dataflow.Regs {
	switch {
	case r == NoReg:
		return 0
	case isHigh:
		r += 16
	}
	return 1 << (firstVector + r)
}

func mask(r Reg) dataflow.Regs {
	if r == NoReg {
		return 0
	}
	return 1 << (firstMask + r&7)
}

func (i *Inst) vectorOperands(r roles) (reg, first, rm dataflow.Regs) {
	isEVEX := i.Encoding == EVEX
	reg, first, rm = vector(i.Reg, i.highReg), vector(i.V, isEVEX && i.evex&8 == 0), vector(i.RM, isEVEX && i.REX&rexX != 0)
	if r&regIsGeneral != 0 {
		reg = general(i.Reg)
	} else if r&regIsMask != 0 {
		reg = mask(i.Reg)
	}
	if r&rmIsGeneral != 0 {
		rm = general(i.RM)
	} else if r&rmIsMask != 0 {
		rm = mask(i.RM)
	}
	if r&firstIsMask != 0 {
		first = mask(i.V)
	} else if i.Encoding == Legacy {
		first = reg
	}
	return reg, first, rm
}

func (i *Inst) vectorOp(op *dataflow.Op) {
	if i.ModRMAt == 0 { // vzeroupper
		return
	}
	f := i.vectorShape()
	reg, first, rm := i.vectorOperands(f.roles)
	op.Unit, op.ElementBits, op.Reads, op.Writes = f.unit, 8*f.element, rm, reg
	switch {
	case f.roles&toFlags != 0:
		op.Reads, op.Writes = reg|rm, flags
	case f.roles&toRM != 0:
		op.Reads, op.Writes, op.Bypasses = reg, rm, f.roles&bypasses != 0
	case f.roles&toFirst != 0 && i.Encoding == Legacy:
		op.Writes = rm
	case f.roles&toFirst != 0:
		op.Writes = first
	}
	if f.roles&(unary|toFlags|toFirst) == 0 {
		op.Reads |= first
	}
	if f.roles&accumulates != 0 {
		op.Reads |= reg
	}
	if f.roles&hasFourth != 0 {
		op.Reads |= vector(Reg(uint8(i.Imm)>>4), false)
	}
	if f.roles&clears != 0 && first == rm {
		op.Unit, op.Reads = dataflow.Move, 0
	}
	if k := Reg(i.evex & 7); k != 0 {
		if op.Reads, op.Masked = op.Reads|mask(k), f.roles&gathers == 0; i.evex&0x80 == 0 && f.roles&regIsMask == 0 && op.Masked {
			op.Reads |= op.Writes // the idle lanes stay
		}
	}
	op.Masked = op.Masked || f.roles&masks != 0
	switch op.Unit {
	case dataflow.Divide:
		op.Key = rm
	case dataflow.FMA: // the forms 132, 213 and 231
		op.Key = map[uint8]dataflow.Regs{0x9: first, 0xa: rm, 0xb: reg}[i.Opcode>>4]
	case dataflow.VectorInteger:
		op.Combines = i.Map != 1 || i.Opcode&15 > 3 // all but the shifts
	}
	i.vectorWork(op, f)
}

// vectorWork fills in the width, the operations and the access.
func (i *Inst) vectorWork(op *dataflow.Op, f shape) {
	lanes := uint8(1)
	if f.roles&single == 0 {
		op.VectorBits, lanes = 8*uint16(i.Vector), i.Vector/max(f.element, 1)
	}
	if op.Unit == dataflow.FMA {
		op.Flops = 2 * uint16(lanes)
	} else if op.Unit >= dataflow.Add {
		op.Flops = uint16(lanes)
	}
	if f.roles&gathers != 0 {
		index := i.Mem.Index
		if index == NoReg { // the fourth is no special case here
			index = RSP
		}
		op.Address = general(i.Mem.Base) | vector(index, i.Encoding == EVEX && i.evex&8 == 0)
		op.Elements = i.Vector / max(f.element, 4<<(i.Opcode&1))
		f.bytes = op.Elements * f.element
	}
	switch {
	case !i.HasMem:
	case f.roles&toRM != 0:
		op.Stored = uint16(f.bytes)
	default:
		op.Loaded = uint16(f.bytes)
	}
}
