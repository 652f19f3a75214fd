package relocate

// A twin logs by calling two shared routines, whose return address tells which place they were called from. The thread's
// cursor points into an array of places, with the array of values after it. Each is aligned to its size, so the cursor's low
// bits are zero when the log is full, and also when the thread has none. Testing that takes no flags.

import (
	"pat/internal/object/burst"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/x86"
	"pat/internal/probe"
)

func isSystemCall(i cpu.Inst) bool { return i.IsSystemCall() }

// isStub reports whether the code at an address only jumps through a pointer, as that of the PLT does.
func isStub(image *flow.Image, address flow.Addr) bool {
	i, err := x86.CPU.Decode(image.From(address), address)
	if err == nil && i.IsLanding() {
		i, err = x86.CPU.Decode(image.From(i.End()), i.End())
	}
	return err != nil || i.Flow == cpu.IndirectJump
}

// withRoomInLog writes what is skipped if there is none. The body has the cursor in rdx, and does not keep rcx.
func (a *assembler) withRoomInLog(body func()) {
	a.load(x86.RDX, descriptor(probe.DescriptorLogOffset))
	a.loadThreadLocal(x86.RDX, x86.RDX)
	a.instruction(4, x86.RCX, register(x86.RDX), 0x0f, 0xb7) // movzwl
	a.skipIfRCXZero(body)
}

// logPlace logs rcx, and advances the cursor.
func (a *assembler) logPlace() {
	a.store(at(x86.RDX, 0), x86.RCX)
	a.loadAddress(x86.RDX, at(x86.RDX, 8))
	a.load(x86.RCX, descriptor(probe.DescriptorLogOffset))
	a.put(prefixFS)
	a.store(at(x86.RCX, 0), x86.RDX)
}

// valueRoutine logs rax. It takes that and the red zone off the stack, which makes each use of it shorter.
func (a *assembler) valueRoutine() {
	a.push(x86.RCX)
	a.push(x86.RDX)
	a.withRoomInLog(func() {
		a.store(at(x86.RDX, probe.LogSize), x86.RAX)
		a.load(x86.RCX, at(x86.RSP, a.depth))
		a.logPlace()
	})
	a.pop(x86.RDX)
	a.pop(x86.RCX)
	a.load(x86.RAX, at(x86.RSP, 8))
	a.put(0xc2, 8+redZone, 0) // ret $n
}

// markRoutine logs its place inverted. It leaves rcx 0 if there was no room.
func (a *assembler) markRoutine() {
	a.push(x86.RDX)
	a.withRoomInLog(func() {
		a.load(x86.RCX, at(x86.RSP, a.depth))
		a.invert(x86.RCX)
		a.logPlace()
	})
	a.pop(x86.RDX)
	a.ret()
}

// mark logs that the thread has come to an instruction, or else leaves the twin.
func (c *copier) mark(address flow.Addr, next reference) {
	c.standBefore(address)
	c.lowerStack(redZone)
	c.push(x86.RCX)
	c.call(shared(logMark))
	saved := c.frameState
	restore := func() {
		c.setState(saved)
		c.pop(x86.RCX)
		c.lowerStack(-redZone)
	}
	const popAndRaise = 1 + 8
	onwards := c.newLabel()
	c.put(0xe3, popAndRaise+shortBranchSize) // jrcxz
	restore()
	c.branch(always, onwards)
	restore()
	c.branchFar(always, next)
	c.define(onwards)
}

// pace counts down a trip, before an instruction. When the count runs out, the runtime starts the clock and a new count,
// or else has the thread leave the pacer.
func (c *copier) pace(inst int, usual reference) {
	c.standBefore(c.graph.Insts[inst].Address)
	done := c.newLabel()
	c.withRegister(inst, func(r x86.Reg, restore func()) {
		c.load(r, descriptor(probe.DescriptorLogOffset))
		c.put(prefixFS)
		c.decrement(at(r, probe.LogTripsLeft))
		c.branch(ifNegative, c.later(func() {
			restore()
			c.saveScratch(true)
			c.callThrough(descriptor(probe.DescriptorPace))
			c.branch(ifNotZero, c.later(func() {
				c.restoreScratch(true)
				c.branch(always, done)
			}))
			c.restoreScratch(true)
			c.branchFar(always, usual)
		}))
	})
	c.define(done)
}

// withRegister writes a probe that may use one register and the flags, before an instruction.
// The body is told how to restore them, for a way out of its own.
func (c *copier) withRegister(inst int, body func(r x86.Reg, restore func())) {
	r, restore := c.spareRegister(inst), func() {}
	switch {
	case c.needsFlags(inst):
		c.saveScratch(true)
		r, restore = x86.RCX, func() { c.restoreScratch(true) }
	case r == x86.NoReg:
		c.lowerStack(redZone)
		c.push(x86.RCX)
		r, restore = x86.RCX, func() {
			c.pop(x86.RCX)
			c.lowerStack(-redZone)
		}
	}
	body(r, restore)
	restore()
}

// logOperand goes before an instruction. The displacement is left for conversion to add.
func (c *copier) logOperand(i *cpu.Inst) {
	if c.version != twin || !burst.IsLogged(i) {
		return
	}
	c.standBefore(i.Address)
	c.lowerStack(redZone)
	c.push(x86.RAX)
	m, index := x86.Of(i).Mem, x86.RAX
	if m.Base == x86.RAX {
		index = x86.RCX
	}
	isGather := x86.Of(i).HasVectorIndex()
	if isGather {
		c.push(x86.RCX)
		m.Index, m.Scale = index, c.firstLane(i, index)
	}
	if m.Disp = 0; m.Base == x86.RSP {
		m.Disp = c.depth
	}
	if c.loadAddress(x86.RAX, memoryOf(m)); isGather {
		c.pop(x86.RCX)
	}
	c.call(shared(logValue))
	c.standAt(i.Address, false)
}

// firstLane puts the first index of a gather or a scatter in rax or rcx, and returns its scale.
func (c *copier) firstLane(inst *cpu.Inst, to x86.Reg) (scale uint8) {
	const rexX, evexHighIndex = 2, 8
	code, i := inst.Bytes(), x86.Of(inst)
	sib := code[i.ModRMAt+1]
	vector := sib>>3&7 | i.REX&rexX<<2
	if i.Encoding == x86.EVEX && code[i.OpcodeAt-1]&evexHighIndex == 0 {
		vector |= 16
	}
	notR := ^vector & 8 << 4
	if vector < 16 { // vmovq, in each encoding
		c.put(0xc4, notR|0x61, 0xf9)
	} else {
		c.put(0x62, notR|0x61, 0xfd, 0x08)
	}
	c.put(0x7e)
	c.modRM(x86.Reg(vector), register(to))
	if hasShortIndexes := i.Opcode&1 == 0; hasShortIndexes {
		c.loadSigned32(to, register(to))
	}
	return 1 << (sib >> 6)
}
