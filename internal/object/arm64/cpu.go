package arm64

import (
	"debug/elf"

	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
	"pat/internal/object/unwind"
)

// CPU is AArch64.
var CPU = cpu.Define(cpu.CPU{
	Reader: reader{}, Name: "AArch64", Machine: elf.EM_AARCH64,
	Stack: SP, Frame: FP, Result: 0, Link: LR, Registers: 32,
	Arguments: 3 | 3<<firstVector, Volatile: ^(dataflow.Regs(CalleeSaved)&^flags | 0xff<<8<<firstVector),
	EntryCFA: unwind.CFA{Register: unwind.Register(SP)},
	JumpSize: Len, SystemCall: "\x01\x00\x00\xd4", HasPages: true, HasPools: true, HasDetours: true,
	Relocations: map[uint32]cpu.RelocationKind{
		uint32(elf.R_AARCH64_NONE):      cpu.NoRelocation,
		uint32(elf.R_AARCH64_RELATIVE):  cpu.Relative,
		uint32(elf.R_AARCH64_IRELATIVE): cpu.Resolved,
		uint32(elf.R_AARCH64_ABS64):     cpu.Absolute,
		uint32(elf.R_AARCH64_GLOB_DAT):  cpu.GlobalData,
		uint32(elf.R_AARCH64_JUMP_SLOT): cpu.JumpSlot,
	},
})

type reader struct{}

var flows = [Unknown + 1]cpu.Flow{B: cpu.Jump, BL: cpu.Call, BCond: cpu.Branch, CBZ: cpu.Branch, TBZ: cpu.Branch,
	BR: cpu.IndirectJump, BLR: cpu.IndirectCall, RET: cpu.Return}

func (reader) Classify(code []byte, address cpu.Addr) (length uint8, flow cpu.Flow, traits cpu.Traits, operand cpu.Addr) {
	if len(code) < Len || at(code).Form() == Unknown {
		return 0, 0, 0, 0
	}
	i := at(code)
	form := i.Form()
	if form != Plain {
		operand = i.Target(address)
	}
	switch {
	case form == ADR, form == Literal:
		traits = cpu.PCRelative
	case form == ADRP:
		traits = cpu.PCRelative | cpu.Paged
	case i == NOP, i == 0, i == lldFiller:
		traits = cpu.Padding
	case i.TakesCalls(), i.TakesJumps():
		traits = cpu.Landing
	case i&0xffe0001f == svc:
		traits = cpu.SystemCall
	}
	return Len, i.flow(form), traits, operand
}

func (i Inst) flow(form Form) cpu.Flow {
	switch {
	case form == BCond && i.field(1, 3) == always:
		return cpu.Jump
	case i.traps():
		return cpu.Trap
	}
	return flows[form]
}

func (reader) Effects(code cpu.Code) cpu.Effects           { return at(code[:]).shape(granule).effects }
func (reader) Operation(code cpu.Code) cpu.Operation       { return at(code[:]).operation() }
func (reader) Details(code cpu.Code) cpu.Details           { return at(code[:]).details() }
func (reader) Text(code cpu.Code, address cpu.Addr) string { return at(code[:]).text(address) }

func (reader) Dataflow(code cpu.Code, vectorBits int) dataflow.Op {
	i := at(code[:])
	op := i.shape(cpu.Granules(vectorBits) * granule).Op
	op.Transfer = i.flow(i.Form()).Transfer()
	return op
}
