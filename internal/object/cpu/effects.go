package cpu

import (
	"iter"
	"math/bits"
)

// Reg is a general register, numbered as in instructions.
type Reg uint8

// These follow the registers of every CPU.
const (
	PC Reg = 32 + iota
	NoReg
)

// RegSet is a set of general registers.
type RegSet uint32

// Set is empty for PC and NoReg.
func (r Reg) Set() RegSet { return 1 << r }

// Has reports whether the set holds a register.
func (s RegSet) Has(r Reg) bool { return s&r.Set() != 0 }

// All yields the registers.
func (s RegSet) All() iter.Seq[Reg] {
	return func(yield func(Reg) bool) {
		for rest := uint32(s); rest != 0 && yield(Reg(bits.TrailingZeros32(rest))); rest &= rest - 1 {
		}
	}
}

// Flags is a set of the status flags.
type Flags uint8

// The status flags. Only x86 has the last two.
const (
	Carry Flags = 1 << iota
	Zero
	Sign
	Overflow
	Parity
	Adjust
	AllFlags Flags = 1<<iota - 1
)

// Effects is what an instruction may do to the general registers and flags. They err on the safe side. Calls follow the ABI.
type Effects struct {
	Reads, Writes RegSet
	FlagsRead     Flags
	FlagsWritten  Flags // may change
	FlagsKilled   Flags // surely lose their old value
}

// Use adds registers that are both read and written.
func (e *Effects) Use(registers RegSet) {
	e.Reads |= registers
	e.Writes |= registers
}
