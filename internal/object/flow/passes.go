package flow

// A pass is the way through a loop from its header to an edge back, or out.

import (
	"slices"

	"pat/internal/object/cpu"
)

// Before returns the blocks that a pass may have run by the end of one, that one included.
func (g *Graph) Before(loop, block int) []int {
	blocks, seen := []int{block}, map[int]bool{block: true}
	for i := 0; i < len(blocks); i++ {
		for _, edge := range g.Blocks[blocks[i]].Preds {
			if blocks[i] != g.Loops[loop].Header && g.InLoop(edge.From, loop) && !seen[edge.From] {
				blocks, seen[edge.From] = append(blocks, edge.From), true
			}
		}
	}
	return blocks
}

// After returns the blocks that a pass may yet run after one.
func (g *Graph) After(loop, block int) []int {
	blocks, seen := []int{block}, map[int]bool{block: true, g.Loops[loop].Header: true}
	for i := 0; i < len(blocks); i++ {
		for _, edge := range g.Blocks[blocks[i]].Succs {
			if g.InLoop(edge.To, loop) && !seen[edge.To] {
				blocks, seen[edge.To] = append(blocks, edge.To), true
			}
		}
	}
	return blocks[1:]
}

// EndsPass reports whether no more than copies follow a block in a pass.
func (g *Graph) EndsPass(loop, block int) bool {
	return !slices.ContainsFunc(g.After(loop, block), func(later int) bool { return !g.onlyCopies(later) })
}

// Stores reports whether an instruction writes to memory outside the frame.
func Stores(inst cpu.Inst) bool {
	d := inst.Details()
	return d.Stores && !inst.CPU().InFrame(d.Mem)
}

// Decider returns the instruction that sets the flags for the branch that ends a block, or else the branch.
func (g *Graph) Decider(block int) cpu.Inst {
	if testsRegister(g.last(block)) {
		return *g.last(block)
	}
	for _, inst := range slices.Backward(g.Code(block)) {
		if inst.Effects().FlagsWritten != 0 && !inst.IsCall() {
			return inst
		}
	}
	return *g.last(block)
}

// testsRegister reports whether an instruction is a branch that needs no flags.
func testsRegister(inst *cpu.Inst) bool {
	return inst.Flow == cpu.Branch && inst.Effects().FlagsRead == 0
}

// TestsData reports whether the branch that ends a block goes by what the block has loaded or been returned.
// No compiler knows how such a test will come out.
func (g *Graph) TestsData(block int) bool {
	decider := g.Decider(block)
	if loads(decider) {
		return true
	}
	wanted, wantsFlags := decider.Effects().Reads, decider.Effects().FlagsRead != 0
	for _, inst := range slices.Backward(g.Code(block)) {
		switch effects := inst.Effects(); {
		case inst.Address >= decider.Address:
		case inst.IsCall():
			return wanted.Has(inst.CPU().Result)
		case wantsFlags && effects.FlagsWritten != 0: // one branch may make several tests, each on condition of the last
			wanted, wantsFlags = wanted|effects.Reads, effects.FlagsRead != 0
		case effects.Writes&wanted != 0 && loads(inst):
			return true
		default:
			wanted &^= effects.Writes
		}
	}
	return false
}

// LoadsTested returns the loads of a block on which its branch depends, however remotely.
func (g *Graph) LoadsTested(block int) (found []cpu.Inst) {
	code := g.Code(block)
	wanted := g.last(block).Dataflow(0).Reads
	for _, inst := range slices.Backward(code[:len(code)-1]) {
		if inst.IsCall() {
			break
		}
		if op := inst.Dataflow(0); op.Writes&wanted != 0 {
			if wanted = wanted&^op.Writes | op.Reads; loads(inst) {
				found = append(found, inst)
			}
		}
	}
	return found
}

// loads reports whether an instruction uses memory outside the frame.
func loads(inst cpu.Inst) bool {
	d := inst.Details()
	return d.Touches && !inst.CPU().InFrame(d.Mem)
}
