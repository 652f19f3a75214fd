package x86

import "pat/internal/object/dataflow"

// The eight operations of the even opcodes: add, mul, com, comp, and each way of sub and div.
var x87Units = [8]dataflow.Unit{dataflow.Add, dataflow.Multiply, dataflow.Compare, dataflow.Compare, dataflow.Add, dataflow.Add,
	dataflow.Divide, dataflow.Divide}

// x87Bytes holds the size of the operand in memory, by opcode and digit. Saving and restoring state are left out.
var x87Bytes = [8][8]uint16{
	{4, 4, 4, 4, 4, 4, 4, 4}, {4, 0, 4, 4, 0, 2, 0, 2}, {4, 4, 4, 4, 4, 4, 4, 4}, {4, 4, 4, 4, 0, 10, 0, 10},
	{8, 8, 8, 8, 8, 8, 8, 8}, {8, 8, 8, 8, 0, 0, 0, 2}, {2, 2, 2, 2, 2, 2, 2, 2}, {2, 2, 2, 2, 10, 8, 10, 8},
}

func (i *Inst) x87Op(op *dataflow.Op) {
	const top dataflow.Regs = 1 << dataflow.StackTop
	code, digit, other := i.Opcode&7, i.digit(), top<<(i.RM&7) // the eighth register falls off the end
	op.ElementBits = 64
	if i.HasMem {
		other = 0
	}
	switch {
	case code == 2 && !i.HasMem && digit == 5: // fucompp
		op.Unit, op.Reads, op.Pops = dataflow.Compare, top|other, 2
	case code&6 == 2 && !i.HasMem && digit < 4: // fcmov
		op.Unit, op.Reads, op.Writes = dataflow.Shuffle, top|other|flags, top
	case code&1 == 0:
		i.x87Arithmetic(op, top, other)
	case i.HasMem:
		i.x87Access(op, top)
	case code == 1 && digit == 0: // fld
		op.Reads, op.Writes, op.Pushes = other, top, 1
	case code == 1 && digit == 1:
		op.Reads, op.Writes, op.Exchanges = top|other, top|other, true
	case code == 1 && digit == 5: // a constant
		op.Writes, op.Pushes = top, 1
	case code == 1 && digit == 7 && i.RM&7 == 2:
		op.Unit, op.Flops, op.Reads, op.Writes = dataflow.Root, 1, top, top
	case code == 1 && digit >= 4: // signs, and the functions, whose use of the stack is not followed
		op.Unit, op.Reads, op.Writes = dataflow.Logic, top, top
	case code == 5 && digit&6 == 2: // fst, fstp
		op.Reads, op.Writes, op.Pops = top, other, uint8(digit&1)
	case code == 5 && digit&6 == 4: // fucom, fucomp
		op.Unit, op.Reads, op.Pops = dataflow.Compare, top|other, uint8(digit&1)
	case digit == 5 || digit == 6: // fcomi
		op.Unit, op.Reads, op.Writes, op.Pops = dataflow.Compare, top|other, flags, code>>2
	case code == 7 && digit == 4: // fnstsw
		op.Writes = general(RAX)
	}
}

func (i *Inst) x87Arithmetic(op *dataflow.Op, top, other dataflow.Regs) {
	code, digit := i.Opcode&7, i.digit()
	op.Unit, op.Reads, op.Writes, op.Flops = x87Units[digit], top|other, top, 1
	if i.HasMem {
		op.Loaded = x87Bytes[code][digit]
	} else if code >= 4 {
		op.Writes, op.Pops = other, code>>1&1
	}
	switch op.Unit {
	case dataflow.Compare:
		op.Writes, op.Flops, op.Pops = 0, 0, op.Pops+uint8(digit&1)
	case dataflow.Divide:
		op.Key = [...]dataflow.Regs{other, top}[digit&1]
	}
}

func (i *Inst) x87Access(op *dataflow.Op, top dataflow.Regs) {
	code, digit := i.Opcode&7, i.digit()
	bytes := x87Bytes[code][digit]
	switch isControl := code&3 == 1 && digit >= 4; {
	case isControl && digit >= 6:
		op.Stored = bytes
	case isControl:
		op.Loaded = bytes
	case digit == 0 || digit == 4 || digit == 5:
		op.Loaded, op.Writes, op.Pushes = bytes, top, 1
	default:
		if op.Stored, op.Reads = bytes, top; digit != 2 {
			op.Pops = 1
		}
	}
}
