package x86

// Effects says what an instruction may do, so that code can be moved safely. Op says what a core waits for, so that
// time can be reckoned: there a move does not read its target, and a call writes only what a callee returns.

import (
	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
)

// The numbers of registers in a dataflow.Regs. The general ones come first, and x87's last.
const (
	firstVector = 16
	firstMask   = 48

	flags dataflow.Regs = 1 << 56
	// StackPointer is rsp.
	StackPointer dataflow.Regs = 1 << RSP
)

func general(r Reg) dataflow.Regs { return dataflow.Regs(set(r)) }

// Op describes the instruction for a model of the core.
func (i *Inst) Op() dataflow.Op {
	op := dataflow.Op{Transfer: i.Flow.Transfer()}
	if i.HasMem {
		op.Address = general(i.Mem.Base) | general(i.Mem.Index)
	}
	switch code := i.legacyOpcode(); {
	case i.IsPadding() || code == 0x10d || code >= 0x118 && code <= 0x11f: // prefetches and hints too
		op.Address = 0
	case code >= 0xd8 && code <= 0xdf:
		i.x87Op(&op)
	case i.Map == 2 && i.Opcode >= 0xf0 || i.Map == 3 && i.Opcode == 0xf0:
		i.bitsOp(&op)
	case i.Map == 1 && i.Opcode == 0xae: // fences, and the control register
	case i.Encoding != Legacy || i.Map > 1 || i.Map == 1 && twoByteEffects[i.Opcode] == 'v':
		i.vectorOp(&op)
	default:
		i.integerOp(&op)
	}
	return op
}

func (i *Inst) integerOp(op *dataflow.Op) {
	e, code, digit := i.Effects(), i.legacyOpcode(), i.digit()
	reg, rm := i.namedRegisters()
	reads := reg | rm
	if e == anything || i.IsCall() || i.Flow == cpu.Return {
		e, reads = cpu.Effects{}, rm
	} else if !i.HasMem {
		reads = e.Reads
	}
	if usesDigit(code) {
		reads &^= reg &^ rm
	}
	op.Unit = dataflow.Integer
	op.Combines = code < 0x40 || code >= 0x80 && code <= 0x85 || code == 0x8d || code == 0x63 || code == 0x98 ||
		code>>4 == 0x14 || code&^1 == 0xfe
	switch o := i.Operation(); {
	case code == 0x8d:
		reads, op.Address = cpu.RegSet(op.Address), 0
	case (code&^3 == 0x30 || code&^3 == 0x28) && reg == rm: // xor or sub of a register with itself
		op.Unit, reads = dataflow.Move, 0
	case code == 0x98, code == 0x99:
		reads = set(RAX)
	case o.Op == cpu.Move || o.Op == cpu.ZeroExtend || o.Op == cpu.SignExtend:
		if reads = 0; o.From.Kind == cpu.InRegister || o.From.Kind == cpu.HighByte {
			reads = set(o.From.Reg)
		}
		if o.Width < 4 { // the rest of the register stays
			reads |= e.Writes
		}
		if o.Op != cpu.SignExtend || i.HasMem {
			op.Unit = dataflow.Move
		}
	case code == 0x69, code == 0x6b, code == 0x1b8, code == 0x1bc, code == 0x1bd: // imul by a constant, and counts of bits
		op.Unit, reads = dataflow.IntegerMultiply, rm
	case code == 0x1af:
		op.Unit = dataflow.IntegerMultiply
	case code&^1 == 0xf6 && digit >= 6:
		op.Unit, op.Key, reads = dataflow.IntegerDivide, dataflow.Regs(rm), rm|set(RAX)|set(RDX)
	case code&^1 == 0xf6 && digit >= 4:
		op.Unit, reads = dataflow.IntegerMultiply, rm|set(RAX)
	case code >= 0x50 && code <= 0x57, code == 0x68, code == 0x6a, code == 0xff && digit == 6:
		// The core keeps track of the stack pointer for free.
		op.Unit, op.Stored, op.OnStack, reads, e.Writes = dataflow.Move, 8, !i.HasMem, reads&^set(RSP), 0
	case code >= 0x58 && code <= 0x5f, code == 0xc9:
		op.Unit, op.Loaded, op.OnStack, reads, e.Writes = dataflow.Move, 8, true, 0, e.Writes&^set(RSP)
	}
	op.Reads, op.Writes = dataflow.Regs(reads), dataflow.Regs(e.Writes)
	if e.FlagsRead != 0 {
		op.Reads |= flags
	}
	if e.FlagsWritten != 0 {
		op.Writes |= flags
	}
	if i.HasMem && code != 0x8d {
		i.integerAccess(op)
	}
}

