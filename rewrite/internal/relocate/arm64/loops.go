package arm64

// The probes of loops keep a hit in the loop's slot, with no call of the runtime. They call it only for
// a hit that is timed, that is recursive, or that has the most or the least trips so far.

import (
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/probe"
	"pat/rewrite/internal/relocate"
)

// askFor returns a stub that leaves an event to the runtime. It pushes the induction register, and where the return
// address lies.
func (w *writer) askFor(loop *relocate.TracedLoop, event probe.Event, done relocate.Label) relocate.Label {
	return w.Later(func() {
		if event == probe.EventLoopEntry && loop.Trips == relocate.FromInduction {
			w.programValue(first, loop.Induction.Register, 0)
		}
		w.loadReturnSlot(third)
		w.push(first, third)
		w.loadFrame(second)
		w.ask(relocate.RequestFor(loop.Site, event))
		w.lowerStack(-16)
		w.Branch(relocate.Always, done)
	})
}

func (w *writer) LoopEntryProbe(loop *relocate.TracedLoop, _ flow.Edge) {
	done := w.NewLabel()
	w.save()
	byRuntime := w.askFor(loop, probe.EventLoopEntry, done)
	w.loadSlot(loop.Site, byRuntime, ballast{21, 4, true})
	w.load(second, first, probe.LoopHits)
	w.addConstant(second, second, -1)
	w.Branch(ifNegative(second), byRuntime)
	w.load(second, first, probe.LoopFrame)
	w.Branch(ifNotZero(second), byRuntime)
	w.decrement(first) // the hits come first in the slot
	w.loadFrame(second)
	w.store(second, first, probe.LoopFrame)
	if loop.Trips == relocate.FromInduction {
		w.programValue(second, loop.Induction.Register, 0)
		w.store(second, first, probe.LoopStart)
	}
	w.Define(done)
	w.restore()
}

func (w *writer) LoopExitProbe(loop *relocate.TracedLoop, edge flow.Edge) {
	done := w.NewLabel()
	w.save()
	byRuntime := w.askFor(loop, probe.EventLoopExit, done)
	w.loadSlot(loop.Site, byRuntime, ballast{34, 5, loop.Trips != relocate.UnknownTrips}) // a forked child has none yet, but may have been born in this loop
	w.requireOwnHit(byRuntime)
	isTrip := w.EndsTrip(loop, edge)
	switch {
	case loop.Trips == relocate.FromInduction && edge.Kind != flow.Exception:
		w.storeProgress(loop, loop.Induction.Ends[edge.From], isTrip)
	case loop.Trips != relocate.UnknownTrips:
		if !isTrip {
			w.countIn(probe.LoopProgress, -1)
		}
		w.load(second, first, probe.LoopProgress)
	}
	w.load(third, first, probe.LoopNode)
	w.Branch(ifNotZero(third), byRuntime)
	if loop.Trips != relocate.UnknownTrips {
		w.load(third, first, probe.LoopMost)
		w.requireOrder(second, third, byRuntime)
		w.load(third, first, probe.LoopNotLeast)
		w.invert(third, third)
		w.requireOrder(third, second, byRuntime)
		w.addConstant(first, first, probe.LoopTrips)
		w.addInMemory(first, func(trips cpu.Reg) { w.add(trips, trips, second) })
		w.addConstant(first, first, -probe.LoopTrips)
		w.store(zero, first, probe.LoopProgress)
	}
	w.store(zero, first, probe.LoopFrame)
	w.Define(done)
	w.restore()
}

// requireOrder falls through if 0 <= low <= high.
func (w *writer) requireOrder(low, high cpu.Reg, otherwise relocate.Label) {
	w.subtract(link, high, low)
	w.or(link, link, low)
	w.Branch(ifNegative(link), otherwise)
}

func (w *writer) requireOwnHit(otherwise relocate.Label) {
	w.loadFrame(second)
	w.load(third, first, probe.LoopFrame)
	w.subtract(third, third, second)
	w.Branch(ifNotZero(third), otherwise)
}

// storeProgress works out the trips so far, times the size of the step, and leaves that in second too.
func (w *writer) storeProgress(loop *relocate.TracedLoop, reading flow.Reading, withThisTrip bool) {
	induction, offset := &loop.Induction, -reading.Offset
	if withThisTrip {
		offset += induction.Step
	}
	w.programValue(second, reading.Register, 0)
	w.load(third, first, probe.LoopStart)
	if induction.Step < 0 {
		w.subtract(second, third, second)
		offset = -offset
	} else {
		w.subtract(second, second, third)
	}
	if induction.Scalable {
		w.quadwordsInVector(third)
		w.loadConstant(link, offset)
		w.addProduct(second, third, link)
	} else {
		w.addConstant(second, second, offset)
	}
	if induction.Width == 4 {
		w.low32Bits(second, second)
	}
	if induction.Scalable {
		w.divide(second, second, third)
	}
	w.store(second, first, probe.LoopProgress)
}

func (w *writer) ProgressProbe(loop *relocate.TracedLoop, reading flow.Reading) {
	done := w.NewLabel()
	w.save()
	w.loadSlot(loop.Site, done, ballast{22, 3, false})
	w.requireOwnHit(done)
	w.storeProgress(loop, reading, true)
	w.Define(done)
	w.restore()
}

func (w *writer) TripProbe(loop *relocate.TracedLoop, _ int) {
	done := w.NewLabel()
	w.push(first, link)
	w.loadSlot(loop.Site, done, ballast{14, 2, false})
	w.countIn(probe.LoopProgress, 1)
	w.Define(done)
	w.pop(first, link)
}
