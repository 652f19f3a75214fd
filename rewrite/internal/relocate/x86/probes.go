package x86

// A compiler that knows what a callee uses may keep a value in any register across the call, and
// hand-written code may rely on the flags or the red zone too. So a probe changes nothing: it steps
// over the red zone and saves what it needs, unless the code that follows is seen to overwrite it.
//
// A thread's slots are found through a thread-local pointer, whose offset is in the descriptor. Until the
// runtime has bound the module, that offset leads to a word of the thread's control block that is zero.

import (
	"pat/internal/object/unwind"
	"pat/internal/object/x86"
	"pat/internal/probe"
	"pat/rewrite/internal/relocate"
)

func descriptor(field int64) operand { return atLate(x86.RIP, relocate.DescriptorField(field)) }

func slot(base x86.Reg, site int, field int64) operand {
	return atLate(base, relocate.SlotOf(site).Plus(field))
}

// The routines that all of a module's probes share.
type routine int32

const (
	askRuntime  routine = iota // passes on the three words that were pushed. It does not keep rcx
	firstCall                  // from an entry probe that found no slots, with the request in rcx
	leaveAndRet                // takes the place of a ret
	leave                      // the rest are called, below the red zone
	resynchronise
	logValue // with rax pushed too
	logMark
	routineCount
)

func shared(r routine) relocate.Reference { return relocate.SharedRoutine(int(r)) }

// atEntry is how to unwind from a routine that has just been called.
var atEntry = unwind.Row{
	CFA:   unwind.CFA{Register: unwind.RSP, Offset: 8},
	Rules: []unwind.Rule{{Register: unwind.ReturnAddress, Kind: unwind.Offset, Offset: -8}},
}

var sharedCIE = unwind.CIE{
	CodeAlign: 1, DataAlign: -8, ReturnColumn: uint64(unwind.ReturnAddress),
	LSDAEncoding: unwind.Omit, PersonalityEncoding: unwind.Omit,
	Instructions: []byte{unwind.OpDefCFA, byte(unwind.RSP), 8, unwind.OpOffset | byte(unwind.ReturnAddress), 1},
}

func (w *writer) SharedRoutines() []relocate.Label {
	starts := make([]relocate.Label, routineCount)
	const called = 8 + redZone
	begin := func(r routine) {
		w.Align(32)
		w.SetState(relocate.FrameState{Row: &atEntry})
		starts[r] = w.LabelHere()
	}
	begin(leaveAndRet)
	w.exitCheck(0)
	begin(leave)
	w.exitCheck(called)

	begin(askRuntime)
	w.load(x86.RCX, descriptor(probe.DescriptorRequest))
	w.skipIfRCXZero(func() {
		w.loadAddress(x86.RCX, descriptor(0))
		w.jumpThrough(descriptor(probe.DescriptorRequest))
	})
	w.ret()

	begin(firstCall)
	w.lowerStack(16)
	w.push(x86.RCX)
	w.loadAddress(x86.RCX, at(x86.RSP, w.Depth+8+probe.EntryDepth))
	w.store(at(x86.RSP, 8), x86.RCX)
	w.call(shared(askRuntime))
	w.lowerStack(-w.Depth)
	w.ret()

	begin(resynchronise)
	w.push(x86.RCX)
	w.loadAddress(x86.RCX, at(x86.RSP, w.Depth+called))
	w.ask(x86.RCX, x86.RCX, relocate.Number(int64(probe.EventResync)))
	w.pop(x86.RCX)
	w.ret()

	begin(logValue)
	w.valueRoutine()
	begin(logMark)
	w.markRoutine()
	return starts
}

// ask makes a request of the runtime. It keeps all but rcx.
func (w *writer) ask(value, frame x86.Reg, request relocate.Reference) {
	w.push(value)
	w.push(frame)
	w.pushNumber(request)
	w.call(shared(askRuntime))
	w.lowerStack(-3 * 8)
}

// exitCheck returns, by way of the runtime if the frame that is so far up the stack has a timed call open.
// Adding the thread's limit to the frame then reaches the top byte, which is tested without the flags.
func (w *writer) exitCheck(distance int32) {
	w.lowerStack(redZone)
	w.push(x86.RCX)
	w.load(x86.RCX, descriptor(probe.DescriptorLimitOffset))
	w.loadThreadLocal(x86.RCX, x86.RCX)
	w.loadAddress(x86.RCX, indexed(x86.RSP, x86.RCX, 1, w.Depth+distance))
	w.swapBytes(x86.RCX)
	w.loadByte(x86.RCX, register(x86.RCX))
	w.skipIfRCXZero(func() {
		w.loadAddress(x86.RCX, at(x86.RSP, w.Depth+distance))
		w.jumpThrough(descriptor(probe.DescriptorLeave))
	})
	w.pop(x86.RCX)
	w.lowerStack(-redZone)
	w.ret()
}

