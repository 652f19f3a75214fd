package relocate

import (
	"pat/internal/object/flow"
	"pat/internal/object/x86"
)

func (c *copier) bytesOf(i *x86.Inst) []byte {
	return c.part.code[i.Address-c.part.Start:][:i.Len]
}

func isNop(i *x86.Inst) bool { return i.IsPadding() && i.Opcode != trap }

// copyPlain copies an instruction that keeps its length.
func (c *copier) copyPlain(i *x86.Inst) {
	code := c.bytesOf(i)
	switch {
	case i.Flow == x86.Call:
		c.put(code[:i.ImmAt]...)
		c.field(relative32, c.function(i.Target()).plus(-4))
	case i.RIPAt != 0:
		c.put(code[:i.RIPAt]...)
		c.field(relative32, oldAddress(i.RIPTarget()).plus(-int64(i.Len-i.RIPAt)))
		c.put(code[i.RIPAt+4:]...)
	default:
		c.put(code...)
	}
}

func (c *copier) copyReturn(i *x86.Inst) {
	switch {
	case !c.timed:
		c.copyPlain(i)
	case i.ImmAt == 0:
		c.standBefore(i.Address)
		c.branchFar(always, shared(leaveAndRet))
	default:
		c.standBefore(i.Address)
		c.callShared(leave)
		c.standAt(i.Address, false)
		c.copyPlain(i)
	}
}

func (c *copier) copyBranch(i *x86.Inst, block int) {
	edge := flow.Edge{From: block, To: c.blockStarting(i.Target()), Kind: flow.Taken}
	test, isPlain := i.Condition()
	when := condition(test)
	if i.Flow == x86.Jump {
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
		c.put(c.bytesOf(i)[:i.ImmAt]...)
		c.put([]byte{shortBranchSize, 0, 0, 0}[:i.Len-i.ImmAt]...)
		c.standBefore(i.Address)
		c.branchBy(always, shortBranchSize, jumpSize)
		c.branchOfSize(always, c.targetOf(edge, i.Target()), jumpSize)
	}
}

// mayTakeLong reports whether one instruction can outlast a reading of the clock: it is a system call,
// a repeated string operation, or one of x87's transcendental functions.
func mayTakeLong(i *x86.Inst) bool {
	switch {
	case i.Encoding != x86.Legacy:
		return false
	case i.Map == 1:
		return i.Opcode == 0x05
	}
	return i.Map == 0 && (i.Prefix != 0 && i.Opcode >= 0xa4 && i.Opcode <= 0xaf || i.Opcode == 0xd9 && !i.HasMem && i.Reg >= 6)
}
