package flow

import "pat/internal/object/cpu"

// amount is a constant, plus another for each granule of a scalable vector.
type amount struct{ fixed, scaled int64 }

func (a amount) plus(b amount) amount { return amount{a.fixed + b.fixed, a.scaled + b.scaled} }

func (a amount) times(n int64) amount { return amount{a.fixed * n, a.scaled * n} }

// least is its value with the shortest vectors.
func (a amount) least() int64 { return a.fixed + a.scaled }

// isAll reports whether it has only the scaled part, or else only the fixed one.
func (a amount) isAll(scaled bool) bool { return scaled && a.fixed == 0 || !scaled && a.scaled == 0 }

func amountOf(o cpu.Operand) (amount, bool) {
	if o.Kind == cpu.Scalable {
		return amount{scaled: o.Value}, true
	}
	return amount{fixed: o.Value}, o.Kind == cpu.Constant
}

// term is the value of a register: what origin held at the header, plus offset, in its low width bytes.
type term struct {
	offset amount
	origin cpu.Reg // NoReg for a length of vectors alone
	width  uint8   // 0 when the value is unknown
}

type terms [cpu.PC]term

func (t term) plus(more amount, width uint8) term {
	if t.width == 0 || width < 4 {
		return term{}
	}
	return term{t.offset.plus(more), t.origin, min(t.width, width)}
}

// meet keeps what two paths agree on, and reports whether that changed anything.
func (t *terms) meet(other *terms) (changed bool) {
	for r, was := range t {
		if t[r] = was.plus(amount{}, other[r].width); was.origin != other[r].origin || was.offset != other[r].offset {
			t[r] = term{}
		}
		changed = changed || t[r] != was
	}
	return changed
}

// step is what a register gains in every trip, if anything.
func (t *terms) step(r cpu.Reg) amount {
	if r >= cpu.PC || t[r].width == 0 || t[r].origin != r {
		return amount{}
	}
	return t[r].offset
}

// A follower holds the registers at the start and end of each block of a loop, and as they come back to its header.
type follower struct {
	g            *Graph
	loop         *Loop
	writes       []cpu.RegSet
	starts, ends map[int]*terms
	back         terms
	steps        map[cpu.Reg]*amount // that registers hold throughout; nil where they hold none
}

func (g *Graph) follow(index int) *follower {
	loop := &g.Loops[index]
	f := &follower{g: g, loop: loop, writes: g.writes(),
		starts: map[int]*terms{loop.Header: {}}, ends: map[int]*terms{}, steps: map[cpu.Reg]*amount{}}
	for r := range g.image.CPU.Registers {
		f.starts[loop.Header][r] = term{origin: cpu.Reg(r), width: 8}
	}
	for queue := []int{loop.Header}; len(queue) > 0; queue = queue[1:] {
		state := *f.starts[queue[0]]
		for i := g.Blocks[queue[0]].First; i < g.Blocks[queue[0]].Limit; i++ {
			f.run(&state, i)
		}
		if known := f.ends[queue[0]]; known != nil && *known == state {
			continue
		}
		f.ends[queue[0]] = &state
		for _, edge := range g.Blocks[queue[0]].Succs {
			if edge.To == loop.Header || !g.InLoop(edge.To, index) {
				continue
			}
			if f.starts[edge.To] == nil {
				f.starts[edge.To], queue = new(state), append(queue, edge.To)
			} else if f.starts[edge.To].meet(&state) {
				queue = append(queue, edge.To)
			}
		}
	}
	f.back = *f.ends[loop.Backs[0].From]
	for _, edge := range loop.Backs[1:] {
		f.back.meet(f.ends[edge.From])
	}
	return f
}

// findWrites saves decoding an instruction again for each loop around it.
func (g *Graph) findWrites() []cpu.RegSet {
	writes := make([]cpu.RegSet, len(g.Insts))
	for _, block := range g.Blocks {
		for i := block.First; i < block.Limit && block.Loop != None; i++ {
			writes[i] = g.Insts[i].Effects().Writes
		}
	}
	return writes
}

