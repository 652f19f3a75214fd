package unwind

// The DWARF numbers of the x86-64 registers. They differ from those in instructions.
const (
	RAX Register = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	ReturnAddress
)

// AtEntry reports whether the stack is as a call leaves it, with only the return address pushed.
func (c CFA) AtEntry() bool { return c.Expression == nil && c.Register == RSP && c.Offset == 8 }
