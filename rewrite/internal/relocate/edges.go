package relocate

// A probe on an edge that falls through stands in line; one on a branch stands in a stub after the part.

import (
	"slices"

	"pat/internal/object/flow"
	"pat/internal/probe"
)

func (c *Copier) BlockStarting(address flow.Addr) int {
	if block := c.Graph.BlockAt(address); block != flow.None && c.Graph.Blocks[block].Start == address {
		return block
	}
	return flow.None
}

// IsTailCall reports whether an edge leaves the function, for another in this unit or outside it.
func (c *Copier) IsTailCall(edge flow.Edge) bool {
	if edge.To == flow.None {
		return true
	}
	g := c.Graph
	from, to := &g.Blocks[edge.From], &g.Blocks[edge.To]
	if c.entries[to.Start] == nil || to.Loop != flow.None && g.InLoop(edge.From, to.Loop) {
		return false
	}
	source := g.PartAt(from.Start)
	return !source.Cold && (source != g.PartAt(to.Start) || from.Start < to.Start)
}

// GoAlong writes an edge's probes, and a jump to its target.
func (c *Copier) GoAlong(edge flow.Edge, target flow.Addr) {
	if !c.IsTailCall(edge) {
		c.StandBefore(target)
		c.crossEdge(edge)
		c.Branch(Always, c.blocks[edge.To])
		return
	}
	c.leaveFunction(edge)
	c.writer.JumpTo(c.Function(target))
}

func (c *Copier) leaveFunction(edge flow.Edge) {
	edge.To = flow.None
	c.crossEdge(edge)
	c.CloseCall()
}

// CloseCall writes the exit probe, where one is needed. If the old code cannot take over from a function that stops,
// that probe must go with the rest.
func (c *Copier) CloseCall() {
	switch {
	case !c.Timed:
	case !c.machine.CanReturn && len(c.entries) == 1:
		c.gated(slices.IndexFunc(c.Sites, func(s probe.Site) bool { return !s.Loop }), leaving, c.writer.ExitProbe)
	default:
		c.writer.ExitProbe()
	}
}

// TargetOf returns where a branch along an edge should go: to its block, or to a stub with the edge's probes.
func (c *Copier) TargetOf(edge flow.Edge, target flow.Addr) Label {
	if !c.IsTailCall(edge) && !c.HasProbes(edge) {
		return c.blocks[edge.To]
	}
	return c.Later(func() { c.GoAlong(edge, target) })
}
