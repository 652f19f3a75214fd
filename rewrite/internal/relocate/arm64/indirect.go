package arm64

// Compilers dispatch a switch so, with entries too narrow for a copy that has probes:
//
//	ldrb entry, [table, index]
//	adr  base, label
//	add  target, base, entry, lsl 2
//	br   target
//
// The table therefore stays, and the base is pointed at a ladder: a likeness of the old code that holds only a jump
// where each case was.

import (
	"slices"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/rewrite/internal/relocate"
)

const longestLadder = 256 << 10

// SwitchPivot makes sure that nothing but the jump sees the base or the target.
func (w *writer) SwitchPivot(s *flow.Switch) int {
	g := w.Graph
	jump := &g.Insts[s.Jump]
	if !s.Bounded || !w.CanTranslate(jump) || !w.fitsLadder(s) {
		return flow.None
	}
	target := sourceOf(jump)
	sum := w.soleSource(s.Jump, target)
	if sum == flow.None || !isSum(&g.Insts[sum]) {
		return flow.None
	}
	base := sourceOf(&g.Insts[sum])
	pivot := w.soleSource(sum, base)
	isRead := func(i cpu.Inst) bool { return base != target && i.Effects().Reads.Has(base) }
	if pivot == flow.None || !isADR(&g.Insts[pivot]) || g.Insts[pivot].Operand != s.Base ||
		slices.ContainsFunc(g.Insts[sum+1:s.Jump], isRead) || w.mayRead(base, s.Targets...) || w.mayRead(target, s.Targets...) {
		return flow.None
	}
	return pivot
}

// isSum reports whether an instruction adds two different registers, the second perhaps extended or shifted.
func isSum(i *cpu.Inst) bool {
	return wordOf(i)>>24 == 0x8b && cpu.Reg(wordOf(i)>>16&31) != sourceOf(i)
}

// soleSource returns the instruction of the same block that sets a register for another, if none between them uses it.
func (w *writer) soleSource(user int, r cpu.Reg) int {
	g := w.Graph
	for inst := user - 1; inst >= g.Blocks[g.BlockAt(g.Insts[user].Address)].First; inst-- {
		if effects := g.Insts[inst].Effects(); effects.Writes.Has(r) {
			return inst
		} else if effects.Reads.Has(r) {
			break
		}
	}
	return flow.None
}

func (w *writer) isLanding(address flow.Addr) bool {
	inst := w.Graph.InstAt(address)
	return inst != flow.None && w.Graph.Insts[inst].IsLanding()
}

// fitsLadder leaves room for a landing pad ahead of each jump that needs one.
func (w *writer) fitsLadder(s *flow.Switch) bool {
	targets := slices.Compact(slices.Sorted(slices.Values(s.Targets)))
	for k := 1; k < len(targets); k++ {
		if targets[k]-targets[k-1] < 8 && w.isLanding(targets[k-1]) {
			return false
		}
	}
	return len(targets) > 0 && targets[len(targets)-1]-targets[0] <= longestLadder
}

func (w *writer) CopyPivot(pivot *cpu.Inst, s *flow.Switch) {
	low, high, cases := slices.Min(s.Targets), slices.Max(s.Targets), map[flow.Addr]relocate.Label{}
	for _, target := range s.Targets {
		if cases[target] == 0 {
			cases[target] = w.CaseOf(s, target)
		}
	}
	ladder := w.Later(func() {
		w.StandBefore(w.Graph.Insts[s.Jump].Address)
		for address := low; address <= high; address += 4 {
			to := cases[address]
			if to == 0 {
				w.word(undefined)
				continue
			}
			if w.isLanding(address) {
				w.MarkLanding()
				address += 4
			}
			w.Branch(relocate.Always, to)
		}
	})
	w.expandAddress(pivot, relocate.CodeAt(ladder).Plus(int64(s.Base-low)))
}

func (w *writer) MarkSwitch(*cpu.Inst) {}

// CanTranslate is false of a jump to a signed address.
func (w *writer) CanTranslate(jump *cpu.Inst) bool { return wordOf(jump)&^(31<<5) == jumpThrough }

func (w *writer) Translate(jump *cpu.Inst, ranges []relocate.LandingRange) {
	counted, miss := w.NewLabel(), w.NewLabel()
	w.save()
	if w.IsTraced() {
		w.loadSlot(w.Lookups, counted, ballast{30, 2, false})
		w.countIn(0, -1)
	}
	w.Define(counted)
	w.programValue(second, sourceOf(jump), 0)
	for _, r := range ranges {
		next := w.NewLabel()
		w.loadAddress(first, relocate.OldAddress(r.First))
		w.subtract(first, second, first)
		w.loadConstant(third, int64(r.Last-r.First))
		w.subtract(third, third, first)
		w.or(third, third, first)
		w.Branch(ifNegative(third), next)
		w.loadAddress(third, relocate.TableAt(r.Table))
		w.loadSigned32(first, third, first)
		w.Branch(ifZero(first), miss)
		w.add(first, first, third)
		w.through(jumpThrough, first)
		w.Define(next)
	}
	w.Define(miss)
	w.restore()
}

func (w *writer) Land() {
	w.Moved(savedSize)
	w.MarkLanding()
	w.restore()
}
