package x86

import (
	"debug/elf"

	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
	"pat/internal/object/unwind"
)

// CPU is x86-64.
var CPU = &cpu.CPU{
	Reader: reader{}, Name: "x86-64", Machine: elf.EM_X86_64,
	Stack: RSP, Frame: RBP, Result: RAX, Link: NoReg, Registers: 16,
	Arguments: 1<<RDI | 1<<RSI | 3<<firstVector, Volatile: ^dataflow.Regs(CalleeSaved),
	EntryCFA: unwind.CFA{Register: unwind.RSP, Offset: 8},
	JumpSize: JumpSize, SystemCall: "\x0f\x05",
	StackLimit: "\x64\x48\x89\x04\x25\x70\x00\x00\x00", // mov %rax, %fs:0x70
	Relocations: map[uint32]cpu.RelocationKind{
		uint32(elf.R_X86_64_NONE):      cpu.NoRelocation,
		uint32(elf.R_X86_64_RELATIVE):  cpu.Relative,
		uint32(elf.R_X86_64_IRELATIVE): cpu.Resolved,
		uint32(elf.R_X86_64_64):        cpu.Absolute,
		uint32(elf.R_X86_64_GLOB_DAT):  cpu.GlobalData,
		uint32(elf.R_X86_64_JMP_SLOT):  cpu.JumpSlot,
	},
}

// JumpSize is that of a jump with a 32-bit distance.
const JumpSize = 5

// Of decodes an instruction in full.
func Of(i *cpu.Inst) *Inst {
	var full Inst
	full.from(i)
	return &full
}

func (i *Inst) from(neutral *cpu.Inst) (known bool) {
	var w window
	copy(w[:], neutral.Code[:])
	return i.read(&w, neutral.Address)
}

type reader struct{}

func (reader) Classify(to *cpu.Inst) (known bool) {
	var i Inst
	known = i.from(to)
	switch to.Len, to.Flow = i.Len, i.Flow; {
	case i.IsDirect():
		to.Operand = i.Target()
	case i.IsPadding():
		to.Traits = cpu.Padding
	case i.RIPAt != 0:
		to.Operand, to.Traits = i.RIPTarget(), cpu.PCRelative
	case i.IsEndBranch():
		to.Traits = cpu.Landing
	case i.legacyOpcode() == 0x105:
		to.Traits = cpu.SystemCall
	}
	return known
}

func (reader) Effects(i *cpu.Inst) cpu.Effects         { return Of(i).Effects() }
func (reader) Operation(i *cpu.Inst) cpu.Operation     { return Of(i).Operation() }
func (reader) Details(i *cpu.Inst) cpu.Details         { return Of(i).details() }
func (reader) Dataflow(i *cpu.Inst, _ int) dataflow.Op { return Of(i).Op() }
func (reader) Text(i *cpu.Inst) string                 { return Of(i).Text(i.Bytes()) }
