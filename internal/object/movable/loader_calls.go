package movable

// dlopen and dlsym go by their return address to learn whose search path, $ORIGIN and scope apply. Code that is apart
// from its library would get other answers. So its copy jumps to the old call, and a jump planted after that leads back.

import (
	"fmt"
	"slices"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
)

var askingForTheCaller = []string{"dlopen", "dlmopen", "dlsym", "dlvsym"}

func (c *Group) keepLoaderCalls() error {
	g := c.graph
	holdsPointer := slices.ContainsFunc(g.Insts, c.takesLoadersAddress)
	for k := range g.Insts {
		call := &g.Insts[k]
		isThroughPointer := holdsPointer && call.Flow == cpu.IndirectCall && g.Callee(call) == ""
		if !call.IsCall() || !isThroughPointer && !c.image.MayEnter(call, askingForTheCaller) {
			continue
		}
		if !c.isFree(call, call.End()+c.jumpSize) {
			return fmt.Errorf("its call at %v may lead to the loader, which must see it come from the library, "+
				"and leaves no room for a jump back", call.Address)
		}
		c.Returns = append(c.Returns, Way{call.End(), call.End()})
	}
	return nil
}

// takesLoadersAddress reports whether an instruction reads a pointer to such a function, other than to call it by its name.
// Clang does so where one is called several times.
func (c *Group) takesLoadersAddress(i cpu.Inst) bool {
	slot, isRelative := c.image.Refers(&i)
	if !isRelative || c.graph.Callee(&i) != "" {
		return false
	}
	relocation, _ := c.image.RelocationAt(slot)
	return slices.Contains(askingForTheCaller, relocation.Symbol)
}

// isFree reports whether the old code from a call up to an address is this function's, and holds no other jump of ours.
func (c *Group) isFree(call *cpu.Inst, end flow.Addr) bool {
	g := c.graph
	overlaps := func(e Way) bool { return e.Address < end && e.JumpAt+c.jumpSize > call.Address }
	isEntered := func(address flow.Addr) bool { return address > call.Address && address < end }
	limit := g.PartAt(call.Address).End
	if g.Blocks[g.BlockAt(limit-1)].Ending != flow.FallsOut && call.End() < limit {
		limit = c.paddingEnd(limit, end)
	}
	return end <= limit && !slices.ContainsFunc(g.Entries, isEntered) && !slices.ContainsFunc(slices.Concat(c.Entries, c.Returns), overlaps)
}
