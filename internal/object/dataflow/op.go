// Package dataflow describes an instruction of any CPU as a core sees it: the unit that runs it, the values that it
// waits for and makes, and the memory that it touches.
package dataflow

import (
	"iter"
	"math/bits"
)

// Op is one instruction.
type Op struct {
	Reads   Regs // the values that it works on. A register that it only clears is not among them
	Address Regs // those that its address is made of
	Writes  Regs
	// Key is a divide's divisor, or what an FMA adds to. It is empty where that is the operand in memory.
	Key Regs
	// Second is the one that goes to or from the second half of the bytes, where it moves a pair.
	Second Regs

	Unit        Unit
	Combines    bool   // it is an integer sum, or the like, whose order does not matter
	Again       uint8  // how many more times its result goes through the unit, as when lanes are added in order
	Flops       uint16 // an FMA counts two for each lane, and a comparison or conversion none
	VectorBits  uint16 // 0 unless it works on, or moves, a whole vector
	ElementBits uint8  // 0 where that does not show

	Loaded, Stored uint16 // bytes, of all its Elements
	Elements       uint8  // of a gather or scatter, which has an address for each
	OnStack        bool   // it pushes or pops, and names no address
	Bypasses       bool   // it stores without fetching the line
	Masked         bool   // some lanes may be idle

	Transfer Transfer

	// A register stack, such as x87's, grows before Writes and shrinks after them.
	Pushes, Pops uint8
	Exchanges    bool // its two Writes swap their values
}

// Halves parts a pair into two moves, which do not wait for each other.
func (o Op) Halves() (first, second Op) {
	o.Loaded, o.Stored = o.Loaded/2, o.Stored/2
	first, second = o, o
	first.Reads, first.Writes = o.Reads&^o.Second, o.Writes&^o.Second
	second.Reads, second.Writes = o.Reads&o.Second, o.Writes&o.Second
	return first, second
}

// Unit is the kind of work.
type Unit uint8

// The units. Those from Logic on use the floating-point and vector ports.
const (
	Move Unit = iota // a load, a store, a copy or nothing
	Integer
	IntegerMultiply
	IntegerDivide
	Logic         // bitwise work on vector registers, which scalar code does too
	Shuffle       // or a conversion
	VectorInteger // arithmetic
	Compare       // of floating-point values
	Add           // or a subtraction, minimum or maximum
	Multiply
	FMA
	Divide
	Root
)

// Transfer is how an instruction may change the flow of control.
type Transfer uint8

// The transfers.
const (
	NoTransfer Transfer = iota
	Jump
	Branch // on a condition, or to a computed place
	Call
	Return
)

// Regs is a set of registers, which each CPU numbers for itself. Its flags are one of them.
type Regs uint64

// StackTop is the number of the top of a register stack. The deeper ones follow it.
const StackTop = 57

// All yields the numbers.
func (s Regs) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint64(s); rest != 0 && yield(bits.TrailingZeros64(rest)); rest &= rest - 1 {
		}
	}
}