func (w *writer) callShared(r routine) {
	w.lowerStack(redZone)
	w.call(shared(r))
	w.lowerStack(-redZone)
}

func (w *writer) ExitProbe()   { w.callShared(leave) }
func (w *writer) ResyncProbe() { w.callShared(resynchronise) }

// ballast is as much work as a probe does, in operations, some of which are stores.
type ballast struct{ operations, stores int }

// loadSlots leaves the thread's slots in a register, or goes to a label if it has none. To learn what probes cost among the
// code around them, the runtime inverts the pointer for a while. Each then does its ballast too, which slows the thread as
// much again, while the counts stay exact.
func (w *writer) loadSlots(r x86.Reg, none relocate.Label, b ballast) {
	const detour = 4 // the operations that lead there and back
	back := w.NewLabel()
	w.load(r, descriptor(probe.DescriptorSlotsOffset))
	w.loadThreadLocal(r, r)
	w.test(r)
	w.Branch(ifNotPositive, w.Later(func() {
		w.Branch(ifZero, none)
		w.invert(r)
		for i := range b.operations - detour {
			switch {
			case i < b.stores:
				w.store(at(x86.RSP, -8-max(redZone-w.Depth, 0)), r)
			case i%3 == 0:
				w.test(r)
				w.Branch(ifZero, none)
			default:
				w.compare(r, at(r, 0))
			}
		}
		w.Branch(relocate.Always, back)
	}))
	w.Define(back)
}

// EntryProbe counts a call, and has the runtime time it if that leaves the count negative.
func (w *writer) EntryProbe(site, inst int) {
	keepFlags, spare := w.needsFlags(inst), w.spareRegister(inst)
	inSpare := !keepFlags && spare != x86.NoReg
	save := func() {
		if keepFlags {
			w.lowerStack(redZone)
			w.push(x86.RAX)
			w.flagsToRAX()
		} else {
			w.lowerStack(probe.EntryDepth - 8)
		}
		w.push(x86.RCX)
	}
	restore := func() {
		w.pop(x86.RCX)
		if keepFlags {
			w.flagsFromRAX()
			w.pop(x86.RAX)
		}
		w.lowerStack(-w.Depth)
	}
	back := w.NewLabel()
	aside := func(body func()) relocate.Label {
		return w.Later(func() {
			if inSpare {
				save()
			}
			if body(); inSpare {
				restore()
			}
			w.Branch(relocate.Always, back)
		})
	}

	slots, event := spare, probe.EventCall
	if !inSpare {
		slots = x86.RCX
		save()
	}
	b := ballast{5, 1}
	if !inSpare {
		b = ballast{9, 2}
	}
	if w.Sites[site].Counted {
		event = probe.EventCount
	} else {
		b = ballast{b.operations + 12, b.stores + 1} // for the exit too
	}
	w.loadSlots(slots, aside(func() {
		w.loadNumber(x86.RCX, relocate.RequestFor(site, event))
		w.call(shared(firstCall))
	}), b)
	w.decrement(slot(slots, site, 0))
	if !w.Sites[site].Counted {
		w.Branch(ifNegative, aside(func() {
			w.loadAddress(x86.RCX, slot(slots, site, 0))
			w.callThrough(descriptor(probe.DescriptorEnter))
		}))
	}
	if w.Define(back); !inSpare {
		restore()
	}
}

// withScratch writes a probe that may use rax, rcx and the flags.
func (w *writer) withScratch(keepFlags bool, body func()) {
	w.saveScratch(keepFlags)
	body()
	w.restoreScratch(keepFlags)
}

func (w *writer) saveScratch(keepFlags bool) {
	w.lowerStack(redZone)
	w.push(x86.RAX)
	w.push(x86.RCX)
	if keepFlags {
		w.flagsToRAX()
		w.push(x86.RAX)
	}
}

func (w *writer) restoreScratch(keepFlags bool) {
	if keepFlags {
		w.pop(x86.RAX)
		w.flagsFromRAX()
	}
	w.pop(x86.RCX)
	w.pop(x86.RAX)
	w.lowerStack(-redZone)
}

// programValue puts in rax what the program has in a register, plus an offset, while the scratch registers are saved.
func (w *writer) programValue(r x86.Reg, offset int32) {
	switch r {
	case x86.RSP:
		offset += w.Depth
	case x86.RAX, x86.RCX:
		w.load(x86.RAX, at(x86.RSP, w.Depth-redZone-8-8*int32(r)))
		r = x86.RAX
	}
	if r != x86.RAX || offset != 0 {
		w.loadAddress(x86.RAX, at(r, offset))
	}
}
