// Who made a timed call, or began a region.

package convert

import (
	"slices"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/sampler/xf"
)

// findMarkers lists the stacks that go through each site and region.
func (r *recording) findMarkers() {
	r.markers = map[int32][]int32{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindWithin && (r.isKind(n.Parent, xf.KindFrame) || r.isKind(n.Parent, xf.KindWithin)) {
			open := r.raw.NodeAt(n.Key)
			r.markers[open] = append(r.markers[open], int32(i))
		}
	}
}

func (r *recording) sitePath(node int32, n *xf.Node, parent *path) *path {
	s := r.siteAt(xf.Code(n.Key))
	callers := r.callersOf(node, n, s, parent)
	isAdrift := parent.isAdrift || n.Detail == xf.Callers
	return &path{stack: r.siteStack(callers, s), open: node, wrapped: xf.None, inOpen: true,
		callers: callers, isAdrift: isAdrift, inRecursion: !isAdrift && (parent.inRecursion || s.loop == nil && r.recurs(n))}
}

// callersOf returns the stack above a site's frame.
func (r *recording) callersOf(node int32, n *xf.Node, s *site, parent *path) *stack {
	if n.Detail == xf.Callers {
		return r.detached()
	}
	if callers := r.directCallers(n, s); callers != nil {
		return callers
	}
	var cut *stack
	for _, marker := range r.markers[node] {
		if own := r.frameOf(&r.raw.Nodes[marker], s); own != xf.None {
			above := r.pathOf(r.raw.Nodes[own].Parent)
			if above.open == parent.open && r.isKind(n.Parent, xf.KindSite) && !parent.isAdrift && r.recurs(n) {
				return r.withoutLines(parent.stack, r.raw.Nodes[own].Parent)
			}
			if !above.isCut {
				return above.stack
			}
			cut = above.stack
		}
	}
	if cut != nil && parent.open == xf.None {
		return cut
	}
	// All that is known is the open call, and perhaps who made this one.
	callers := parent.stack
	caller := r.callerOf(n)
	isInherited := r.process.Child && n.Value(xf.Calls) == 0 // at a fork, which any thread may make
	isOfMain := s.function.Symbol == "main" || caller != nil && caller.function.Symbol == "main"
	if callers == r.start && n.Thread == 0 && !isInherited && !isOfMain {
		callers = r.enter(callers, &instruction{function: r.executable().mainFunction()}, r.executable())
	}
	if caller != nil && caller.function.binary.group == experiment.GroupUser {
		return r.belowFrame(callers, xf.Code(n.Detail-1))
	}
	return callers
}

// withoutLines goes from an open call through the frames that follow its marker, up to a node. A recursive call
// shares its node with those made by other lines of the same functions.
func (r *recording) withoutLines(open *stack, node int32) *stack {
	if !r.isKind(node, xf.KindFrame) {
		return open
	}
	n := &r.raw.Nodes[node]
	p := r.instructionOf(xf.Code(n.Key))
	bare := &instruction{function: p.function, address: p.address, part: p.part, body: p.body}
	return r.enter(r.withoutLines(open, n.Parent), bare, r.keyOf(xf.Code(n.Key)).binary)
}

// directCallers returns nil unless the open call made a call itself, or a loop is in its frame.
func (r *recording) directCallers(n *xf.Node, s *site) *stack {
	open := n.Parent
	for s.loop != nil && n.Detail == 0 && r.isKind(open, xf.KindRegion) {
		open = r.raw.Nodes[open].Parent
	}
	if !r.isKind(open, xf.KindSite) || r.pathOf(open).callers == nil {
		return nil
	}
	parent, around := r.pathOf(open), r.siteAt(xf.Code(r.raw.Nodes[open].Key))
	if caller := r.callerOf(n); caller != nil && caller.function == around.function && caller.bodyAddress() == around.bodyAddress() {
		return r.belowFrame(parent.callers, xf.Code(n.Detail-1))
	}
	switch {
	case n.Detail != 0:
		return nil
	case s.loop != nil && s.isInside(around):
		return parent.callers
	case r.recurs(n):
		return parent.stack
	}
	return nil
}

// isInside says whether a loop can run in the frame of an open site, below that.
func (s *site) isInside(around *site) bool {
	return s.function == around.function && s.bodyAddress() == around.bodyAddress() && s.loop != around.loop &&
		(around.loop == nil || slices.Contains(s.loops, around.loop))
}

// recurs says whether a site is open shortly above its own node.
func (r *recording) recurs(site *xf.Node) bool {
	const reach = 32 // more than the runtime's
	for i, node := 0, site.Parent; node != xf.None && i < reach; i, node = i+1, r.raw.Nodes[node].Parent {
		if n := &r.raw.Nodes[node]; n.Kind == xf.KindSite && n.Key == site.Key {
			return true
		}
	}
	return false
}

// callerOf returns the instruction that made a timed call, if its node has that.
func (r *recording) callerOf(n *xf.Node) *instruction {
	if n.Detail == 0 || n.Detail&xf.Callers != 0 {
		return nil
	}
	if p := r.instructionOf(xf.Code(n.Detail - 1)); p.function != nil {
		return p
	}
	return nil
}

// detached is the stack of calls whose callers are not known.
func (b *batch) detached() *stack {
	if b.cuts[""] == nil {
		b.cuts[""] = stackAt(b.Context(experiment.Root, experiment.KindDetached, 0), nil)
	}
	return b.cuts[""]
}

// siteStack takes the frame of a site, which is on no line.
func (b *batch) siteStack(callers *stack, s *site) *stack {
	if callers.sites == nil {
		callers.sites = map[*site]*stack{}
	}
	if callers.sites[s] == nil {
		p := instruction{function: s.function, address: s.address, part: s.part, body: s.body}
		if s.loop != nil {
			p.loops = slices.Concat(s.loops[:max(slices.Index(s.loops, s.loop), 0)], []*object.Loop{s.loop})
		}
		callers.sites[s] = b.enter(callers, &p, s.function.binary)
		index := b.functionIndex(s.function)
		b.Functions[index].Traced = true
	}
	return callers.sites[s]
}

// regionStack returns where a region lies. That need not be where it was begun, as in a routine that starts a timer.
func (r *recording) regionStack(node int32, n *xf.Node, parent *path) *stack {
	above, site := parent.callee, r.raw.NodeAt(n.Detail)
	if site != xf.None {
		above = r.pathOf(site).callee
	} else if above == experiment.Root {
		above = r.threadContext(n.Thread)
	}
	for _, marker := range r.markers[node] {
		if at := r.pathOf(r.raw.Nodes[marker].Parent); r.isTraced && !at.isCut {
			above = at.callee
			break
		}
	}
	return stackAt(r.belowRegion(above, n), nil)
}

// isContinuation says whether entering the code at an instruction is no call of its function.
func (p *instruction) isContinuation() bool { return p.body != nil || p.part == object.Split }
