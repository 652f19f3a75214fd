package relocate

// A probe on an edge that falls through stands in line; one on a branch stands in a stub after the part.

import "pat/internal/object/flow"

func (c *copier) blockStarting(address flow.Addr) int {
	if block := c.graph.BlockAt(address); block != flow.None && c.graph.Blocks[block].Start == address {
		return block
	}
	return flow.None
}

// isTailCall reports whether an edge leaves the function, for another in this unit or outside it.
func (c *copier) isTailCall(edge flow.Edge) bool {
	if edge.To == flow.None {
		return true
	}
	g := c.graph
	from, to := &g.Blocks[edge.From], &g.Blocks[edge.To]
	if c.entries[to.Start] == nil || to.Loop != flow.None && g.InLoop(edge.From, to.Loop) {
		return false
	}
	source := g.PartAt(from.Start)
	return !source.Cold && (source != g.PartAt(to.Start) || from.Start < to.Start)
}

// goAlong writes an edge's probes, and a jump to its target.
func (c *copier) goAlong(edge flow.Edge, target flow.Addr) {
	if !c.isTailCall(edge) {
		c.standBefore(target)
		c.crossEdge(edge)
		c.branch(always, c.blocks[edge.To])
		return
	}
	c.leaveFunction(edge)
	c.branchFar(always, c.function(target))
}

func (c *copier) leaveFunction(edge flow.Edge) {
	edge.To = flow.None
	if c.crossEdge(edge); c.timed {
		c.callShared(leave)
	}
}

// targetOf returns where a branch along an edge should go: to its block, or to a stub with the edge's probes.
func (c *copier) targetOf(edge flow.Edge, target flow.Addr) label {
	if !c.isTailCall(edge) && !c.hasProbes(edge) {
		return c.blocks[edge.To]
	}
	return c.later(func() { c.goAlong(edge, target) })
}
