package x86

import (
	"slices"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/x86"
	"pat/rewrite/internal/relocate"
)

type cloneKey struct {
	table, base flow.Addr
	size        int
	from        int // the jump, where loops make that matter
}

func (w *writer) SwitchPivot(s *flow.Switch) int {
	if load := x86.Of(&w.Graph.Insts[s.Load]); load.Encoding != x86.Legacy || load.RIPAt != 0 || load.ImmAt != 0 {
		return flow.None
	}
	return s.Load
}

// CopyPivot makes the load of an entry read a clone of the table, by adding the distance to its displacement.
// The registers keep their values, so it does not matter how they were computed or who else uses them.
func (w *writer) CopyPivot(pivot *cpu.Inst, s *flow.Switch) {
	load := x86.Of(pivot)
	clone := relocate.TableAt(w.cloneTable(s)).Plus(int64(load.Mem.Disp) - int64(s.Table))
	from := memoryOf(load.Mem)
	from.late = &clone
	w.Put(pivot.Code[:load.ModRMAt]...)
	w.modRM(load.Reg, from)
}

func (w *writer) cloneTable(s *flow.Switch) int32 {
	key := cloneKey{s.Table, s.Base, len(s.Targets), flow.None}
	if w.Loops != nil {
		key.from = s.Jump
	}
	if start, known := w.clones[key]; known {
		return start
	}
	kind := relocate.Absolute32
	if s.EntrySize == 8 {
		kind = relocate.Absolute64
	}
	w.Tables.Align(8)
	w.clones[key] = int32(len(w.Tables.Bytes))
	targets := map[flow.Addr]relocate.Label{}
	for _, target := range s.Targets {
		if targets[target] == 0 {
			targets[target] = w.CaseOf(s, target)
		}
		w.Tables.Field(kind, relocate.CodeAt(targets[target]).Plus(-int64(s.Base)))
	}
	return w.clones[key]
}

// MarkSwitch stops tracking. Under -mcet-switch each case starts with an endbr64, which a probe may now precede.
func (w *writer) MarkSwitch(jump *cpu.Inst) {
	g := w.Graph
	isMarked := func(edge flow.Edge) bool { return g.Code(edge.To)[0].IsLanding() }
	if !slices.Contains(jump.Code[:x86.Of(jump).OpcodeAt], noTracking) &&
		slices.ContainsFunc(g.Blocks[g.BlockAt(jump.Address)].Succs, isMarked) {
		w.Put(noTracking)
	}
}

func (w *writer) CanTranslate(jump *cpu.Inst) bool { return !x86.Of(jump).Mem.Unusual }

func (w *writer) Land() {
	w.Moved(redZone + 3*8)
	w.restoreScratch(true)
}

func (w *writer) Translate(i *cpu.Inst, ranges []relocate.LandingRange) {
	counted, miss := w.NewLabel(), w.NewLabel()
	w.withScratch(true, func() {
		if w.IsTraced() {
			w.loadSlots(x86.RAX, counted, ballast{30, 4})
			w.decrement(slot(x86.RAX, w.Lookups, 0))
		}
		w.Define(counted)
		w.programValue(x86.RAX, 0)
		w.load(x86.RCX, w.jumpOperand(x86.Of(i)))
		for _, r := range ranges {
			next := w.NewLabel()
			w.loadAddress(x86.RAX, atLate(x86.RIP, relocate.OldAddress(r.First)))
			w.negate(8, x86.RAX)
			w.add(register(x86.RAX), x86.RCX)
			w.compareNumber(register(x86.RAX), int32(r.Last-r.First))
			w.Branch(ifAbove, next)
			w.loadAddress(x86.RCX, atLate(x86.RIP, relocate.TableAt(r.Table)))
			w.loadSigned32(x86.RAX, indexed(x86.RCX, x86.RAX, 4, 0))
			w.test(x86.RAX)
			w.Branch(ifZero, miss)
			w.add(register(x86.RAX), x86.RCX)
			w.Put(noTracking)
			w.jumpThrough(register(x86.RAX))
			w.Define(next)
		}
		w.Define(miss)
	})
}

func (w *writer) jumpOperand(i *x86.Inst) operand {
	switch {
	case !i.HasMem:
		return register(i.RM)
	case i.RIPAt != 0:
		return atLate(x86.RIP, relocate.OldAddress(i.RIPTarget()))
	case i.Mem.Base == x86.RSP:
		return indexed(x86.RSP, i.Mem.Index, i.Mem.Scale, i.Mem.Disp+w.Depth)
	}
	return memoryOf(i.Mem)
}
