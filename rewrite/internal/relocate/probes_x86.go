package relocate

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
)

func descriptor(field int64) operand { return atLate(x86.RIP, reference{space: inData, value: field}) }

func slot(base x86.Reg, site int, field int64) operand {
	return atLate(base, reference{space: inSlots, index: int32(site), addend: field})
}

func request(site int, event probe.Event) reference {
	return reference{space: inRequest, index: int32(site), addend: int64(event)}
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

func shared(r routine) reference { return reference{space: inShared, index: int32(r)} }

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

func (a *assembler) sharedRoutines() (starts [routineCount]label) {
	const called = 8 + redZone
	begin := func(r routine) {
		a.align(32)
		a.setState(frameState{row: &atEntry})
		starts[r] = a.labelHere()
	}
	begin(leaveAndRet)
	a.exitCheck(0)
	begin(leave)
	a.exitCheck(called)

	begin(askRuntime)
	a.load(x86.RCX, descriptor(probe.DescriptorRequest))
	a.skipIfRCXZero(func() {
		a.loadAddress(x86.RCX, descriptor(0))
		a.jumpThrough(descriptor(probe.DescriptorRequest))
	})
	a.ret()

	begin(firstCall)
	a.lowerStack(16)
	a.push(x86.RCX)
	a.loadAddress(x86.RCX, at(x86.RSP, a.depth+8+probe.EntryDepth))
	a.store(at(x86.RSP, 8), x86.RCX)
	a.call(shared(askRuntime))
	a.lowerStack(-a.depth)
	a.ret()

	begin(resynchronise)
	a.push(x86.RCX)
	a.loadAddress(x86.RCX, at(x86.RSP, a.depth+called))
	a.ask(x86.RCX, x86.RCX, reference{space: inNothing, value: int64(probe.EventResync)})
	a.pop(x86.RCX)
	a.ret()

	begin(logValue)
	a.valueRoutine()
	begin(logMark)
	a.markRoutine()
	return starts
}

// ask makes a request of the runtime. It keeps all but rcx.
func (a *assembler) ask(value, frame x86.Reg, request reference) {
	a.push(value)
	a.push(frame)
	a.pushNumber(request)
	a.call(shared(askRuntime))
	a.lowerStack(-3 * 8)
}

// exitCheck returns, by way of the runtime if the frame that is so far up the stack has a timed call open.
// Adding the thread's limit to the frame then reaches the top byte, which is tested without the flags.
func (a *assembler) exitCheck(distance int32) {
	a.lowerStack(redZone)
	a.push(x86.RCX)
	a.load(x86.RCX, descriptor(probe.DescriptorLimitOffset))
	a.loadThreadLocal(x86.RCX, x86.RCX)
	a.loadAddress(x86.RCX, indexed(x86.RSP, x86.RCX, 1, a.depth+distance))
	a.swapBytes(x86.RCX)
	a.loadByte(x86.RCX, register(x86.RCX))
	a.skipIfRCXZero(func() {
		a.loadAddress(x86.RCX, at(x86.RSP, a.depth+distance))
		a.jumpThrough(descriptor(probe.DescriptorLeave))
	})
	a.pop(x86.RCX)
	a.lowerStack(-redZone)
	a.ret()
}

func (a *assembler) callShared(r routine) {
	a.lowerStack(redZone)
	a.call(shared(r))
	a.lowerStack(-redZone)
}

// ballast is as much work as a probe does, in operations, some of which are stores.
type ballast struct{ operations, stores int }

// loadSlots leaves the thread's slots in a register, or goes to a label if it has none. To learn what probes cost among the
// code around them, the runtime inverts the pointer for a while. Each then does its ballast too, which slows the thread as
// much again, while the counts stay exact.
func (c *copier) loadSlots(r x86.Reg, none label, b ballast) {
	const detour = 4 // the operations that lead there and back
	back := c.newLabel()
	c.load(r, descriptor(probe.DescriptorSlotsOffset))
	c.loadThreadLocal(r, r)
	c.test(r)
	c.branch(ifNotPositive, c.later(func() {
		c.branch(ifZero, none)
		c.invert(r)
		for i := range b.operations - detour {
			switch {
			case i < b.stores:
				c.store(at(x86.RSP, -8-max(redZone-c.depth, 0)), r)
			case i%3 == 0:
				c.test(r)
				c.branch(ifZero, none)
			default:
				c.compare(r, at(r, 0))
			}
		}
		c.branch(always, back)
	}))
	c.define(back)
}

// entryProbe counts a call, and has the runtime time it if that leaves the count negative.
func (c *copier) entryProbe(site, inst int) {
	keepFlags, spare := c.needsFlags(inst), c.spareRegister(inst)
	inSpare := !keepFlags && spare != x86.NoReg
	save := func() {
		if keepFlags {
			c.lowerStack(redZone)
			c.push(x86.RAX)
			c.flagsToRAX()
		} else {
			c.lowerStack(probe.EntryDepth - 8)
		}
		c.push(x86.RCX)
	}
	restore := func() {
		c.pop(x86.RCX)
		if keepFlags {
			c.flagsFromRAX()
			c.pop(x86.RAX)
		}
		c.lowerStack(-c.depth)
	}
	back := c.newLabel()
	aside := func(body func()) label {
		return c.later(func() {
			if inSpare {
				save()
			}
			if body(); inSpare {
				restore()
			}
			c.branch(always, back)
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
	if c.sites[site].Counted {
		event = probe.EventCount
	} else {
		b = ballast{b.operations + 12, b.stores + 1} // for the exit too
	}
	c.loadSlots(slots, aside(func() {
		c.loadNumber(x86.RCX, request(site, event))
		c.call(shared(firstCall))
	}), b)
	c.decrement(slot(slots, site, 0))
	if !c.sites[site].Counted {
		c.branch(ifNegative, aside(func() {
			c.loadAddress(x86.RCX, slot(slots, site, 0))
			c.callThrough(descriptor(probe.DescriptorEnter))
		}))
	}
	if c.define(back); !inSpare {
		restore()
	}
}

// withScratch writes a probe that may use rax, rcx and the flags.
func (a *assembler) withScratch(keepFlags bool, body func()) {
	a.saveScratch(keepFlags)
	body()
	a.restoreScratch(keepFlags)
}

func (a *assembler) saveScratch(keepFlags bool) {
	a.lowerStack(redZone)
	a.push(x86.RAX)
	a.push(x86.RCX)
	if keepFlags {
		a.flagsToRAX()
		a.push(x86.RAX)
	}
}

func (a *assembler) restoreScratch(keepFlags bool) {
	if keepFlags {
		a.pop(x86.RAX)
		a.flagsFromRAX()
	}
	a.pop(x86.RCX)
	a.pop(x86.RAX)
	a.lowerStack(-redZone)
}

// programValue puts in rax what the program has in a register, plus an offset, while the scratch registers are saved.
func (a *assembler) programValue(r x86.Reg, offset int32) {
	switch r {
	case x86.RSP:
		offset += a.depth
	case x86.RAX, x86.RCX:
		a.load(x86.RAX, at(x86.RSP, a.depth-redZone-8-8*int32(r)))
		r = x86.RAX
	}
	if r != x86.RAX || offset != 0 {
		a.loadAddress(x86.RAX, at(r, offset))
	}
}
