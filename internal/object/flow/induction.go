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
	Scalable bool            // Step and the offsets are for each granule of the vector length
	Exits    []Reading       // one for each of Loop.Exits
	Ends     map[int]Reading // at the end of each block of the loop where there is one
}

// Reading says that a register holds what the induction register held at the header in this trip, plus Offset.
type Reading struct {
	Register cpu.Reg
	Offset   int64
}

// Induction returns a register that provably counts the trips of a loop.
func (g *Graph) Induction(index int) (best Induction, found bool) {
	loop := &g.Loops[index]
	if g.computed || !g.followsOnlyEdges(loop) {
		return best, false
	}
	f := g.follow(index)
	ends, back := f.ends, &f.back
	for r := range cpu.Reg(g.image.CPU.Registers) {
		width, step := back[r].width, back.step(r)
		isScalable := step.scaled != 0
		isBetter := int(width) > best.Width || int(width) == best.Width && best.Scalable && !isScalable
		if r == g.image.CPU.Stack || (step.fixed != 0) == isScalable || !isBetter {
			continue
		}
		if width == 4 && !slices.ContainsFunc(loop.Exits, func(e Edge) bool { return g.tests(e.From, ends[e.From], r) }) {
			continue // it might wrap around unnoticed
		}
		candidate := Induction{Register: r, Width: int(width), Step: step.least(), Scalable: isScalable, Ends: map[int]Reading{}}
		for block, state := range ends {
			if reading, ok := state.reading(r, width, isScalable); ok {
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

// Before takes a reading back over an instruction.
func (in *Induction) Before(inst *cpu.Inst, after Reading) (Reading, bool) {
	if !inst.Effects().Writes.Has(after.Register) {
		return after, true
	}
	o := inst.Operation().On(after.Register)
	gain, known := amountOf(o.From)
	if o.Op == cpu.Subtract {
		gain = gain.times(-1)
	}
	known = known && gain.isAll(in.Scalable) && (o.Op == cpu.Add || o.Op == cpu.Subtract)
	return Reading{after.Register, after.Offset - gain.least()}, known
}

// reading finds a register that follows from the origin, preferring the origin itself.
func (t *terms) reading(origin cpu.Reg, width uint8, isScalable bool) (Reading, bool) {
	for n := range cpu.Reg(len(t)) {
		if r := (origin + n) % cpu.Reg(len(t)); t[r].width >= width && t[r].origin == origin && t[r].offset.isAll(isScalable) {
			return Reading{r, t[r].offset.least()}, true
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
		if effects := inst.Effects(); effects.FlagsWritten != 0 || testsRegister(&inst) {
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
