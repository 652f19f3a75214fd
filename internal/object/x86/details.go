package x86

import "pat/internal/object/cpu"

var conditions = [16]cpu.Condition{2: cpu.Below, 3: cpu.AboveOrEqual, 6: cpu.BelowOrEqual, 7: cpu.Above}

func (i *Inst) details() cpu.Details {
	o, code := i.Operation(), i.legacyOpcode()
	d := cpu.Details{
		Opcode: uint32(i.Map)<<16 | uint32(i.Opcode)<<8 | uint32(i.Prefix), Work: i.Work(), Vector: i.Vector,
		Divides: i.IsDivision(), MovesVector: i.IsVectorMove(), ReleasesStack: i.releasesStack(&o),
	}
	if test, isPlain := i.Condition(); isPlain {
		d.Condition = conditions[test]
	}
	if d.Touches = i.HasMem && code != 0x8d && (code < 0x119 || code > 0x11f); d.Touches { // lea and long nops only seem to
		d.Mem, d.Prefetches, d.Gathers = i.Mem, code == 0x118, i.HasVectorIndex()
		d.Mem.Disp = int32(i.Displacement())
		d.Stores = o.Op != cpu.Other && o.Op != cpu.Compare && o.To.Kind == cpu.InMemory || i.IsVectorStore()
	}
	return d
}

// HasVectorIndex reports whether it is a gather or a scatter.
func (i *Inst) HasVectorIndex() bool {
	group := i.Opcode &^ 3
	return i.HasMem && i.Map == 2 && (i.Encoding == VEX && group == 0x90 ||
		i.Encoding == EVEX && (group == 0x90 || group == 0xa0 || i.Opcode&^1 == 0xc6))
}

// Work says what the instruction contributes to a computation.
func (i *Inst) Work() cpu.Work {
	switch op := i.Opcode; i.Map {
	case 0:
		if op >= 0xd8 && op <= 0xde && op&1 == 0 { // x87
			return cpu.Scalar
		}
	case 1, 5:
		return i.basicWork()
	case 2, 6:
		switch {
		case op >= 0x96 && op <= 0xbf && op&15 >= 6: // fused multiply-add
			return scalarIf(op&15 >= 9 && op&1 == 1)
		case op >= 0x01 && op <= 0x07, op == 0x0b, op >= 0x1c && op <= 0x1f, op == 0x28, op == 0x29,
			op >= 0x37 && op <= 0x40, op >= 0x45 && op <= 0x47, op >= 0x50 && op <= 0x53:
			return cpu.Packed
		}
	case 3:
		if op >= 0x08 && op <= 0x0b { // round
			return scalarIf(op >= 0x0a)
		}
	}
	return cpu.NoWork
}

func (i *Inst) basicWork() cpu.Work {
	scalar := i.Prefix == 0xf2 || i.Prefix == 0xf3
	switch op := i.Opcode; op {
	case 0x51, 0x52, 0x53, 0x58, 0x59, 0x5c, 0x5d, 0x5e, 0x5f, 0xc2:
		return scalarIf(scalar)
	case 0x2e, 0x2f:
		return cpu.Scalar
	case 0x7c, 0x7d:
		return cpu.Packed
	case 0x10, 0x11, 0x28, 0x29, 0x2b, 0x6f, 0x7f, 0xe7:
		if integer := op >= 0x6f; i.HasMem && (integer && i.Prefix != 0 || !integer && !scalar) {
			return cpu.PackedMove
		}
	case 0xd6, 0xd7, 0xdb, 0xdf, 0xe6, 0xeb, 0xef, 0xf0, 0xf7, 0xff: // the moves and logic among the integer operations
	case 0x74, 0x75, 0x76: // comparing a register with itself only makes a constant
		if i.Prefix == 0x66 && i.Reg != i.RM {
			return cpu.Packed
		}
	default:
		if i.Prefix == 0x66 && (op >= 0xd0 || op >= 0x64 && op <= 0x66 || op == 0x71 || op == 0x72) {
			return cpu.Packed
		}
	}
	return cpu.NoWork
}

func scalarIf(scalar bool) cpu.Work {
	if scalar {
		return cpu.Scalar
	}
	return cpu.Packed
}

// IsDivision reports whether it divides, in integers or in floating point.
func (i *Inst) IsDivision() bool {
	switch i.legacyOpcode() {
	case 0xf6, 0xf7, 0xd8, 0xdc, 0xde:
		return i.digit() >= 6
	case 0xda:
		return i.HasMem && i.digit() >= 6
	}
	return (i.Map == 1 || i.Map == 5) && i.Opcode == 0x5e
}

// Displacement is Mem.Disp in bytes.
func (i *Inst) Displacement() int64 {
	end := i.Len
	if i.ImmAt != 0 {
		end = i.ImmAt
	}
	if i.Encoding != EVEX || end-i.ModRMAt > 3 {
		return int64(i.Mem.Disp)
	}
	f := i.vectorShape()
	if f.roles&byElement != 0 {
		return int64(i.Mem.Disp) * int64(f.element)
	}
	return int64(i.Mem.Disp) * int64(f.bytes)
}

// IsVectorMove reports whether it copies all or part of a vector register, to or from anywhere.
func (i *Inst) IsVectorMove() bool {
	return i.IsVectorStore() || i.Map == 1 && (i.Opcode|1 == 0x11 || i.Opcode|1 == 0x29 || i.Opcode|1 == 0x6f || i.Opcode|1 == 0x7f)
}

// IsVectorStore reports whether it is one of the common stores of a vector register, or of part of one.
func (i *Inst) IsVectorStore() bool {
	switch i.Opcode {
	case 0x11, 0x13, 0x17, 0x29, 0x2b, 0x7f, 0xd6, 0xe7:
		return i.Map == 1 && i.HasMem
	}
	return false
}
