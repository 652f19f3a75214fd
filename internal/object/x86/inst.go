// Package x86 decodes x86-64 instructions just far enough to move them and to follow control flow:
// their length, operands and targets, and what they may do to the general registers and the flags.
package x86

import (
	"pat/internal/object/cpu"
	"pat/internal/object/unwind"
)

// Inst is one decoded instruction.
type Inst struct {
	Address unwind.Addr
	Imm     int64   // the immediate, sign-extended; for a direct jump or call, the distance to its target
	Mem     cpu.Mem // valid when HasMem; under EVEX, a one-byte displacement counts in operands
	Len     uint8
	Flow    cpu.Flow

	OpcodeAt uint8 // offset of the opcode byte
	ModRMAt  uint8 // offset of the ModRM byte, or 0
	ImmAt    uint8 // offset of Imm; it runs to the end of the instruction
	RIPAt    uint8 // offset of a 32-bit displacement from the end of the instruction, or 0

	Encoding Encoding
	Map      uint8 // 0 for one-byte opcodes; 1, 2 and 3 for 0F, 0F38 and 0F3A; or as a vector prefix says
	Opcode   uint8
	Prefix   uint8 // the one that selects among instructions: 0, 0x66, 0xf2 or 0xf3
	REX      uint8 // or 0; for a vector encoding, its W, R, X and B bits
	Size     uint8 // operand size that the prefixes ask for: 2, 4 or 8 bytes. Byte opcodes ignore it
	Vector   uint8 // bytes in a vector operand: 16, 32 or 64

	HasMem bool
	Reg    Reg // ModRM's reg field, or the register within the opcode
	RM     Reg // ModRM's r/m field when that is a register, else NoReg
	V      Reg // the extra register of a vector encoding, else NoReg

	evex    uint8 // the last byte of an EVEX prefix
	highReg bool  // under EVEX, Reg is among the upper 16 vector registers
}

// Encoding is the family of prefixes that an instruction uses.
type Encoding uint8

// The encodings.
const (
	Legacy Encoding = iota
	VEX
	EVEX
	XOP
)

// Reg is a general register, numbered as in instructions.
type Reg = cpu.Reg

// The registers.
const (
	RAX Reg = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	RIP   = cpu.PC
	NoReg = cpu.NoReg
)

// End is the address of the next instruction.
func (i *Inst) End() unwind.Addr { return i.Address + unwind.Addr(i.Len) }

// IsDirect reports whether the instruction has a Target.
func (i *Inst) IsDirect() bool {
	return i.Flow == cpu.Jump || i.Flow == cpu.Branch || i.Flow == cpu.Call
}

// IsCall reports whether it is a call of either kind.
func (i *Inst) IsCall() bool { return i.Flow == cpu.Call || i.Flow == cpu.IndirectCall }

// Target is where a direct jump, branch or call goes.
func (i *Inst) Target() unwind.Addr { return i.End() + unwind.Addr(i.Imm) }

// RIPTarget is the address that the memory operand names, when RIPAt is not 0.
func (i *Inst) RIPTarget() unwind.Addr { return i.End() + unwind.Addr(i.Mem.Disp) }

// Condition is the test that a branch makes, as in the low bits of its opcode. Flipping bit 0 negates it.
type Condition uint8

// Condition returns the test of a jcc. Other instructions have none.
func (i *Inst) Condition() (Condition, bool) {
	return Condition(i.Opcode & 15), i.Flow == cpu.Branch && (i.Map == 1 || i.Opcode>>4 == 7)
}

// IsPadding reports whether it is a nop or an int3, with which assemblers and linkers fill gaps.
func (i *Inst) IsPadding() bool {
	switch i.legacyOpcode() {
	case 0x90:
		return i.Reg == RAX && i.Prefix != 0xf3
	case 0xcc, 0x11f:
		return true
	}
	return false
}

// IsEndBranch reports whether it is endbr64, which marks a target of indirect jumps and calls.
func (i *Inst) IsEndBranch() bool {
	return i.legacyOpcode() == 0x11e && i.Prefix == 0xf3 && i.Reg == 7 && i.RM == 2
}

// legacyOpcode joins map and opcode, so that 0F 1F is 0x11f. It is -1 for vector encodings.
func (i *Inst) legacyOpcode() int {
	if i.Encoding != Legacy {
		return -1
	}
	return int(i.Map)<<8 | int(i.Opcode)
}

// digit is ModRM's reg field, where that extends the opcode.
func (i *Inst) digit() Reg { return i.Reg & 7 }
