// Package arm64 decodes AArch64 instructions, NEON and SVE among them, as far as Pat's analyses and its rewriter need.
//
// Every instruction is one word, and only a few forms depend on where they lie. Those are all known. Of the rest,
// one that is not known may read and change every register.
package arm64

import (
	"encoding/binary"

	"pat/internal/object/cpu"
)

// Inst is an instruction.
type Inst uint32

// Len is the length of each.
const Len = 4

// The registers with a fixed job. The zero register is cpu.NoReg.
const (
	IP0 cpu.Reg = 16 // this and the next are for veneers and the PLT
	IP1 cpu.Reg = 17
	FP  cpu.Reg = 29
	LR  cpu.Reg = 30
	SP  cpu.Reg = 31
)

// Sets of registers.
const (
	AllRegs     cpu.RegSet = 1<<32 - 1
	CalleeSaved cpu.RegSet = 0x7ff<<19 | 1<<SP // x19 to x29
)

// Of returns an instruction's word.
func Of(i *cpu.Inst) Inst { return at(i.Code[:]) }

func at(code []byte) Inst { return Inst(binary.LittleEndian.Uint32(code)) }

// field returns so many bits, from the lowest on.
func (i Inst) field(low, count int) int { return int(i >> low & (1<<count - 1)) }

func (i Inst) signed(low, count int) int64 {
	return int64(int32(i) << (32 - low - count) >> (32 - count))
}

func (i Inst) bit(n int) bool { return i>>n&1 != 0 }

// Where the fields of registers start, by the manual's names.
const rd, rn, ra, rm = 0, 5, 10, 16

// register reads a field in which 31 is the zero register.
func (i Inst) register(low int) cpu.Reg {
	if r := i.registerOrSP(low); r != SP {
		return r
	}
	return cpu.NoReg
}

func (i Inst) registerOrSP(low int) cpu.Reg { return cpu.Reg(i.field(low, 5)) }

// Form tells apart the instructions that transfer control or depend on their address.
type Form uint8

// The forms.
const (
	Plain Form = iota
	B
	BL
	BCond
	CBZ // or cbnz
	TBZ // or tbnz
	ADR
	ADRP
	Literal // a load or a prefetch
	BR      // these three with or without authentication
	BLR
	RET
	Unknown // among the branches, so it cannot be moved
)

// Form returns the instruction's.
func (i Inst) Form() Form {
	switch {
	case i&0x1c000000 == 0x14000000:
		return i.branchForm()
	case i&0x9f000000 == 0x10000000:
		return ADR
	case i&0x9f000000 == 0x90000000:
		return ADRP
	case i&0x3b000000 == 0x18000000:
		return Literal
	case i&0xffc0001f == 0xf380001f: // autiasppc
		return Unknown
	}
	return Plain
}

func (i Inst) branchForm() Form {
	switch {
	case i&0xfc000000 == 0x14000000:
		return B
	case i&0xfc000000 == 0x94000000:
		return BL
	case i&0xff000000 == 0x54000000:
		return BCond
	case i&0x7e000000 == 0x34000000:
		return CBZ
	case i&0x7e000000 == 0x36000000:
		return TBZ
	case i&0xfe000000 == 0xd4000000: // exceptions and system instructions
		return Plain
	case i&0xfefff000 == 0xd61f0000:
		return BR
	case i&0xfefff000 == 0xd63f0000:
		return BLR
	case i&0xfffff000 == 0xd65f0000:
		return RET
	}
	return Unknown
}

// PageSize is the unit of adrp, whatever the size of the system's pages.
const PageSize = 4096

// Target returns where a direct branch goes, or the address that an instruction names, given its own.
func (i Inst) Target(address cpu.Addr) cpu.Addr {
	split := cpu.Addr(i.signed(5, 19)<<2) | cpu.Addr(i.field(29, 2))
	switch i.Form() {
	case B, BL:
		return address + cpu.Addr(i.signed(0, 26)*Len)
	case BCond, CBZ, Literal:
		return address + cpu.Addr(i.signed(5, 19)*Len)
	case TBZ:
		return address + cpu.Addr(i.signed(5, 14)*Len)
	case ADR:
		return address + split
	case ADRP:
		return address&^(PageSize-1) + split*PageSize
	}
	return 0
}

// The hints that have a meaning here. A core that lacks their feature takes them for nops.
const (
	NOP     Inst = 0xd503201f
	PACIASP Inst = 0xd503233f
	PACIBSP Inst = 0xd503237f
	AUTIASP Inst = 0xd50323bf
	AUTIBSP Inst = 0xd50323ff
	BTI     Inst = 0xd503241f
	BTIC    Inst = 0xd503245f
	BTIJ    Inst = 0xd503249f
	BTIJC   Inst = 0xd50324df
)

const (
	svc       Inst = 0xd4000001
	debugTrap Inst = 0xd43e0000 // a debugger goes on after it
	lldFiller Inst = 0xd4d4d4d4
)

func (i Inst) isHint() bool { return i&0xfffff01f == NOP }

// TakesCalls reports whether an indirect call may land on it, under branch protection.
func (i Inst) TakesCalls() bool { return i == BTIC || i == BTIJC || i == PACIASP || i == PACIBSP }

// TakesJumps does the same for an indirect jump.
func (i Inst) TakesJumps() bool { return i == BTIJ || i == BTIJC }

// IsExclusiveLoad reports whether it starts an atomic sequence, which any other access to memory may make fail.
func (i Inst) IsExclusiveLoad() bool { return i.isExclusive() && i.bit(22) }

// IsExclusiveStore reports whether it ends one.
func (i Inst) IsExclusiveStore() bool { return i.isExclusive() && !i.bit(22) }

func (i Inst) isExclusive() bool { return i&0x3f800000 == 0x08000000 && (!i.bit(21) || i.bit(31)) }

// traps reports whether control never goes on after it: udf, brk, hlt and the like.
func (i Inst) traps() bool {
	return i>>16 == 0 || i>>24 == 0xd4 && i&0xffe0001f != svc && i != debugTrap
}
