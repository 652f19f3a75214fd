package flow

// An optimised loop tests at the bottom, so its header runs once for each trip. An unoptimised one tests at the
// top, and runs its header once more. The shape of the graph alone cannot tell them apart, since an optimiser
// often leaves a few copies between the test and the jump back.

import (
	"slices"

	"pat/internal/object/cpu"
)

// findTest returns the block in which a loop decides whether to make a trip, before it does any work, or None.
func (g *Graph) findTest(index int) int {
	loop := &g.Loops[index]
	exits := map[int]bool{}
	for _, edge := range loop.Exits {
		exits[edge.From] = exits[edge.From] || edge.Kind != Exception
	}
	for _, back := range loop.Backs {
		latch := back.From
		if preds := g.Blocks[latch].Preds; len(preds) == 1 && g.onlyCopies(latch) {
			latch = preds[0].From
		}
		if exits[latch] || exits[back.From] {
			return None
		}
	}
	for block := loop.Header; g.InLoop(block, index) && g.Blocks[block].Loop == index; block++ {
		if exits[block] && onlyTests(g.Insts[g.Blocks[loop.Header].First:g.Blocks[block].Limit]) {
			return block
		}
		if !g.last(block).IsCall() || block+1 == len(g.Blocks) {
			break
		}
	}
	return None
}

// onlyCopies reports whether a block does no more than move values among registers and the frame.
func (g *Graph) onlyCopies(block int) bool {
	return !slices.ContainsFunc(g.Code(block), func(inst cpu.Inst) bool {
		op, d := inst.Operation().Op, inst.Details()
		copies := op == cpu.Move || op == cpu.SignExtend || op == cpu.ZeroExtend || d.MovesVector
		return !inst.IsPadding() && inst.Flow != cpu.Jump && (!copies || d.Touches && !inst.CPU().InFrame(d.Mem))
	})
}

// onlyTests reports whether code stores nothing outside the frame, and calls only to get something to test.
func onlyTests(code []cpu.Inst) bool {
	calls, testsResult := false, false
	for _, inst := range code {
		effects := inst.Effects()
		if Stores(inst) {
			return false
		}
		if inst.IsCall() {
			calls, testsResult = true, false
		} else if effects.FlagsWritten != 0 || testsRegister(&inst) {
			testsResult = effects.Reads.Has(inst.CPU().Result) || inst.Details().Work == cpu.Scalar
		}
	}
	return !calls || testsResult
}
