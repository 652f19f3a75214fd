package cpu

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
	Negate
	GoTo // an indirect jump or call, of From
)

// Operation is an instruction read as "To = To Op From".
type Operation struct {
	Op       Op
	Width    uint8 // bytes of the result
	To, From Operand

	IsPair   bool // the next bytes of memory go to or from Second
	Second   Reg
	Advanced Reg // a base, which gains Advance
	Advance  int32
}

// On returns the part of the operation that gives a register its value.
func (o Operation) On(r Reg) Operation {
	switch {
	case o.Advance != 0 && r == o.Advanced:
		base, gain := Operand{Kind: InRegister, Reg: r, Width: 8}, Operand{Kind: Constant, Value: int64(o.Advance)}
		return Operation{Op: Add, Width: 8, To: base, From: gain}
	case o.IsPair && r == o.Second && o.From.Kind == InMemory:
		return o.Other()
	case o.To.Is(r) && o.Op != Compare:
		return o
	}
	return Operation{}
}

// Other returns the second half of a pair.
func (o Operation) Other() Operation {
	register, memory := &o.To, &o.From
	if o.To.Kind == InMemory {
		register, memory = memory, register
	}
	*register = Operand{Kind: InRegister, Reg: o.Second, Width: o.Width}
	memory.Mem.Disp += int32(memory.Width)
	return o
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
	Scalable // Value for each granule of the vector length
	HighByte // x86's ah, ch, dh or bh, of Reg
)

// Is reports whether the operand is the low part of a register.
func (o Operand) Is(r Reg) bool { return o.Kind == InRegister && o.Reg == r }

// Mem is a memory operand: Base + Index*Scale + Disp.
type Mem struct {
	Disp          int32
	Base, Index   Reg
	Scale         uint8
	IndexBytes    uint8 // that count, or 0 for all
	IndexIsSigned bool
	Unusual       bool // it is not quite that, as when it is relative to a segment
}
