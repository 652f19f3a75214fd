package arm64

import (
	"pat/internal/object/arm64"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/rewrite/internal/relocate"
)

func wordOf(i *cpu.Inst) uint32 { return uint32(arm64.Of(i)) }

// The registers in an instruction's usual two fields.
func resultOf(i *cpu.Inst) cpu.Reg { return cpu.Reg(wordOf(i) & 31) }
func sourceOf(i *cpu.Inst) cpu.Reg { return cpu.Reg(wordOf(i) >> 5 & 31) }

func isADR(i *cpu.Inst) bool { return arm64.Of(i).Form() == arm64.ADR }

// CopyPlain leaves literal pools where they are. An instruction that names one, or any other address within 1 MiB, becomes
// several. Only the last stands for it.
func (w *writer) CopyPlain(i *cpu.Inst) {
	address, isRelative := i.Relative()
	switch to, old := resultOf(i), relocate.OldAddress(address); {
	case i.IsData():
		w.word(undefined)
	case i.Flow == cpu.Call:
		w.call(i)
	case !isRelative:
		w.Put(i.Bytes()...)
	case i.Traits&cpu.Paged != 0:
		w.page(pageOnly, to, old)
	case !isADR(i):
		w.copyLiteralLoad(i, old)
	case to != zero:
		w.expandAddress(i, old)
	}
}

func (w *writer) expandAddress(adr *cpu.Inst, r relocate.Reference) {
	to := resultOf(adr)
	w.StandBefore(adr.Address)
	w.page(pageAndOffset, to, r)
	w.StandAt(adr.Address, false)
	w.three(addImmediate, to, to, 0)
}

// The same loads through a register, by the size bits and the vector bit of those of a literal. 0 stands for a prefetch.
var loadsThrough = [8]uint32{0xb9400000, 0xbd400000, loadWord, 0xfd400000, 0xb9800000, 0x3dc00000}

func (w *writer) copyLiteralLoad(i *cpu.Inst, literal relocate.Reference) {
	isVector := wordOf(i) >> 26 & 1
	load, to := loadsThrough[wordOf(i)>>30<<1|isVector], resultOf(i)
	w.StandBefore(i.Address)
	switch {
	case load == 0:
	case isVector == 0 && to != zero:
		w.loadAddress(to, literal)
		w.StandAt(i.Address, false)
		w.three(load, to, to, 0)
	default:
		w.push(first, link)
		w.loadAddress(first, literal)
		w.SetOrigin(i.Address, false)
		w.three(load, to, first, 0)
		w.SetOrigin(i.Address, true)
		w.pop(first, link)
	}
}

func (w *writer) CopyReturn(i *cpu.Inst) {
	w.StandBefore(i.Address)
	w.CloseCall()
	w.StandAt(i.Address, false)
	w.CopyPlain(i)
}

func (w *writer) CopyBranch(i *cpu.Inst, block int) {
	edge, when := flow.Edge{From: block, To: w.BlockStarting(i.Target()), Kind: flow.Taken}, conditionOf(i)
	if when == relocate.Always && (w.IsTailCall(edge) || w.HasProbes(edge)) {
		w.StandBefore(i.Address)
		w.GoAlong(edge, i.Target())
	} else {
		w.Branch(when, w.TargetOf(edge, i.Target()))
	}
}

// MayTakeLong is true of a system call, and of the instructions that copy or set any amount of memory.
func (w *writer) MayTakeLong(i *cpu.Inst) bool {
	return i.IsSystemCall() || wordOf(i)&0x3b200c00 == 0x19000400
}