// usesDigit reports whether ModRM's reg field is part of the opcode, and so names no register.
func usesDigit(code int) bool {
	switch code &^ 1 {
	case 0x80, 0x82, 0xc0, 0xc6, 0xd0, 0xd2, 0xf6, 0xfe:
		return true
	}
	return code == 0x8f || code == 0x1ba || code>>4 == 0x19
}

func (i *Inst) integerAccess(op *dataflow.Op) {
	code, digit := i.legacyOpcode(), i.digit()
	bytes, loads, stores := i.Size, true, false
	if code <= 0xff || code == 0x1b0 || code == 0x1c0 {
		bytes = i.width()
	}
	switch {
	case code < 0x40:
		stores = code&2 == 0 && code < 0x38
	case code >= 0x80 && code <= 0x83:
		stores = digit != 7
	case code&^1 == 0x88, code&^1 == 0xc6, code == 0x1c3:
		loads, stores, op.Bypasses = false, true, code == 0x1c3
	case code>>4 == 0x19: // setcc
		bytes, loads, stores = 1, false, true
	case code == 0x8f:
		bytes, loads, stores = 8, false, true
	case code == 0x63:
		bytes = 4
	case code&^9 == 0x1b6:
		bytes = 1 + i.Opcode&1
	case code&^1 == 0xf6:
		stores = digit == 2 || digit == 3
	case code == 0xff && digit >= 2:
		bytes = 8
	case code == 0x1ba:
		stores = digit > 4
	case code == 0x1c7:
		bytes, stores = 2*i.Size, true
	default:
		switch code {
		case 0x86, 0x87, 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3, 0xfe, 0xff, 0x1a4, 0x1a5, 0x1ab, 0x1ac, 0x1ad, 0x1b0, 0x1b1, 0x1b3,
			0x1bb, 0x1c0, 0x1c1:
			stores = true
		}
	}
	if op.ElementBits = 8 * min(bytes, 8); loads {
		op.Loaded = uint16(bytes)
	}
	if stores {
		op.Stored = uint16(bytes)
	}
}

// bitsOp is for movbe, crc32, adcx, mulx and the bit manipulations, which have general registers in the vector maps.
func (i *Inst) bitsOp(op *dataflow.Op) {
	reg, bytes := general(i.Reg), i.Size
	op.Unit, op.Reads, op.Writes = dataflow.Integer, general(i.RM)|general(i.V), reg
	switch isLegacy := i.Encoding == Legacy; {
	case i.Map == 3: // rorx
		op.Reads = general(i.RM)
	case isLegacy && i.Opcode == 0xf6:
		op.Reads, op.Writes, bytes = op.Reads|reg|flags, reg|flags, max(bytes, 4)
	case isLegacy && i.Prefix == 0xf2: // crc32
		_, rm := i.namedRegisters()
		op.Unit, op.Reads, bytes = dataflow.IntegerMultiply, dataflow.Regs(rm)|reg, i.width()
	case isLegacy && i.Opcode == 0xf1:
		op.Reads, op.Writes, op.Stored = reg, 0, uint16(bytes)
		return
	case i.Opcode == 0xf3:
		op.Reads, op.Writes = general(i.RM), general(i.V)|flags
	case i.Opcode == 0xf6:
		op.Unit, op.Reads, op.Writes = dataflow.IntegerMultiply, general(i.RM)|general(RDX), reg|general(i.V)
	case !isLegacy && i.Prefix == 0:
		op.Writes |= flags
	}
	if i.HasMem {
		op.Loaded = uint16(bytes)
	}
}
