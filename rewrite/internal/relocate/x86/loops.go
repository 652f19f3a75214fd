package x86

// The probes of loops keep a hit in the loop's slot, with no call of the runtime. They call it only for
// a hit that is timed, that is recursive, or that has the most or the least trips so far.

import (
	"pat/internal/object/flow"
	"pat/internal/object/x86"
	"pat/internal/probe"
	"pat/rewrite/internal/relocate"
)

func fieldOf(l *relocate.TracedLoop, offset int64) operand { return slot(x86.RCX, l.Site, offset) }

func (w *writer) LoopEntryProbe(loop *relocate.TracedLoop, edge flow.Edge) {
	w.withScratch(w.needsFlagsAlong(edge), func() { w.enterLoop(loop) })
}

func (w *writer) LoopExitProbe(loop *relocate.TracedLoop, edge flow.Edge) {
	isAfterCall := edge.From == flow.None
	w.withScratch(!isAfterCall && w.needsFlagsAlong(edge), func() { w.leaveLoop(loop, edge) })
}

func (w *writer) needsFlagsAlong(edge flow.Edge) bool {
	return edge.To == flow.None || w.needsFlags(w.Graph.Blocks[edge.To].First)
}

func (w *writer) enterLoop(loop *relocate.TracedLoop) {
	done := w.NewLabel()
	byRuntime := w.Later(func() {
		if loop.Trips == relocate.FromInduction {
			w.programValue(loop.Induction.Register, 0)
			w.load(x86.RCX, register(x86.RAX))
		}
		w.loadFrame()
		w.ask(x86.RCX, x86.RAX, relocate.RequestFor(loop.Site, probe.EventLoopEntry))
		w.Branch(relocate.Always, done)
	})
	w.loadSlots(x86.RCX, byRuntime, ballast{18, 5})
	w.compareNumber(fieldOf(loop, probe.LoopHits), 0)
	w.Branch(ifNotPositive, byRuntime)
	w.compareNumber(fieldOf(loop, probe.LoopFrame), 0)
	w.Branch(ifNotZero, byRuntime)
	w.decrement(fieldOf(loop, probe.LoopHits))
	w.loadFrame()
	w.store(fieldOf(loop, probe.LoopFrame), x86.RAX)
	if loop.Trips == relocate.FromInduction {
		w.programValue(loop.Induction.Register, 0)
		w.store(fieldOf(loop, probe.LoopStart), x86.RAX)
	}
	w.Define(done)
}

func (w *writer) leaveLoop(loop *relocate.TracedLoop, edge flow.Edge) {
	done := w.NewLabel()
	byRuntime := w.Later(func() {
		w.loadFrame()
		w.ask(x86.RAX, x86.RAX, relocate.RequestFor(loop.Site, probe.EventLoopExit))
		w.Branch(relocate.Always, done)
	})
	w.loadSlots(x86.RCX, byRuntime, ballast{23, 6}) // a forked child has none yet, but may have been born in this loop
	w.requireOwnHit(loop, byRuntime)
	isTrip := w.EndsTrip(loop, edge)
	switch {
	case loop.Trips == relocate.FromInduction && edge.Kind != flow.Exception:
		w.storeProgress(loop, loop.Induction.Ends[edge.From], isTrip)
	case loop.Trips != relocate.UnknownTrips:
		if !isTrip {
			w.decrement(fieldOf(loop, probe.LoopProgress))
		}
		w.load(x86.RAX, fieldOf(loop, probe.LoopProgress))
	}
	w.compareNumber(fieldOf(loop, probe.LoopNode), 0)
	w.Branch(ifNotZero, byRuntime)
	if loop.Trips != relocate.UnknownTrips {
		for _, record := range []int64{probe.LoopMost, probe.LoopNotLeast} {
			w.compare(x86.RAX, fieldOf(loop, record))
			w.Branch(ifAbove, byRuntime)
			w.invert(x86.RAX)
		}
		w.add(fieldOf(loop, probe.LoopTrips), x86.RAX)
		w.storeZero(fieldOf(loop, probe.LoopProgress))
	}
	w.storeZero(fieldOf(loop, probe.LoopFrame))
	w.Define(done)
}

func (w *writer) requireOwnHit(loop *relocate.TracedLoop, otherwise relocate.Label) {
	w.loadFrame()
	w.compare(x86.RAX, fieldOf(loop, probe.LoopFrame))
	w.Branch(ifNotZero, otherwise)
}

// storeProgress works out the trips so far, times the size of the step, and leaves that in rax too.
func (w *writer) storeProgress(loop *relocate.TracedLoop, reading flow.Reading, withThisTrip bool) {
	offset, width := -reading.Offset, uint8(loop.Induction.Width)
	if withThisTrip {
		offset += loop.Induction.Step
	}
	w.programValue(reading.Register, int32(offset))
	w.subtract(width, x86.RAX, fieldOf(loop, probe.LoopStart))
	if loop.Induction.Step < 0 {
		w.negate(width, x86.RAX)
	}
	w.store(fieldOf(loop, probe.LoopProgress), x86.RAX)
}

func (w *writer) ProgressProbe(loop *relocate.TracedLoop, reading flow.Reading) {
	w.withScratch(false, func() {
		done := w.NewLabel()
		w.loadSlots(x86.RCX, done, ballast{14, 3})
		w.requireOwnHit(loop, done)
		w.storeProgress(loop, reading, true)
		w.Define(done)
	})
}

func (w *writer) TripProbe(loop *relocate.TracedLoop, inst int) {
	count := func(slots x86.Reg, b ballast) {
		done := w.NewLabel()
		w.loadSlots(slots, done, b)
		w.increment(slot(slots, loop.Site, probe.LoopProgress))
		w.Define(done)
	}
	switch spare := w.spareRegister(inst); {
	case w.needsFlags(inst):
		w.withScratch(true, func() { count(x86.RCX, ballast{16, 4}) })
	case spare != x86.NoReg:
		count(spare, ballast{4, 0})
	default:
		w.lowerStack(redZone)
		w.push(x86.RCX)
		count(x86.RCX, ballast{8, 2})
		w.pop(x86.RCX)
		w.lowerStack(-redZone)
	}
}
