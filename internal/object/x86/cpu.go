package x86

import (
	"debug/elf"

	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
	"pat/internal/object/unwind"
)

// CPU is x86-64.
var CPU = cpu.Define(cpu.CPU{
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
})

// JumpSize is that of a jump with a 32-bit distance.
const JumpSize = 5

// Of decodes an instruction in full.
func Of(i *cpu.Inst) *Inst { return new(Inst).from(&i.Code, i.Address) }

func (i *Inst) from(code *cpu.Code, address cpu.Addr) *Inst {
	var w window
	copy(w[:], code[:])
	i.read(&w, address)
	return i
}

type reader struct{}

func (reader) Classify(code []byte, address cpu.Addr) (length uint8, flow cpu.Flow, traits cpu.Traits, operand cpu.Addr) {
	var i Inst
	switch {
	case !i.read(windowOn(code), address):
		return 0, 0, 0, 0
	case i.IsDirect():
		operand = i.Target()
	case i.IsPadding():
		traits = cpu.Padding
	case i.RIPAt != 0:
		operand, traits = i.RIPTarget(), cpu.PCRelative
	case i.IsEndBranch():
		traits = cpu.Landing
	case i.legacyOpcode() == 0x105:
		traits = cpu.SystemCall
	}
	return i.Len, i.Flow, traits, operand
}

func (reader) Effects(code cpu.Code) cpu.Effects         { return new(Inst).from(&code, 0).Effects() }
func (reader) Operation(code cpu.Code) cpu.Operation     { return new(Inst).from(&code, 0).Operation() }
func (reader) Details(code cpu.Code) cpu.Details         { return new(Inst).from(&code, 0).details() }
func (reader) Dataflow(code cpu.Code, _ int) dataflow.Op { return new(Inst).from(&code, 0).Op() }

func (reader) Text(code cpu.Code, address cpu.Addr) string {
	i := new(Inst).from(&code, address)
	return i.Text(code[:i.Len])
}
