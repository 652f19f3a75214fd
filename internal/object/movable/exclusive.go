package movable

// On AArch64 an exclusive store fails if memory was touched since its load, and the code then tries again. With a probe
// between the two it could try for ever.

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"pat/internal/object/arm64"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
)

// findExclusives notes the instructions that no probe may go before. It fails where that cannot be known, or kept to.
func (c *Group) findExclusives() error {
	g := c.graph
	var loads, stores []int
	for inst := 0; c.image.File.Machine == elf.EM_AARCH64 && inst < len(g.Insts); inst++ {
		if i := &g.Insts[inst]; !i.IsData() && arm64.Of(i).IsExclusiveLoad() {
			loads = append(loads, inst)
		} else if !i.IsData() && arm64.Of(i).IsExclusiveStore() {
			stores = append(stores, inst)
		}
	}
	if c.HasExclusives = loads != nil || stores != nil; !c.HasExclusives {
		return nil
	}
	afterLoad, beforeStore := c.spread(loads, stores, c.successors), c.spread(stores, loads, c.predecessors)
	if stores == nil || slices.ContainsFunc(stores, func(store int) bool { return !afterLoad[store] }) {
		return errors.New("it has only one half of an atomic sequence, and a probe would come between the two")
	}
	c.exclusive = map[int]bool{}
	for inst := range afterLoad {
		c.exclusive[inst] = slices.Contains(stores, inst) || beforeStore[inst] && !slices.Contains(loads, inst)
	}
	for inst := range g.Insts {
		i := &g.Insts[inst]
		if c.exclusive[inst] && (i.Flow == cpu.IndirectJump || arm64.Of(i).Form() == arm64.Literal || slices.Contains(g.Entries, i.Address)) {
			return fmt.Errorf("its instruction at %v cannot be copied within an atomic sequence", i.Address)
		}
	}
	return nil
}

// spread returns the instructions that follow from some, up to and including others.
func (c *Group) spread(from, until []int, step func(inst int) []int) map[int]bool {
	seen := map[int]bool{}
	for work := slices.Clone(from); len(work) > 0; work = work[1:] {
		for _, next := range step(work[0]) {
			if !seen[next] && !slices.Contains(until, next) {
				work = append(work, next)
			}
			seen[next] = true
		}
	}
	return seen
}

func (c *Group) blockOf(inst int) *flow.Block {
	return &c.graph.Blocks[c.graph.BlockAt(c.graph.Insts[inst].Address)]
}

func (c *Group) successors(inst int) (next []int) {
	b := c.blockOf(inst)
	if inst+1 < b.Limit {
		return []int{inst + 1}
	}
	for _, edge := range b.Succs {
		next = append(next, c.graph.Blocks[edge.To].First)
	}
	return next
}

func (c *Group) predecessors(inst int) (before []int) {
	b := c.blockOf(inst)
	if inst > b.First {
		return []int{inst - 1}
	}
	for _, edge := range b.Preds {
		before = append(before, c.graph.Blocks[edge.From].Limit-1)
	}
	return before
}

// splitsExclusive reports whether a loop starts, or is entered or left, within an atomic sequence.
func (c *Group) splitsExclusive(loop int) bool {
	g := c.graph
	for block, b := range g.Blocks {
		crosses := func(edge flow.Edge) bool { return g.InLoop(edge.From, loop) != g.InLoop(block, loop) }
		if c.exclusive[b.First] && (block == g.Loops[loop].Header || slices.ContainsFunc(b.Preds, crosses)) {
			return true
		}
	}
	return false
}
