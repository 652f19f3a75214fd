package flow

// A register that gains the same amount on every trip counts the trips for free: read it on the way in and on the
// way out. To prove that, we follow each register through the loop as "what some register held at the header, plus
// a constant". That sees through the copies that compilers make, such as "lea rdx, [rax+1] ... mov rax, rdx".

import (
	"slices"

	"pat/internal/object/cpu"
)

// Induction is a register that counts the trips of a loop. With entry read from Register on an entry edge, and
// exit read as the exit edge's Reading says, the header has run (exit - Offset - entry)/Step + 1 times.
// The subtraction wraps at Width.
type Induction struct {
	Register cpu.Reg
	Width    int // 4 or 8 bytes
	Step     int64
	Exits    []Reading       // one for each of Loop.Exits
	Ends     map[int]Reading // at the end of each block of the loop where there is one
}

// Reading says that a register holds what the induction register held at the header in this trip, plus Offset.
type Reading struct {
	Register cpu.Reg
	Offset   int64
}

// term is the value of a register: what origin held at the header, plus offset, in its low width bytes.
type term struct {
	offset int64
	origin cpu.Reg
	width  uint8 // 0 when the value is unknown
}

type terms [cpu.PC]term

func (t term) plus(amount int64, width uint8) term {
	if t.width == 0 || width < 4 {
		return term{}
	}
	return term{t.offset + amount, t.origin, min(t.width, width)}
}

func (t *terms) run(inst *cpu.Inst) {
	writes := inst.Effects().Writes
	if writes == 0 {
		return
	}
	o, result := inst.Operation(), term{}
	switch m := o.From.Mem; {
	case o.To.Kind != cpu.InRegister:
	case (o.Op == cpu.Move || o.Op == cpu.SignExtend) && o.From.Kind == cpu.InRegister:
		result = t[o.From.Reg].plus(0, o.From.Width)
	case o.Op == cpu.Add && o.From.Kind == cpu.Constant:
		result = t[o.To.Reg].plus(o.From.Value, o.Width)
	case o.Op == cpu.Subtract && o.From.Kind == cpu.Constant:
		result = t[o.To.Reg].plus(-o.From.Value, o.Width)
	case o.Op == cpu.LoadAddress && m.Base < cpu.PC && m.Index == cpu.NoReg && !m.Unusual:
		result = t[m.Base].plus(int64(m.Disp), o.Width)
	}
	for r := range t {
		if writes.Has(cpu.Reg(r)) {
			t[r] = result
		}
	}
}

// meet keeps what two paths agree on, and reports whether that changed anything.
func (t *terms) meet(other *terms) (changed bool) {
	for r, was := range t {
		if t[r] = was.plus(0, other[r].width); was.origin != other[r].origin || was.offset != other[r].offset {
			t[r] = term{}
		}
		changed = changed || t[r] != was
	}
	return changed
}

// follow returns the registers at the start and end of each block of a loop, and as they come back to its header.
func (g *Graph) follow(index int) (starts, ends map[int]*terms, back terms) {
	loop := &g.Loops[index]
	starts, ends = map[int]*terms{loop.Header: {}}, map[int]*terms{}
	for r := range starts[loop.Header] {
		starts[loop.Header][r] = term{origin: cpu.Reg(r), width: 8}
	}
	for queue := []int{loop.Header}; len(queue) > 0; queue = queue[1:] {
		state, code := *starts[queue[0]], g.Code(queue[0])
		for i := range code {
			state.run(&code[i])
		}
		if known := ends[queue[0]]; known != nil && *known == state {
			continue
		}
		ends[queue[0]] = &state
		for _, edge := range g.Blocks[queue[0]].Succs {
			if edge.To == loop.Header || !g.InLoop(edge.To, index) {
				continue
			}
			if starts[edge.To] == nil {
				starts[edge.To], queue = new(state), append(queue, edge.To)
			} else if starts[edge.To].meet(&state) {
				queue = append(queue, edge.To)
			}
		}
	}
	back = *ends[loop.Backs[0].From]
	for _, edge := range loop.Backs[1:] {
		back.meet(ends[edge.From])
	}
	return starts, ends, back
}

// step is what a register gains in every trip, or 0.
func (t *terms) step(r cpu.Reg) int64 {
	if r >= cpu.PC || t[r].width == 0 || t[r].origin != r {
		return 0
	}
	return t[r].offset
}

// Induction returns a register that provably counts the trips of a loop.
func (g *Graph) Induction(index int) (best Induction, found bool) {
	loop := &g.Loops[index]
	if g.computed || !g.followsOnlyEdges(loop) {
		return best, false
	}
	_, ends, back := g.follow(index)
	for r := range cpu.Reg(g.image.CPU.Registers) {
		width := back[r].width
		if r == g.image.CPU.Stack || back.step(r) == 0 || int(width) <= best.Width {
			continue
		}
		if width == 4 && !slices.ContainsFunc(loop.Exits, func(e Edge) bool { return g.tests(e.From, ends[e.From], r) }) {
			continue // it might wrap around unnoticed
		}
		candidate := Induction{Register: r, Width: int(width), Step: back.step(r), Ends: map[int]Reading{}}
		for block, state := range ends {
			if reading, ok := state.reading(r, width); ok {
				candidate.Ends[block] = reading
			}
		}
		for _, exit := range loop.Exits {
			if reading, ok := candidate.Ends[exit.From]; ok {
				candidate.Exits = append(candidate.Exits, reading)
			}
		}
		if len(candidate.Exits) == len(loop.Exits) {
			best, found = candidate, true
		}
	}
	return best, found
}

// reading finds a register that follows from the origin, preferring the origin itself.
func (t *terms) reading(origin cpu.Reg, width uint8) (Reading, bool) {
	for n := range cpu.Reg(len(t)) {
		if r := (origin + n) % cpu.Reg(len(t)); t[r].width >= width && t[r].origin == origin {
			return Reading{r, t[r].offset}, true
		}
	}
	return Reading{}, false
}

// tests reports whether the branch that ends a block depends on a register that follows from the origin.
func (g *Graph) tests(block int, state *terms, origin cpu.Reg) bool {
	if g.last(block).Flow != cpu.Branch {
		return false
	}
	for _, inst := range slices.Backward(g.Code(block)) {
		if effects := inst.Effects(); effects.FlagsWritten != 0 {
			for r, t := range state {
				if t.width != 0 && t.origin == origin && effects.Reads.Has(cpu.Reg(r)) && !inst.IsCall() {
					return true
				}
			}
			break
		}
	}
	return false
}

// followsOnlyEdges rules out the ways into and out of the middle of a loop: longjmp, and faults that throw.
func (g *Graph) followsOnlyEdges(loop *Loop) bool {
	for _, block := range loop.Blocks {
		code := g.Code(block)
		if slices.ContainsFunc(code, func(inst cpu.Inst) bool { return inst.IsCall() && ReturnsTwice(g.Callee(&inst)) }) {
			return false
		}
		if !g.last(block).IsCall() && slices.ContainsFunc(g.Blocks[block].Succs, func(e Edge) bool { return e.Kind == Exception }) {
			return false
		}
	}
	return true
}
