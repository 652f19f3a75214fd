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
