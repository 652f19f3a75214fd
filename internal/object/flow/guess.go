package flow

// What is still unreached once the known edges are in place must be explained by a call that does return after all,
// or by an indirect jump.

import (
	"slices"

	"pat/internal/object/cpu"
)

// resumeAfterCalls restores the edge from a call that never returns to code that nothing else reaches.
// The compiler did not know, and it is the compiler's view that explains the code.
func (b *builder) resumeAfterCalls() {
	for block := range len(b.Blocks) - 1 {
		this, next := &b.Blocks[block], &b.Blocks[block+1]
		afterCall := this.Ending == Stops && b.last(block).IsCall() && next.Start == this.End
		if afterCall && b.isOrphan(block+1) && !has(b.Labels, next.Start) {
			this.Ending = Continues
			b.connect(block, block+1, Fall)
			if this.Reachable {
				b.reach(block + 1)
			}
		}
	}
}

// isOrphan reports whether a block holds real code, and nothing but padding leads to it.
func (b *builder) isOrphan(block int) bool {
	if b.Blocks[block].Reachable || b.isSpacer(block) || b.Insts[b.Blocks[block].First].Flow == cpu.Trap {
		return false
	}
	return !slices.ContainsFunc(b.Blocks[block].Preds, func(e Edge) bool { return e.Kind != Fall || !b.isSpacer(e.From) })
}

func (b *builder) isSpacer(block int) bool {
	return !slices.ContainsFunc(b.Code(block), func(inst cpu.Inst) bool { return !inst.IsPadding() && !inst.Details().IsBarrier })
}

// guessComputedJumps tells tail calls from the indirect jumps that are left, and gives the others likely targets.
func (b *builder) guessComputedJumps() {
	const mostEdges = 1 << 16
	var jumps, targets []int
	for block := range b.Blocks {
		if b.Blocks[block].Ending == Computed {
			jumps = append(jumps, block)
		}
	}
	if len(jumps) == 0 {
		return
	}
	for block, this := range b.Blocks {
		if has(b.Labels, this.Start) || b.isOrphan(block) && !has(b.LandingPads, this.Start) {
			targets = append(targets, block)
		}
	}
	jumps = slices.DeleteFunc(jumps, func(block int) bool {
		if b.isTailCall(block, len(targets) > 0) {
			b.Blocks[block].Ending = TailCall
		}
		return b.Blocks[block].Ending == TailCall
	})
	for n, from := range jumps {
		if n > 0 && len(jumps)*len(targets) > mostEdges {
			b.connect(from, jumps[0], Guessed) // the first stands for them all
			continue
		}
		for _, to := range targets {
			b.connect(from, to, Guessed)
		}
	}
	if b.computed = slices.ContainsFunc(jumps, func(block int) bool { return b.Blocks[block].Reachable }); b.computed {
		for _, block := range targets {
			b.reach(block)
		}
	}
}

// isTailCall reports whether a block's indirect jump leaves the function. It does once the frame is gone;
// but a function may have had no frame, and then the only sign is that nothing in it is waiting for a jump.
func (b *builder) isTailCall(block int, unexplained bool) bool {
	jump := b.last(block)
	if name, target := b.image.callee(jump); name != "" || target != 0 && b.PartAt(target) == nil {
		return true
	}
	fde := b.PartAt(jump.Address).FDE
	if fde == nil {
		return !unexplained
	}
	epilogue := slices.ContainsFunc(b.Code(block), func(inst cpu.Inst) bool { return inst.Details().ReleasesStack })
	takesLink := func(inst cpu.Inst) bool { return !inst.IsCall() && inst.Operation().On(inst.CPU().Link).Op == cpu.Move }
	if epilogue && b.image.CPU.Link != cpu.NoReg && slices.ContainsFunc(b.Code(block), takesLink) {
		return true // whatever the rules say: clang wrote none for AArch64's epilogues until version 15
	}
	row, err := fde.RowAt(jump.Address)
	return err == nil && b.image.CPU.AtEntry(row.CFA) && (epilogue || !unexplained)
}
