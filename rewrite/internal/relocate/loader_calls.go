package relocate

// dlopen and dlsym go by their return address to learn whose search path, $ORIGIN and scope apply. Code that is apart
// from its library would get other answers. So its copy jumps to the old call, and a jump planted after that leads back.

import (
	"cmp"
	"fmt"
	"slices"

	"pat/internal/object/flow"
	"pat/internal/object/x86"
)

var askingForTheCaller = []string{"dlopen", "dlmopen", "dlsym", "dlvsym"}

func (c *copier) keepLoaderCalls(oldCodeMayRun bool) error {
	g := c.graph
	for k := 0; c.apart && k < len(g.Insts); k++ {
		call := &g.Insts[k]
		if !call.IsCall() || !c.image.MayEnter(call, askingForTheCaller) {
			continue
		}
		back := &entry{address: call.End(), jumpAt: call.End(), site: flow.None, label: c.newLabel()}
		if !c.isFree(call, back.jumpAt+jumpSize) || oldCodeMayRun && c.isJumpedInto(back) {
			return fmt.Errorf("its call at %v leads to the loader, which must see it come from the library, "+
				"and leaves no room for a jump back", call.Address)
		}
		c.returns = append(c.returns, back)
	}
	return nil
}

// isFree reports whether the old code from a call up to an address is this function's, and holds no other jump of ours.
func (c *copier) isFree(call *x86.Inst, end flow.Addr) bool {
	g := c.graph
	overlaps := func(e *entry) bool { return e != nil && e.address < end && e.jumpAt+jumpSize > call.Address }
	isEntered := func(address flow.Addr) bool {
		return overlaps(c.entries[address]) || address > call.Address && address < end
	}
	limit := g.PartAt(call.Address).End
	if g.Blocks[g.BlockAt(limit-1)].Ending != flow.FallsOut && call.End() < limit {
		limit = c.paddingEnd(limit, end)
	}
	return end <= limit && !slices.ContainsFunc(g.Entries, isEntered) && !slices.ContainsFunc(c.returns, overlaps)
}

// returnFrom returns the way back from a call that stays in the old code, or nil for any other instruction.
func (c *copier) returnFrom(i *x86.Inst) *entry {
	k, found := slices.BinarySearchFunc(c.returns, i.End(), func(e *entry, end flow.Addr) int { return cmp.Compare(e.address, end) })
	if !found {
		return nil
	}
	return c.returns[k]
}
