package flow

import (
	"slices"

	"pat/internal/object/cpu"
)

// searchLength bounds how many instructions are searched for the pieces of one switch, other than its constants.
const searchLength = 200

// isFiller reports whether a block is padding that never runs.
func (b *builder) isFiller(block int) bool {
	return len(b.Blocks[block].Preds) == 0 && !b.Blocks[block].Reachable && b.isPadding(block)
}

// before returns the only instruction that can run just before another, or None.
func (b *builder) before(i int) int {
	block := &b.Blocks[b.facts[i].block]
	if i > block.First {
		return i - 1
	}
	preds := slices.DeleteFunc(slices.Clone(block.Preds), func(e Edge) bool { return b.isFiller(e.From) })
	if len(preds) != 1 || has(b.Entries, block.Start) {
		return None
	}
	return b.Blocks[preds[0].From].Limit - 1
}

// origin finds the one instruction that gave a register the value it has at another, looking through copies.
func (b *builder) origin(at int, r cpu.Reg) (int, cpu.Operation) {
	for range searchLength {
		if at = b.before(at); at == None {
			break
		}
		if !b.Insts[at].Effects().Writes.Has(r) {
			continue
		}
		o := b.Insts[at].Operation().On(r)
		if o.Op != cpu.Move || o.Width != 8 || o.From.Kind != cpu.InRegister {
			return at, o
		}
		r = o.From.Reg
	}
	return None, cpu.Operation{}
}

// place is where a value is kept just before an instruction: a register, or a slot of the frame.
type place struct {
	at      int
	operand cpu.Operand
}

// constant returns the address that a register holds at an instruction, on every path to it.
func (b *builder) constant(at int, r cpu.Reg) (Addr, bool) {
	if r == cpu.NoReg {
		return 0, true
	}
	return b.ask(at, r, 0)
}

func (b *builder) ask(at int, r cpu.Reg, sums int) (Addr, bool) {
	start := place{at, cpu.Operand{Kind: cpu.InRegister, Reg: r, Width: 8}}
	if value, ok := b.reachingConstant(start, manner{false, sums}); ok {
		return value, true
	}
	return b.reachingConstant(start, manner{true, sums})
}

// A question asks which constant reaches a place.
type question struct {
	place
	manner
}

type manner struct {
	doubtCalls bool // leave out the paths from a call straight into a join, since they are false if the call never returns
	sums       int  // how many additions the value has yet to go through
}

// An address may be a page, plus the rest of that of a group of tables, plus the place of one among them.
const mostSums = 2

type answer struct {
	value Addr
	ok    bool
}

// reachingConstant searches backwards from a place. It remembers what it learns of the places on the way,
// since an interpreter has hundreds of jumps whose searches would each cover the whole function.
func (b *builder) reachingConstant(start place, how manner) (value Addr, ok bool) {
	type visit struct {
		place
		from int // the visit that led here
	}
	visits, seen := []visit{{start, None}}, map[place]bool{}
	fail := func(n int) (Addr, bool) {
		for ; n != None; n = visits[n].from {
			b.answers[question{visits[n].place, how}] = answer{}
		}
		return 0, false
	}
	for n := 0; n < len(visits); n++ {
		p := visits[n].place
		block := &b.Blocks[b.facts[p.at].block]
		if known, found := b.answers[question{p, how}]; found && !known.ok {
			return fail(n)
		} else if found {
			p.operand = cpu.Operand{Kind: cpu.Constant, Value: int64(known.value)}
		}
		for ; p.at > block.First && p.operand.Kind != cpu.Constant; p.at-- {
			if p.operand = b.source(p.at-1, p.operand, how); p.operand.Kind == 0 {
				return fail(n)
			}
		}
		if p.operand.Kind == cpu.Constant {
			if ok && value != Addr(p.operand.Value) {
				return fail(0)
			}
			value, ok = Addr(p.operand.Value), true
			continue
		}
		if has(b.Entries, block.Start) || len(seen) > 4*len(b.Blocks) {
			return fail(n)
		}
		for _, edge := range block.Preds {
			if how.doubtCalls && edge.Kind == Fall && len(block.Preds) > 1 && b.endsInCall(edge.From) {
				continue
			}
			next := place{b.Blocks[edge.From].Limit - 1, b.source(b.Blocks[edge.From].Limit-1, p.operand, how)}
			if next.operand.Kind == 0 {
				return fail(n)
			}
			if !seen[next] {
				seen[next], visits = true, append(visits, visit{next, n})
			}
		}
	}
	for _, v := range visits {
		if ok && b.Blocks[b.facts[v.at].block].Reachable { // elsewhere, no value at all may arrive
			b.answers[question{v.place, how}] = answer{value, true}
		}
	}
	return value, ok
}

func (b *builder) endsInCall(block int) bool {
	for i := b.Blocks[block].Limit - 1; i >= 0; i-- {
		if !b.Insts[i].IsPadding() {
			return b.Insts[i].IsCall()
		}
	}
	return false
}

// source returns where the value that is in some place after an instruction was before it. Its Kind is 0 if unknown.
func (b *builder) source(at int, place cpu.Operand, how manner) cpu.Operand {
	inst := &b.Insts[at]
	if inst.IsCall() && !place.Is(inst.CPU().Result) {
		return place // compilers know which registers a local function keeps, and would use no others
	}
	if place.Kind == cpu.InRegister && !inst.Effects().Writes.Has(place.Reg) {
		return place
	}
	o := inst.Operation()
	if place.Kind == cpu.InRegister {
		o = o.On(place.Reg)
	} else if o.IsPair && o.To.Mem != place.Mem {
		o = o.Other()
	}
	if place.Kind == cpu.InMemory && (o.Op == cpu.Compare || o.To.Kind != cpu.InMemory || o.To.Mem != place.Mem) {
		return place
	}
	switch spilled := o.From.Kind == cpu.InMemory && inst.CPU().InFrame(o.From.Mem); {
	case o.Op == cpu.LoadAddress && inst.Traits&cpu.PCRelative != 0:
		return cpu.Operand{Kind: cpu.Constant, Value: int64(inst.Operand)}
	case o.Op == cpu.Add && o.From.Kind == cpu.Constant && how.sums < mostSums:
		return b.sum(at, o.To.Reg, o.From.Value, how)
	case o.Op == cpu.LoadAddress && o.From.Mem.Index == cpu.NoReg && how.sums < mostSums:
		return b.sum(at, o.From.Mem.Base, int64(o.From.Mem.Disp), how)
	case o.Op != cpu.Move:
	case o.From.Kind == cpu.Constant && o.Width >= 4, o.Width == 8 && (o.From.Kind == cpu.InRegister || spilled):
		return o.From
	}
	return cpu.Operand{}
}

func (b *builder) sum(at int, r cpu.Reg, offset int64, how manner) cpu.Operand {
	if base, ok := b.ask(at, r, how.sums+1); ok {
		return cpu.Operand{Kind: cpu.Constant, Value: int64(base) + offset}
	}
	return cpu.Operand{}
}
