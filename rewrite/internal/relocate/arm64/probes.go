package arm64

// A compiler that knows what a callee uses may keep a value in any register across the call, so a probe changes nothing.
// It pushes four registers, and has no use for the flags or the vector registers. The link register goes first, so that at a
// function's entry it lies where x86 has the return address. As there, that place, 8 bytes below the CFA, names a call.
//
// A thread's slots are found through a thread-local pointer, whose offset is in the descriptor. It is 0 until the runtime
// has bound the module.

import (
	"pat/internal/object/cpu"
	"pat/internal/probe"
	"pat/rewrite/internal/relocate"
)

const savedSize = 32

// How far below the program's stack pointer each register is saved.
var savedAt = map[cpu.Reg]int32{link: 8, first: 16, second: 24, third: 32}

func (w *writer) save() {
	w.push(first, link)
	w.push(third, second)
}

func (w *writer) restore() {
	w.pop(third, second)
	w.pop(first, link)
}

// programValue loads what the program has in a register, plus an offset, while the four are saved.
func (w *writer) programValue(to, r cpu.Reg, offset int64) {
	if r == stack {
		offset += int64(w.Depth)
	} else if below, isSaved := savedAt[r]; isSaved {
		w.load(to, stack, w.Depth-below)
		r = to
	}
	w.addConstant(to, r, offset)
}

// The routines that all of a module's probes share. They are called with the four registers saved, and keep none of them.
const (
	leave = iota
	logValue
	logMark
)

func (w *writer) SharedRoutines() (starts []relocate.Label) {
	for _, write := range []func(){leave: w.exitRoutine, logValue: w.valueRoutine, logMark: w.markRoutine} {
		w.Align(32)
		w.SetState(relocate.FrameState{Row: &atEntry})
		starts = append(starts, w.LabelHere())
		write()
	}
	return starts
}

func (w *writer) callShared(routine int) { w.direct(callDirect, relocate.SharedRoutine(routine)) }

// exitRoutine returns by way of the runtime if the frame has a timed call open. Adding the thread's limit to the frame
// then reaches the top byte.
func (w *writer) exitRoutine() {
	const limitBit = 56
	untimed, timed := w.NewLabel(), w.NewLabel()
	w.loadDescriptor(first, probe.DescriptorLimitOffset)
	w.Branch(ifZero(first), untimed)
	w.threadPointer(second)
	w.loadIndexed(first, second, first)
	w.addConstant(second, stack, savedSize-8)
	w.add(first, first, second)
	w.Branch(ifBitSet(first, limitBit), timed)
	w.Define(untimed)
	w.ret()
	w.Define(timed)
	w.loadDescriptor(first, probe.DescriptorLeave)
	w.through(jumpThrough, first)
}

func (w *writer) ExitProbe() {
	w.save()
	w.callShared(leave)
	w.restore()
}

func (w *writer) ResyncProbe() {
	w.save()
	w.programValue(second, stack, 0)
	w.ask(relocate.Number(int64(probe.EventResync)))
	w.restore()
}

// ask makes a request of the runtime, for the frame in second.
func (w *writer) ask(request relocate.Reference) {
	unbound := w.NewLabel()
	w.loadNumber(third, request)
	w.loadAddress(first, relocate.DescriptorField(0))
	w.load(link, first, probe.DescriptorRequest)
	w.Branch(ifZero(link), unbound)
	w.through(callThrough, link)
	w.Define(unbound)
}

// ballast is as much work as a probe does, in operations, some of which are stores. An atomic addition outweighs the rest.
type ballast struct {
	operations, stores int
	isAtomic           bool
}

// loadSlot points first at the thread's slot for a site, or goes to a label if it has none. It needs only link besides,
// and third for atomic ballast.
// While the runtime has the pointer inverted, to learn what probes cost, each does its ballast too.
func (w *writer) loadSlot(site int, none relocate.Label, b ballast) {
	const detour = 3 // the operations that lead there and back
	back := w.NewLabel()
	w.loadDescriptor(first, probe.DescriptorSlotsOffset)
	w.Branch(ifZero(first), none)
	w.threadPointer(link)
	w.loadIndexed(first, link, first)
	w.Branch(ifZero(first), none)
	w.Branch(ifNegative(first), w.Later(func() {
		w.invert(first, first)
		if b.isAtomic {
			w.addInMemory(first, func(cpu.Reg) {})
		}
		w.load(link, stack, 0)
		for i := range b.operations - detour - 1 {
			if i < b.stores {
				w.store(link, stack, 0)
			} else {
				w.load(zero, first, 0)
			}
		}
		w.Branch(relocate.Always, back)
	}))
	w.Define(back)
	w.addNumber(first, relocate.SlotOf(site))
}

// countIn changes a field of that slot which no signal handler does, or which need not be exact.
func (w *writer) countIn(field int32, change int64) {
	w.load(link, first, field)
	w.addConstant(link, link, change)
	w.store(link, first, field)
}

// EntryProbe counts a call, and has the runtime time it if that leaves the count negative.
func (w *writer) EntryProbe(site, _ int) {
	back, event, b := w.NewLabel(), probe.EventCount, ballast{12, 2, true}
	isTimed := !w.Sites[site].Counted
	if isTimed {
		event, b = probe.EventCall, ballast{26, 4, true} // for the exit too
	}
	w.save()
	w.loadSlot(site, w.Later(func() {
		w.programValue(second, stack, -8)
		w.ask(relocate.RequestFor(site, event))
		w.Branch(relocate.Always, back)
	}), b)
	if w.decrement(first); isTimed {
		w.Branch(ifNegative(third), w.Later(func() {
			w.loadDescriptor(second, probe.DescriptorEnter)
			w.through(callThrough, second)
			w.Branch(relocate.Always, back)
		}))
	}
	w.Define(back)
	w.restore()
}
