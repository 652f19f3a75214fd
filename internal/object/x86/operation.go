package x86

// Op names the few integer operations whose values analyses follow.
type Op uint8

// The operations. Increments and decrements count as Add.
const (
	Other Op = iota
	Move
	ZeroExtend
	SignExtend
	LoadAddress
	Add
	Subtract
	And
	Compare
	ShiftLeft
)

// Operation is an instruction read as "To = To Op From".
type Operation struct {
	Op       Op
	Width    uint8 // bytes of the result
	To, From Operand
}

// Operand is a register, a place in memory or a constant.
type Operand struct {
	Kind  OperandKind
	Reg   Reg
	Width uint8 // in bytes
	Mem   Mem
	Value int64
}

// OperandKind says which of an operand's fields holds.
type OperandKind uint8

// The kinds of operand.
const (
	InRegister OperandKind = iota + 1
	InMemory
	Constant
	HighByte // ah, ch, dh or bh, of Reg
)

// Is reports whether the operand is the low part of a register.
func (o Operand) Is(r Reg) bool { return o.Kind == InRegister && o.Reg == r }

// The eight operations of the first quarter of the opcode map: add, or, adc, sbb, and, sub, xor, cmp.
var arithmeticOps = [8]Op{0: Add, 4: And, 5: Subtract, 7: Compare}

// Operation returns what the instruction computes. Its Op is Other for all but the simplest.
func (i *Inst) Operation() Operation {
	op, width := i.legacyOpcode(), i.width()
	reg, rm, imm := i.register(i.Reg, width), i.operand(width), Operand{Kind: Constant, Value: i.Imm}
	switch {
	case op >= 0 && op < 0x40:
		return [...]Operation{
			{arithmeticOps[op>>3], width, rm, reg},
			{arithmeticOps[op>>3], width, reg, rm},
			{arithmeticOps[op>>3], width, i.register(RAX, width), imm},
		}[op&7>>1]
	case op >= 0xb8 && op <= 0xbf:
		return Operation{Move, i.Size, i.register(i.Reg, i.Size), imm}
	}
	switch op {
	case 0x80, 0x81, 0x83:
		return Operation{arithmeticOps[i.digit()], width, rm, imm}
	case 0x88, 0x89:
		return Operation{Move, width, rm, reg}
	case 0x8a, 0x8b:
		return Operation{Move, width, reg, rm}
	case 0x8d:
		return Operation{LoadAddress, width, reg, rm}
	case 0x63:
		return Operation{SignExtend, width, reg, i.operand(4)}
	case 0x98:
		return Operation{SignExtend, i.Size, i.register(RAX, i.Size), i.register(RAX, i.Size/2)}
	case 0x1b6, 0x1b7:
		return Operation{ZeroExtend, i.Size, i.register(i.Reg, i.Size), i.operand(1 + i.Opcode&1)}
	case 0x1be, 0x1bf:
		return Operation{SignExtend, i.Size, i.register(i.Reg, i.Size), i.operand(1 + i.Opcode&1)}
	case 0xc1:
		if i.digit() == 4 {
			return Operation{ShiftLeft, width, rm, imm}
		}
	case 0xc6, 0xc7:
		if i.digit() == 0 {
			return Operation{Move, width, rm, imm}
		}
	case 0xfe, 0xff:
		if i.digit() <= 1 {
			return Operation{Add, width, rm, Operand{Kind: Constant, Value: 1 - 2*int64(i.digit())}}
		}
	}
	return Operation{}
}

// width is the operand size of an opcode whose low bit tells bytes from words.
func (i *Inst) width() uint8 {
	if i.Opcode&1 == 0 {
		return 1
	}
	return i.Size
}

func (i *Inst) register(r Reg, width uint8) Operand {
	if width == 1 && i.REX == 0 && r >= RSP && r <= RDI {
		return Operand{Kind: HighByte, Reg: r - RSP, Width: 1}
	}
	return Operand{Kind: InRegister, Reg: r, Width: width}
}

// operand is what ModRM's r/m field names.
func (i *Inst) operand(width uint8) Operand {
	if i.HasMem {
		return Operand{Kind: InMemory, Reg: NoReg, Mem: i.Mem, Width: width}
	}
	return i.register(i.RM, width)
}

// ReleasesStack reports whether it is what an epilogue is made of: pop, leave, or an addition to rsp.
func (i *Inst) ReleasesStack() bool {
	if op := i.legacyOpcode(); op >= 0x58 && op <= 0x5f || op == 0xc9 {
		return true
	}
	o := i.Operation()
	return o.Op == Add && o.To.Is(RSP) && o.From.Value > 0
}