func (f *follower) run(t *terms, inst int) {
	writes := f.writes[inst]
	if writes == 0 {
		return
	}
	o := f.g.Insts[inst].Operation()
	for r := range writes.All() { // where one instruction writes several, none is made from another
		t[r] = f.result(t, o.On(r))
	}
}

func (f *follower) result(t *terms, o cpu.Operation) term {
	switch m := o.From.Mem; {
	case (o.Op == cpu.Move || o.Op == cpu.SignExtend) && o.From.Kind == cpu.InRegister:
		return t[o.From.Reg].plus(amount{}, o.From.Width)
	case o.Op == cpu.Move && o.From.Kind == cpu.Scalable:
		return term{amount{scaled: o.From.Value}, cpu.NoReg, 8}
	case o.Op == cpu.Add || o.Op == cpu.Subtract:
		more, known := amountOf(o.From)
		if o.From.Kind == cpu.InRegister && t[o.To.Reg].width != 0 {
			more, known = f.amountIn(t[o.From.Reg], o.Width)
		}
		if o.Op == cpu.Subtract {
			more = more.times(-1)
		}
		if known {
			return t[o.To.Reg].plus(more, o.Width)
		}
	case o.Op != cpu.LoadAddress || m.Base >= cpu.PC || m.Unusual || t[m.Base].width == 0:
	case m.Index == cpu.NoReg:
		return t[m.Base].plus(amount{fixed: int64(m.Disp)}, o.Width)
	case m.IndexBytes == 0:
		if more, known := f.amountIn(t[m.Index], o.Width); known {
			return t[m.Base].plus(more.times(int64(m.Scale)).plus(amount{fixed: int64(m.Disp)}), o.Width)
		}
	}
	return term{}
}

// amountIn knows a step that is kept in a register, as it is where it is too large for an instruction, or scalable.
func (f *follower) amountIn(t term, width uint8) (amount, bool) {
	if t.width < width || t.origin == cpu.NoReg {
		return t.offset, t.width >= width
	}
	step, isAsked := f.steps[t.origin]
	if !isAsked {
		step = f.g.amountAt(f.g.Blocks[f.loop.Header].First, t.origin, 0)
		f.steps[t.origin] = step
	}
	if step == nil {
		return amount{}, false
	}
	return step.plus(t.offset), true
}

// amountAt returns what a register holds before an instruction, if that is one amount on every path, or nil.
func (g *Graph) amountAt(inst int, r cpu.Reg, depth int) (found *amount) {
	const mostCopies, farthest = 3, 2000
	type visit struct{ block, limit int }
	work, seen, budget := []visit{{g.BlockAt(g.Insts[inst].Address), inst}}, map[int]bool{}, farthest
	for ; len(work) > 0 && depth <= mostCopies; work = work[1:] {
		block, at := &g.Blocks[work[0].block], work[0].limit-1
		for ; at >= block.First && !g.Insts[at].Effects().Writes.Has(r); at-- {
			budget--
		}
		if at >= block.First {
			value := g.amountMade(at, r, depth)
			if value == nil || found != nil && *found != *value {
				return nil
			}
			found = value
			continue
		}
		if budget < 0 || has(g.Entries, block.Start) {
			return nil
		}
		for _, edge := range block.Preds {
			if g.Blocks[edge.From].Reachable && !seen[edge.From] {
				work, seen[edge.From] = append(work, visit{edge.From, g.Blocks[edge.From].Limit}), true
			}
		}
	}
	return found
}

func (g *Graph) amountMade(inst int, r cpu.Reg, depth int) *amount {
	o := g.Insts[inst].Operation().On(r)
	value, known := amountOf(o.From)
	if o.From.Kind == cpu.InRegister && (o.Op == cpu.Move || o.Op == cpu.Negate) {
		if from := g.amountAt(inst, o.From.Reg, depth+1); from != nil {
			value, known = *from, true
		}
	}
	switch isModest := value.fixed >= 0 && value.scaled >= 0 && value.fixed < 1<<31; {
	case !known || o.Width < 4:
	case o.Op == cpu.Negate && o.Width == 8:
		return new(value.times(-1))
	case o.Op == cpu.Move && (o.Width == 8 || isModest):
		return &value
	}
	return nil
}
