package relocate

import (
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/x86"
)

func isNop(i *cpu.Inst) bool { return i.IsPadding() && x86.Of(i).Opcode != trap }

// copyPlain copies an instruction that keeps its length.
func (c *copier) copyPlain(i *cpu.Inst) {
	code, x := i.Bytes(), x86.Of(i)
	switch {
	case i.Flow == cpu.Call:
		c.put(code[:x.ImmAt]...)
		c.field(relative32, c.function(i.Target()).plus(-4))
	case x.RIPAt != 0:
		c.put(code[:x.RIPAt]...)
		c.field(relative32, oldAddress(x.RIPTarget()).plus(-int64(i.Len-x.RIPAt)))
		c.put(code[x.RIPAt+4:]...)
	default:
		c.put(code...)
	}
}

func (c *copier) copyReturn(i *cpu.Inst) {
	switch {
	case !c.timed:
		c.copyPlain(i)
	case x86.Of(i).ImmAt == 0:
		c.standBefore(i.Address)
		c.branchFar(always, shared(leaveAndRet))
	default:
		c.standBefore(i.Address)
		c.callShared(leave)
		c.standAt(i.Address, false)
		c.copyPlain(i)
	}
}

func (c *copier) copyBranch(i *cpu.Inst, block int) {
	edge := flow.Edge{From: block, To: c.blockStarting(i.Target()), Kind: flow.Taken}
	x := x86.Of(i)
	test, isPlain := x.Condition()
	when := condition(test)
	if i.Flow == cpu.Jump {
		when, isPlain = always, true
	}
	isTailCall := c.isTailCall(edge)
	switch {
	case isPlain && isTailCall && !c.timed && c.loopAround(block) == nil:
		c.branchFar(when, c.function(i.Target()))
	case when == always && (isTailCall || c.hasProbes(edge)):
		c.standBefore(i.Address)
		c.goAlong(edge, i.Target())
	case isPlain && i.Len < jumpSize:
		c.branch(when, c.targetOf(edge, i.Target()))
	case isPlain: // it stays long, so that a loop keeps its shape
		c.branchOfSize(when, c.targetOf(edge, i.Target()), longBranchSize(when))
	default: // loop, jrcxz and xbegin have no opposite and no other size: they hop to a jump that is otherwise skipped
		c.put(i.Bytes()[:x.ImmAt]...)
		c.put([]byte{shortBranchSize, 0, 0, 0}[:i.Len-x.ImmAt]...)
		c.standBefore(i.Address)
		c.branchBy(always, shortBranchSize, jumpSize)
		c.branchOfSize(always, c.targetOf(edge, i.Target()), jumpSize)
	}
}

// mayTakeLong reports whether one instruction can outlast a reading of the clock: it is a system call,
// a repeated string operation, or one of x87's transcendental functions.
func mayTakeLong(inst *cpu.Inst) bool {
	i := x86.Of(inst)
	switch {
	case i.Encoding != x86.Legacy:
		return false
	case i.Map == 1:
		return i.Opcode == 0x05
	}
	return i.Map == 0 && (i.Prefix != 0 && i.Opcode >= 0xa4 && i.Opcode <= 0xaf || i.Opcode == 0xd9 && !i.HasMem && i.Reg >= 6)
}
