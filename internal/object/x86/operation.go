package x86

import "pat/internal/object/cpu"

// The eight operations of the first quarter of the opcode map: add, or, adc, sbb, and, sub, xor, cmp.
var arithmeticOps = [8]cpu.Op{0: cpu.Add, 4: cpu.And, 5: cpu.Subtract, 7: cpu.Compare}

// Operation returns what the instruction computes. Its Op is Other for all but the simplest.
func (i *Inst) Operation() cpu.Operation {
	op, width := i.legacyOpcode(), i.width()
	reg, rm, imm := i.register(i.Reg, width), i.operand(width), cpu.Operand{Kind: cpu.Constant, Value: i.Imm}
	switch {
	case i.Flow == cpu.IndirectJump, i.Flow == cpu.IndirectCall:
		return cpu.Operation{Op: cpu.GoTo, Width: 8, From: i.operand(8)}
	case op >= 0 && op < 0x40:
		return [...]cpu.Operation{
			operation(arithmeticOps[op>>3], width, rm, reg),
			operation(arithmeticOps[op>>3], width, reg, rm),
			operation(arithmeticOps[op>>3], width, i.register(RAX, width), imm),
		}[op&7>>1]
	case op >= 0xb8 && op <= 0xbf:
		return operation(cpu.Move, i.Size, i.register(i.Reg, i.Size), imm)
	}
	switch op {
	case 0x80, 0x81, 0x83:
		return operation(arithmeticOps[i.digit()], width, rm, imm)
	case 0x88, 0x89:
		return operation(cpu.Move, width, rm, reg)
	case 0x8a, 0x8b:
		return operation(cpu.Move, width, reg, rm)
	case 0x8d:
		return operation(cpu.LoadAddress, width, reg, rm)
	case 0x63:
		return operation(cpu.SignExtend, width, reg, i.operand(4))
	case 0x98:
		return operation(cpu.SignExtend, i.Size, i.register(RAX, i.Size), i.register(RAX, i.Size/2))
	case 0x1b6, 0x1b7:
		return operation(cpu.ZeroExtend, i.Size, i.register(i.Reg, i.Size), i.operand(1+i.Opcode&1))
	case 0x1be, 0x1bf:
		return operation(cpu.SignExtend, i.Size, i.register(i.Reg, i.Size), i.operand(1+i.Opcode&1))
	case 0xc1:
		if i.digit() == 4 {
			return operation(cpu.ShiftLeft, width, rm, imm)
		}
	case 0xc6, 0xc7:
		if i.digit() == 0 {
			return operation(cpu.Move, width, rm, imm)
		}
	case 0xfe, 0xff:
		if i.digit() <= 1 {
			return operation(cpu.Add, width, rm, cpu.Operand{Kind: cpu.Constant, Value: 1 - 2*int64(i.digit())})
		}
	}
	return cpu.Operation{}
}

func operation(op cpu.Op, width uint8, to, from cpu.Operand) cpu.Operation {
	return cpu.Operation{Op: op, Width: width, To: to, From: from}
}

// width is the operand size of an opcode whose low bit tells bytes from words.
func (i *Inst) width() uint8 {
	if i.Opcode&1 == 0 {
		return 1
	}
	return i.Size
}

func (i *Inst) register(r Reg, width uint8) cpu.Operand {
	if width == 1 && i.REX == 0 && r >= RSP && r <= RDI {
		return cpu.Operand{Kind: cpu.HighByte, Reg: r - RSP, Width: 1}
	}
	return cpu.Operand{Kind: cpu.InRegister, Reg: r, Width: width}
}

// operand is what ModRM's r/m field names.
func (i *Inst) operand(width uint8) cpu.Operand {
	if i.HasMem {
		return cpu.Operand{Kind: cpu.InMemory, Reg: NoReg, Mem: i.Mem, Width: width}
	}
	return i.register(i.RM, width)
}

// releasesStack reports whether it is what an epilogue is made of: pop, leave, or an addition to rsp.
func (i *Inst) releasesStack(o *cpu.Operation) bool {
	if op := i.legacyOpcode(); op >= 0x58 && op <= 0x5f || op == 0xc9 {
		return true
	}
	return o.Op == cpu.Add && o.To.Is(RSP) && o.From.Value > 0
}
