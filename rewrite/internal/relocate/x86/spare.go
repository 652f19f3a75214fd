package x86

import (
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/x86"
)

// How many instructions are examined to learn that a register or the flags need no saving.
const lookAhead = 48

// needsFlags reports whether the flags may matter before an instruction. It is stricter than the ABI:
// flags that reach a return are kept, since a caller in assembly may count on a function that leaves them alone.
func (w *writer) needsFlags(inst int) bool {
	flags := cpu.AllFlags
	for n := 0; n < lookAhead && inst != flow.None; n++ {
		i := &w.Graph.Insts[inst]
		effects := i.Effects()
		if effects.FlagsRead&flags != 0 {
			return true
		}
		if flags &^= effects.FlagsKilled; flags == 0 {
			return false
		}
		switch i.Flow {
		case cpu.Next:
			inst = w.following(inst)
		case cpu.Jump:
			inst = w.Graph.InstAt(i.Target())
		default:
			return true
		}
	}
	return true
}

func (w *writer) following(inst int) int {
	if insts := w.Graph.Insts; inst+1 < len(insts) && insts[inst+1].Address == insts[inst].End() {
		return inst + 1
	}
	return flow.None
}

// spareRegister returns one that the code from an instruction on overwrites before it reads it, or NoReg.
// Unwinders need the registers that a callee saves, so these never qualify.
func (w *writer) spareRegister(inst int) x86.Reg {
	read := x86.CalleeSaved
	for n := 0; n < lookAhead && inst != flow.None && w.Graph.Insts[inst].Flow == cpu.Next; n++ {
		i := &w.Graph.Insts[inst]
		if r := overwritten(x86.Of(i)); r != x86.NoReg && !read.Has(r) {
			return r
		}
		read |= i.Effects().Reads
		inst = w.following(inst)
	}
	return x86.NoReg
}

// overwritten returns the register that an instruction sets wholly, without regard to its old value.
func overwritten(i *x86.Inst) x86.Reg {
	const xor = 0x31
	if i.Encoding == x86.Legacy && i.Map == 0 && i.Opcode == xor && i.Reg == i.RM && i.Size >= 4 {
		return i.Reg
	}
	switch o := i.Operation(); o.Op {
	case cpu.Move, cpu.ZeroExtend, cpu.SignExtend, cpu.LoadAddress:
		r := o.To.Reg
		addresses := o.From.Kind == cpu.InMemory && (o.From.Mem.Base == r || o.From.Mem.Index == r)
		copies := (o.From.Kind == cpu.InRegister || o.From.Kind == cpu.HighByte) && o.From.Reg == r
		if o.To.Kind == cpu.InRegister && o.Width >= 4 && !addresses && !copies {
			return r
		}
	}
	return x86.NoReg
}
