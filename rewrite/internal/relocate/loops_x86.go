package relocate

// The probes of loops keep a hit in the loop's slot, with no call of the runtime. They call it only for
// a hit that is timed, that is recursive, or that has the most or the least trips so far.

import (
	"pat/internal/object/flow"
	"pat/internal/object/x86"
	"pat/internal/probe"
)

func (l *tracedLoop) field(offset int64) operand { return slot(x86.RCX, l.site, offset) }

func (c *copier) loopEntryProbe(loop *tracedLoop) {
	done := c.newLabel()
	byRuntime := c.later(func() {
		if loop.trips == fromInduction {
			c.programValue(loop.induction.Register, 0)
			c.load(x86.RCX, register(x86.RAX))
		}
		c.loadFrame()
		c.ask(x86.RCX, x86.RAX, request(loop.site, probe.EventLoopEntry))
		c.branch(always, done)
	})
	c.loadSlots(x86.RCX, byRuntime, ballast{18, 5})
	c.compareNumber(loop.field(probe.LoopHits), 0)
	c.branch(ifNotPositive, byRuntime)
	c.compareNumber(loop.field(probe.LoopFrame), 0)
	c.branch(ifNotZero, byRuntime)
	c.decrement(loop.field(probe.LoopHits))
	c.loadFrame()
	c.store(loop.field(probe.LoopFrame), x86.RAX)
	if loop.trips == fromInduction {
		c.programValue(loop.induction.Register, 0)
		c.store(loop.field(probe.LoopStart), x86.RAX)
	}
	c.define(done)
}

func (c *copier) loopExitProbe(loop *tracedLoop, edge flow.Edge) {
	done := c.newLabel()
	byRuntime := c.later(func() {
		c.loadFrame()
		c.ask(x86.RAX, x86.RAX, request(loop.site, probe.EventLoopExit))
		c.branch(always, done)
	})
	c.loadSlots(x86.RCX, byRuntime, ballast{23, 6}) // a forked child has none yet, but may have been born in this loop
	c.requireOwnHit(loop, byRuntime)
	isTrip := c.endsTrip(loop, edge)
	switch {
	case loop.trips == fromInduction && edge.Kind != flow.Exception:
		c.storeProgress(loop, loop.induction.Ends[edge.From], isTrip)
	case loop.trips != unknownTrips:
		if !isTrip {
			c.decrement(loop.field(probe.LoopProgress))
		}
		c.load(x86.RAX, loop.field(probe.LoopProgress))
	}
	c.compareNumber(loop.field(probe.LoopNode), 0)
	c.branch(ifNotZero, byRuntime)
	if loop.trips != unknownTrips {
		for _, record := range []int64{probe.LoopMost, probe.LoopNotLeast} {
			c.compare(x86.RAX, loop.field(record))
			c.branch(ifAbove, byRuntime)
			c.invert(x86.RAX)
		}
		c.add(loop.field(probe.LoopTrips), x86.RAX)
		c.storeZero(loop.field(probe.LoopProgress))
	}
	c.storeZero(loop.field(probe.LoopFrame))
	c.define(done)
}

func (c *copier) requireOwnHit(loop *tracedLoop, otherwise label) {
	c.loadFrame()
	c.compare(x86.RAX, loop.field(probe.LoopFrame))
	c.branch(ifNotZero, otherwise)
}

// storeProgress works out the trips so far, times the size of the step, and leaves that in rax too.
func (c *copier) storeProgress(loop *tracedLoop, reading flow.Reading, withThisTrip bool) {
	offset, width := -reading.Offset, uint8(loop.induction.Width)
	if withThisTrip {
		offset += loop.induction.Step
	}
	c.programValue(reading.Register, int32(offset))
	c.subtract(width, x86.RAX, loop.field(probe.LoopStart))
	if loop.induction.Step < 0 {
		c.negate(width, x86.RAX)
	}
	c.store(loop.field(probe.LoopProgress), x86.RAX)
}

func (c *copier) progressProbe(loop *tracedLoop, reading flow.Reading) {
	c.withScratch(false, func() {
		done := c.newLabel()
		c.loadSlots(x86.RCX, done, ballast{14, 3})
		c.requireOwnHit(loop, done)
		c.storeProgress(loop, reading, true)
		c.define(done)
	})
}

func (c *copier) tripProbe(loop *tracedLoop, inst int) {
	count := func(slots x86.Reg, b ballast) {
		done := c.newLabel()
		c.loadSlots(slots, done, b)
		c.increment(slot(slots, loop.site, probe.LoopProgress))
		c.define(done)
	}
	switch spare := c.spareRegister(inst); {
	case c.needsFlags(inst):
		c.withScratch(true, func() { count(x86.RCX, ballast{16, 4}) })
	case spare != x86.NoReg:
		count(spare, ballast{4, 0})
	default:
		c.lowerStack(redZone)
		c.push(x86.RCX)
		count(x86.RCX, ballast{8, 2})
		c.pop(x86.RCX)
		c.lowerStack(-redZone)
	}
}
