package flow

import (
	"slices"

	"pat/internal/object/x86"
)

// guard says that a place holds fewer than count values.
type guard struct {
	place x86.Operand
	count int
}

// indexSearch follows an index backwards to the checks on it. The compiler may have checked a copy of it,
// so the checks are followed too, until one of them is about the same place.
type indexSearch struct {
	index  x86.Operand
	guards []guard
	extra  int // what the last branch adds to the constant that it compares with, or None
}

// bound returns how many values an index can have at an instruction, or 0. That is exact when comparisons gave it:
// a mask may allow for more values than the table has entries.
func (b *builder) bound(at int, index x86.Reg) (count int, exact bool) {
	budget := searchLength
	return b.boundFrom(at, indexSearch{index: x86.Operand{Kind: x86.InRegister, Reg: index}, extra: None}, &budget)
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
		if condition, ok := b.last(edge.From).Condition(); ok {
			if edge.Kind == Fall {
				condition ^= 1
			}
			if n := slices.Index([]x86.Condition{x86.Below, x86.BelowOrEqual}, condition); n != None {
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
func (s *indexSearch) undo(inst *x86.Inst) (count int, exact, done bool) {
	o, effects := inst.Operation(), inst.Effects()
	small := o.From.Kind == x86.Constant && unsigned(o.From.Value, o.Width) < mostCases
	value := int(unsigned(o.From.Value, o.Width))
	copies := o.Op == x86.Move || o.Op == x86.ZeroExtend || o.Op == x86.SignExtend
	guards := s.guards[:0]
	for _, g := range s.guards {
		if !disturbs(inst, o, effects, g.place) {
			guards = append(guards, g)
		} else if copies && same(o.To, g.place) && o.Width >= g.place.Width {
			guards = append(guards, guard{o.From, g.count})
		}
	}
	if effects.FlagsWritten != 0 {
		if s.extra != None && o.Op == x86.Compare && small {
			guards = append(guards, guard{o.To, value + s.extra})
		}
		s.extra = None
	}
	s.guards = guards
	if disturbs(inst, o, effects, s.index) {
		switch {
		case same(o.To, s.index) && (o.Op == x86.And || o.Op == x86.Move && o.Width >= 4) && small:
			return value + 1, o.Op == x86.Move, true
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
func same(a, b x86.Operand) bool {
	return a.Kind == b.Kind && a.Kind != x86.Constant && a.Reg == b.Reg && a.Mem == b.Mem && a.Mem.Base != x86.RIP
}

// disturbs reports whether an instruction may change what is in a place.
func disturbs(inst *x86.Inst, o x86.Operation, effects x86.Effects, place x86.Operand) bool {
	if place.Kind != x86.InMemory {
		return effects.Writes.Has(place.Reg)
	}
	stores := inst.HasMem && !inst.IsPadding() && o.Op != x86.Compare && (o.Op == x86.Other || o.To.Kind == x86.InMemory)
	return stores || inst.IsCall() || effects.Writes.Has(place.Mem.Base) || effects.Writes.Has(place.Mem.Index)
}
