package arm64

import (
	"debug/elf"

	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
	"pat/internal/object/unwind"
)

// CPU is AArch64.
var CPU = &cpu.CPU{
	Reader: reader{}, Name: "AArch64", Machine: elf.EM_AARCH64,
	Stack: SP, Frame: FP, Result: 0, Link: LR, Registers: 32,
	Arguments: 3 | 3<<firstVector, Volatile: ^(dataflow.Regs(CalleeSaved)&^flags | 0xff<<8<<firstVector),
	EntryCFA: unwind.CFA{Register: unwind.Register(SP)},
	JumpSize: Len, SystemCall: "\x01\x00\x00\xd4", HasPools: true, HasDetours: true,
	Relocations: map[uint32]cpu.RelocationKind{
		uint32(elf.R_AARCH64_NONE):      cpu.NoRelocation,
		uint32(elf.R_AARCH64_RELATIVE):  cpu.Relative,
		uint32(elf.R_AARCH64_IRELATIVE): cpu.Resolved,
		uint32(elf.R_AARCH64_ABS64):     cpu.Absolute,
		uint32(elf.R_AARCH64_GLOB_DAT):  cpu.GlobalData,
		uint32(elf.R_AARCH64_JUMP_SLOT): cpu.JumpSlot,
	},
}

type reader struct{}

var flows = [Unknown + 1]cpu.Flow{B: cpu.Jump, BL: cpu.Call, BCond: cpu.Branch, CBZ: cpu.Branch, TBZ: cpu.Branch,
	BR: cpu.IndirectJump, BLR: cpu.IndirectCall, RET: cpu.Return}

func (reader) Classify(to *cpu.Inst) (known bool) {
	i := Of(to)
	form := i.Form()
	if to.Len, to.Flow = Len, flows[form]; form != Plain {
		to.Operand = i.Target(to.Address)
	}
	switch {
	case form == BCond && i.field(1, 3) == always:
		to.Flow = cpu.Jump
	case form == ADR, form == Literal:
		to.Traits = cpu.PCRelative
	case form == ADRP:
		to.Traits = cpu.PCRelative | cpu.Paged
	case form != Plain:
	case i == NOP:
		to.Traits = cpu.Padding
	case i == 0, i == lldFiller:
		to.Flow, to.Traits = cpu.Trap, cpu.Padding
	case i.traps():
		to.Flow = cpu.Trap
	case i.TakesCalls(), i.TakesJumps():
		to.Traits = cpu.Landing
	case i&0xffe0001f == svc:
		to.Traits = cpu.SystemCall
	}
	return form != Unknown
}

func (reader) Effects(i *cpu.Inst) cpu.Effects     { return Of(i).shape(granule).effects }
func (reader) Operation(i *cpu.Inst) cpu.Operation { return Of(i).operation() }
func (reader) Details(i *cpu.Inst) cpu.Details     { return Of(i).details() }
func (reader) Text(i *cpu.Inst) string             { return Of(i).text(i.Address) }

func (reader) Dataflow(i *cpu.Inst, vectorBits int) dataflow.Op {
	op := Of(i).shape(cpu.Granules(vectorBits) * granule).Op
	op.Transfer = i.Flow.Transfer()
	return op
}
