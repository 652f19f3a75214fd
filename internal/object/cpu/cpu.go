// Package cpu is what all CPUs have in common: an instruction, what it does, and the facts of an ABI that analyses need.
// Each CPU has a package that fills in a CPU, and nothing else about a file's code depends on which it is.
package cpu

import (
	"debug/elf"
	"iter"

	"pat/internal/object/dataflow"
	"pat/internal/object/unwind"
)

// Addr is a link-time address.
type Addr = unwind.Addr

// CPU is an instruction set, with its ABI on Linux.
type CPU struct {
	Reader
	Name    string
	Machine elf.Machine
	number  uint8

	Stack, Frame, Result Reg           // the stack pointer, the frame pointer, and what a function returns in
	Link                 Reg           // that a call leaves its return address in, or NoReg
	Registers            int           // how many general ones there are
	Arguments, Volatile  dataflow.Regs // what a callee most likely reads, and what it may change
	EntryCFA             unwind.CFA    // as a call leaves it

	JumpSize    Addr                      // of the jump to a copy
	SystemCall  string                    // the bytes of that instruction
	StackLimit  string                    // those with which -fsplit-stack sets a thread's limit, where it can
	HasPages    bool                      // an address takes two instructions, of which the first gives its page
	HasPools    bool                      // compilers put constants among the instructions
	HasDetours  bool                      // linkers move an instruction out of line, to avoid a core's errata
	Relocations map[uint32]RelocationKind // by type
}

// An instruction names its CPU by a number. With a pointer, the collector would have millions of them to scan.
var all []*CPU

// Define makes a CPU ready for use, as its package starts.
func Define(c CPU) *CPU {
	c.number, all = uint8(len(all)), append(all, &c)
	return &c
}

// Reader reads a CPU's code. Inst's methods are the way to most of it.
type Reader interface {
	// Classify gives the fields of an Inst. The length is 0 for an instruction that it does not know.
	Classify(code []byte, address Addr) (length uint8, flow Flow, traits Traits, operand Addr)
	Effects(Code) Effects
	Operation(Code) Operation
	Details(Code) Details
	Dataflow(code Code, vectorBits int) dataflow.Op
	Text(Code, Addr) string

	// Stub returns the slot that a PLT stub at the start of some code jumps through.
	Stub(code []byte, start Addr) (slot Addr, isStub bool)
	// Veneer returns where a linker's extension of a branch leads, if the code starts with one.
	Veneer(code []byte, start Addr) (target Addr, isVeneer bool)
	// Refers returns the address that an instruction takes or loads from, or the slot that it jumps through.
	// The code before it may hold a part of that.
	Refers(before []byte, i Inst) (Addr, bool)
	// References yields where code may take an address, and that address; with calls, also where it may call or jump.
	// It is quick and loose, so only a target that is known to be the start of a function means anything.
	References(code []byte, start Addr, calls bool) iter.Seq2[Addr, Addr]
	// IsProgramStart knows glibc's _start by its first act, which is to clear the frame pointer.
	IsProgramStart(code []byte) bool
}

// AtEntry reports whether the stack is as a call leaves it.
func (c *CPU) AtEntry(cfa unwind.CFA) bool {
	return cfa.Expression == nil && cfa.Register == c.EntryCFA.Register && cfa.Offset == c.EntryCFA.Offset
}

// InFrame reports whether an operand is a slot of the function's frame.
func (c *CPU) InFrame(m Mem) bool {
	return (m.Base == c.Stack || m.Base == c.Frame) && m.Index == NoReg
}

// Granules is the length of a scalable vector, as a multiple of the shortest.
func Granules(vectorBits int) int { return min(max(vectorBits/128, 1), 16) }

// RelocationKind is what the loader puts in a word.
type RelocationKind uint8

// The kinds of relocation.
const (
	OtherRelocation RelocationKind = iota
	NoRelocation
	Relative   // an address in the file
	Resolved   // what a function of the file returns
	Absolute   // a symbol's address, in data
	GlobalData // the same, in the GOT
	JumpSlot   // the same, for the PLT
)
