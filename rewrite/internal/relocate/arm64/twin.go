package arm64

// A twin logs by calling two shared routines, whose return address tells which place they were called from. The thread's
// cursor points into an array of places, with the array of values after it. Each is aligned to its size, so the cursor's low
// bits are zero when the log is full, and also when the thread has none.

import (
	"pat/internal/object/arm64"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/probe"
	"pat/rewrite/internal/relocate"
)

// logRoutine leaves first 0 if there is no room. Otherwise the body has the cursor in third, and keeps only that.
func (w *writer) logRoutine(body func()) {
	full := w.NewLabel()
	w.loadDescriptor(first, probe.DescriptorLogOffset)
	w.threadPointer(third)
	w.loadIndexed(third, third, first)
	w.low16Bits(first, third)
	w.Branch(ifZero(first), full)
	body()
	w.addConstant(third, third, 8)
	w.loadDescriptor(first, probe.DescriptorLogOffset)
	w.threadPointer(second)
	w.storeIndexed(third, second, first)
	w.Define(full)
	w.ret()
}

// valueRoutine logs second.
func (w *writer) valueRoutine() {
	w.logRoutine(func() {
		w.addConstant(first, third, probe.LogSize)
		w.store(second, first, 0)
		w.store(link, third, 0)
	})
}

// markRoutine logs its place inverted.
func (w *writer) markRoutine() {
	w.logRoutine(func() {
		w.invert(second, link)
		w.store(second, third, 0)
	})
}

func (w *writer) Mark(address flow.Addr, next relocate.Reference) {
	w.StandBefore(address)
	w.save()
	w.callShared(logMark)
	w.Branch(ifZero(first), w.Later(func() {
		w.restore()
		w.JumpTo(next)
	}))
	w.restore()
}

func (w *writer) Pace(inst int, usual relocate.Reference) {
	w.StandBefore(w.Graph.Insts[inst].Address)
	stay := w.NewLabel()
	w.push(first, link)
	w.loadDescriptor(first, probe.DescriptorLogOffset)
	w.threadPointer(link)
	w.add(first, first, link)
	w.countIn(probe.LogTripsLeft, -1)
	w.Branch(ifNegative(link), w.Later(func() {
		w.push(third, second)
		w.loadDescriptor(first, probe.DescriptorPace)
		w.through(callThrough, first)
		w.pop(third, second)
		w.Branch(ifNotZero(first), stay)
		w.pop(first, link)
		w.JumpTo(usual)
	}))
	w.Define(stay)
	w.pop(first, link)
}

func (w *writer) LogOperand(i *cpu.Inst) {
	w.StandBefore(i.Address)
	w.save()
	w.loadOperand(i)
	w.callShared(logValue)
	w.restore()
	w.StandAt(i.Address, false)
}

// loadOperand puts in second the part of an instruction's address that comes from registers, or from their first lanes.
func (w *writer) loadOperand(i *cpu.Inst) {
	const addExtended, fromLane32, fromLane64 = 0x8b200000, 0x1e260000, 0x9e660000
	m, _ := arm64.Of(i).Memory()
	load := func(to, r cpu.Reg, isVector bool) {
		switch {
		case !isVector:
			w.programValue(to, r, 0)
		case m.Lane == 4:
			w.three(fromLane32, to, r, 0)
		default:
			w.three(fromLane64, to, r, 0)
		}
	}
	if load(second, m.Base, m.VectorBase); m.Index != cpu.NoReg {
		load(third, m.Index, m.VectorIndex)
		w.three(addExtended|uint32(m.Extend)<<13|uint32(m.Shift)<<10, second, second, third)
	}
}
