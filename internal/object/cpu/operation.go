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
	GoTo // an indirect jump or call, of From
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
	HighByte // x86's ah, ch, dh or bh, of Reg
)

// Is reports whether the operand is the low part of a register.
func (o Operand) Is(r Reg) bool { return o.Kind == InRegister && o.Reg == r }

// Mem is a memory operand: Base + Index*Scale + Disp.
type Mem struct {
	Disp        int32
	Base, Index Reg
	Scale       uint8
	Unusual     bool // it is not quite that, as when it is relative to a segment
}
