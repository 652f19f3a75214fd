package x86

// A twin logs by calling two shared routines, whose return address tells which place they were called from. The thread's
// cursor points into an array of places, with the array of values after it. Each is aligned to its size, so the cursor's low
// bits are zero when the log is full, and also when the thread has none. Testing that takes no flags.

import (
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/x86"
	"pat/internal/probe"
	"pat/rewrite/internal/relocate"
)

// withRoomInLog writes what is skipped if there is none. The body has the cursor in rdx, and does not keep rcx.
func (w *writer) withRoomInLog(body func()) {
	w.load(x86.RDX, descriptor(probe.DescriptorLogOffset))
	w.loadThreadLocal(x86.RDX, x86.RDX)
	w.instruction(4, x86.RCX, register(x86.RDX), 0x0f, 0xb7) // movzwl
	w.skipIfRCXZero(body)
}

// logPlace logs rcx, and advances the cursor.
func (w *writer) logPlace() {
	w.store(at(x86.RDX, 0), x86.RCX)
	w.loadAddress(x86.RDX, at(x86.RDX, 8))
	w.load(x86.RCX, descriptor(probe.DescriptorLogOffset))
	w.Put(prefixFS)
	w.store(at(x86.RCX, 0), x86.RDX)
}

// valueRoutine logs rax. It takes that and the red zone off the stack, which makes each use of it shorter.
func (w *writer) valueRoutine() {
	w.push(x86.RCX)
	w.push(x86.RDX)
	w.withRoomInLog(func() {
		w.store(at(x86.RDX, probe.LogSize), x86.RAX)
		w.load(x86.RCX, at(x86.RSP, w.Depth))
		w.logPlace()
	})
	w.pop(x86.RDX)
	w.pop(x86.RCX)
	w.load(x86.RAX, at(x86.RSP, 8))
	w.Put(0xc2, 8+redZone, 0) // ret $n
}

// markRoutine logs its place inverted. It leaves rcx 0 if there was no room.
func (w *writer) markRoutine() {
	w.push(x86.RDX)
	w.withRoomInLog(func() {
		w.load(x86.RCX, at(x86.RSP, w.Depth))
		w.invert(x86.RCX)
		w.logPlace()
	})
	w.pop(x86.RDX)
	w.ret()
}

func (w *writer) Mark(address flow.Addr, next relocate.Reference) {
	w.StandBefore(address)
	w.lowerStack(redZone)
	w.push(x86.RCX)
	w.call(shared(logMark))
	saved := w.FrameState
	restore := func() {
		w.SetState(saved)
		w.pop(x86.RCX)
		w.lowerStack(-redZone)
	}
	const popAndRaise = 1 + 8
	onwards := w.NewLabel()
	w.Put(0xe3, popAndRaise+shortBranchSize) // jrcxz
	restore()
	w.Branch(relocate.Always, onwards)
	restore()
	w.branchFar(relocate.Always, next)
	w.Define(onwards)
}

func (w *writer) Pace(inst int, usual relocate.Reference) {
	w.StandBefore(w.Graph.Insts[inst].Address)
	done := w.NewLabel()
	w.withRegister(inst, func(r x86.Reg, restore func()) {
		w.load(r, descriptor(probe.DescriptorLogOffset))
		w.Put(prefixFS)
		w.decrement(at(r, probe.LogTripsLeft))
		w.Branch(ifNegative, w.Later(func() {
			restore()
			w.saveScratch(true)
			w.callThrough(descriptor(probe.DescriptorPace))
			w.Branch(ifNotZero, w.Later(func() {
				w.restoreScratch(true)
				w.Branch(relocate.Always, done)
			}))
			w.restoreScratch(true)
			w.branchFar(relocate.Always, usual)
		}))
	})
	w.Define(done)
}

// withRegister writes a probe that may use one register and the flags, before an instruction.
// The body is told how to restore them, for a way out of its own.
func (w *writer) withRegister(inst int, body func(r x86.Reg, restore func())) {
	r, restore := w.spareRegister(inst), func() {}
	switch {
	case w.needsFlags(inst):
		w.saveScratch(true)
		r, restore = x86.RCX, func() { w.restoreScratch(true) }
	case r == x86.NoReg:
		w.lowerStack(redZone)
		w.push(x86.RCX)
		r, restore = x86.RCX, func() {
			w.pop(x86.RCX)
			w.lowerStack(-redZone)
		}
	}
	body(r, restore)
	restore()
}

func (w *writer) LogOperand(i *cpu.Inst) {
	w.StandBefore(i.Address)
	w.lowerStack(redZone)
	w.push(x86.RAX)
	m, index := x86.Of(i).Mem, x86.RAX
	if m.Base == x86.RAX {
		index = x86.RCX
	}
	isGather := x86.Of(i).HasVectorIndex()
	if isGather {
		w.push(x86.RCX)
		m.Index, m.Scale = index, w.firstLane(i, index)
	}
	if m.Disp = 0; m.Base == x86.RSP {
		m.Disp = w.Depth
	}
	if w.loadAddress(x86.RAX, memoryOf(m)); isGather {
		w.pop(x86.RCX)
	}
	w.call(shared(logValue))
	w.StandAt(i.Address, false)
}

// firstLane puts the first index of a gather or a scatter in rax or rcx, and returns its scale.
func (w *writer) firstLane(inst *cpu.Inst, to x86.Reg) (scale uint8) {
	const rexX, evexHighIndex = 2, 8
	code, i := inst.Bytes(), x86.Of(inst)
	sib := code[i.ModRMAt+1]
	vector := sib>>3&7 | i.REX&rexX<<2
	if i.Encoding == x86.EVEX && code[i.OpcodeAt-1]&evexHighIndex == 0 {
		vector |= 16
	}
	notR := ^vector & 8 << 4
	if vector < 16 { // vmovq, in each encoding
		w.Put(0xc4, notR|0x61, 0xf9)
	} else {
		w.Put(0x62, notR|0x61, 0xfd, 0x08)
	}
	w.Put(0x7e)
	w.modRM(x86.Reg(vector), register(to))
	if hasShortIndexes := i.Opcode&1 == 0; hasShortIndexes {
		w.loadSigned32(to, register(to))
	}
	return 1 << (sib >> 6)
}
