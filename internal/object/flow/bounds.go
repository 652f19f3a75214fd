package flow

import (
	"slices"

	"pat/internal/object/cpu"
)

// guard says that a place holds fewer than count values.
type guard struct {
	place cpu.Operand
	count int
}

// indexSearch follows an index backwards to the checks on it. The compiler may have checked a copy of it,
// so the checks are followed too, until one of them is about the same place.
type indexSearch struct {
	index  cpu.Operand
	guards []guard
	extra  int // what the last branch adds to the constant that it compares with, or None
}

// bound returns how many values an index can have at an instruction, or 0. That is exact when comparisons gave it:
// a mask may allow for more values than the table has entries.
func (b *builder) bound(at int, index cpu.Reg) (count int, exact bool) {
	budget := searchLength
	return b.boundFrom(at, indexSearch{index: cpu.Operand{Kind: cpu.InRegister, Reg: index}, extra: None}, &budget)
}

func (b *builder) boundFrom(at int, s indexSearch, budget *int) (count int, exact bool) {
	block := &b.Blocks[b.facts[at].block]
	for ; at > block.First; at-- {
		if count, exact, done := s.undo(&b.Insts[at-1]); done {
			return count, exact
		}
	}
	exact = !has(b.Entries, block.Start)
	if *budget -= 5; *budget < 0 || !exact {
		return 0, false
	}
	for _, edge := range block.Preds {
		if b.isFiller(edge.From) {
			continue
		}
		path := s
		path.guards = slices.Clone(s.guards)
		if last := b.last(edge.From); last.Flow == cpu.Branch {
			condition := last.Details().Condition
			if edge.Kind == Fall {
				condition ^= 1
			}
			if n := slices.Index([]cpu.Condition{cpu.Below, cpu.BelowOrEqual}, condition); n != None {
				path.extra = n
			}
		}
		n, sure, done := path.undo(b.last(edge.From))
		if !done {
			n, sure = b.boundFrom(b.Blocks[edge.From].Limit-1, path, budget)
		}
		if n == 0 {
			return 0, false
		}
		count, exact = max(count, n), exact && sure
	}
	return count, exact && count > 0
}

// undo takes the search back over one instruction.
func (s *indexSearch) undo(inst *cpu.Inst) (count int, exact, done bool) {
	o, effects := inst.Operation(), inst.Effects()
	small := o.From.Kind == cpu.Constant && unsigned(o.From.Value, o.Width) < mostCases
	value := int(unsigned(o.From.Value, o.Width))
	copies := o.Op == cpu.Move || o.Op == cpu.ZeroExtend || o.Op == cpu.SignExtend
	guards := s.guards[:0]
	for _, g := range s.guards {
		if !disturbs(inst, o, effects, g.place) {
			guards = append(guards, g)
		} else if copies && same(o.To, g.place) && o.Width >= g.place.Width {
			guards = append(guards, guard{o.From, g.count})
		}
	}
	if effects.FlagsWritten != 0 {
		if s.extra != None && (o.Op == cpu.Compare || o.Op == cpu.Subtract) && small {
			guards = append(guards, guard{o.To, value + s.extra})
		}
		s.extra = None
	}
	s.guards = guards
	if disturbs(inst, o, effects, s.index) {
		switch {
		case same(o.To, s.index) && (o.Op == cpu.And || o.Op == cpu.Move && o.Width >= 4) && small:
			return value + 1, o.Op == cpu.Move, true
		case !same(o.To, s.index) || !copies:
			return 0, false, true
		}
		s.index = o.From
	}
	for _, g := range guards {
		if same(g.place, s.index) {
			return g.count, true, true
		}
	}
	return 0, false, false
}

func unsigned(value int64, width uint8) uint64 {
	return uint64(value) << (64 - 8*width) >> (64 - 8*width)
}

// same reports whether two operands are one place, whatever their widths.
func same(a, b cpu.Operand) bool {
	return a.Kind == b.Kind && a.Kind != cpu.Constant && a.Reg == b.Reg && a.Mem == b.Mem && a.Mem.Base != cpu.PC
}

// disturbs reports whether an instruction may change what is in a place.
func disturbs(inst *cpu.Inst, o cpu.Operation, effects cpu.Effects, place cpu.Operand) bool {
	if place.Kind != cpu.InMemory {
		return effects.Writes.Has(place.Reg)
	}
	stores := inst.Details().Touches && o.Op != cpu.Compare && (o.Op == cpu.Other || o.To.Kind == cpu.InMemory)
	return stores || inst.IsCall() || effects.Writes.Has(place.Mem.Base) || effects.Writes.Has(place.Mem.Index)
}
