package x86

import (
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/x86"
	"pat/rewrite/internal/relocate"
)

func (w *writer) CopyPlain(i *cpu.Inst) {
	code := i.Bytes()
	switch {
	case i.Flow == cpu.Call:
		w.Put(code[:x86.Of(i).ImmAt]...)
		w.Field(relocate.Relative32, w.Function(i.Target()).Plus(-4))
	case i.Traits&cpu.PCRelative != 0:
		x := x86.Of(i)
		w.Put(code[:x.RIPAt]...)
		w.Field(relocate.Relative32, relocate.OldAddress(x.RIPTarget()).Plus(-int64(i.Len-x.RIPAt)))
		w.Put(code[x.RIPAt+4:]...)
	default:
		w.Put(code...)
	}
}

func (w *writer) CopyReturn(i *cpu.Inst) {
	switch {
	case !w.Timed:
		w.CopyPlain(i)
	case x86.Of(i).ImmAt == 0:
		w.StandBefore(i.Address)
		w.branchFar(relocate.Always, shared(leaveAndRet))
	default:
		w.StandBefore(i.Address)
		w.callShared(leave)
		w.StandAt(i.Address, false)
		w.CopyPlain(i)
	}
}

func (w *writer) CopyBranch(i *cpu.Inst, block int) {
	edge := flow.Edge{From: block, To: w.BlockStarting(i.Target()), Kind: flow.Taken}
	x := x86.Of(i)
	test, isPlain := x.Condition()
	when := relocate.Condition(test)
	if i.Flow == cpu.Jump {
		when, isPlain = relocate.Always, true
	}
	isTailCall := w.IsTailCall(edge)
	switch {
	case isPlain && isTailCall && !w.Timed && w.LoopAround(block) == nil:
		w.branchFar(when, w.Function(i.Target()))
	case when == relocate.Always && (isTailCall || w.HasProbes(edge)):
		w.StandBefore(i.Address)
		w.GoAlong(edge, i.Target())
	case isPlain && i.Len < jumpSize:
		w.Branch(when, w.TargetOf(edge, i.Target()))
	case isPlain: // it stays long, so that a loop keeps its shape
		w.BranchOfSize(when, w.TargetOf(edge, i.Target()), longBranchSize(when))
	default: // loop, jrcxz and xbegin have no opposite and no other size: they hop to a jump that is otherwise skipped
		w.Put(i.Bytes()[:x.ImmAt]...)
		w.Put([]byte{shortBranchSize, 0, 0, 0}[:i.Len-x.ImmAt]...)
		w.StandBefore(i.Address)
		encoder{}.PutBranch(&w.Buffer, relocate.Always, shortBranchSize, jumpSize)
		w.BranchOfSize(relocate.Always, w.TargetOf(edge, i.Target()), jumpSize)
	}
}

// MayTakeLong is true of a system call, a repeated string operation, and x87's transcendental functions.
func (w *writer) MayTakeLong(inst *cpu.Inst) bool {
	i := x86.Of(inst)
	switch {
	case i.Encoding != x86.Legacy:
		return false
	case i.Map == 1:
		return i.Opcode == 0x05
	}
	return i.Map == 0 && (i.Prefix != 0 && i.Opcode >= 0xa4 && i.Opcode <= 0xaf || i.Opcode == 0xd9 && !i.HasMem && i.Reg >= 6)
}
