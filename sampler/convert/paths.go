// Measured values lie on whole stacks, as samples do. A wrapped call has its stack from the runtime. A timed site has that
// of the open call above it and a return address or, where other frames lie between the two, a stack with an XF_WITHIN
// that names it. In any stack, such a marker also says whose measured time holds what follows.

package convert

import (
	"slices"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/sampler/xf"
)

// path is where a node stands among the measured calls.
type path struct {
	// The stack is that of stackOf, unless it is cut or recursive inside an open call. Then it goes on from that call's.
	*stack
	isCut bool
	user  experiment.ContextID // of the innermost frame of the program, or region; the root where there is none
	// open is the node whose measured time holds this one's: a site, a region or a wrapped call that called back,
	// or None for the thread itself. wrapped is the call into a library that the path has gone through since, or None.
	open, wrapped int32

	// Of a site: the stack above its frame; whether that is unknown; and whether it holds recursive calls, which share a
	// context whichever lines made them.
	callers               *stack
	isAdrift, inRecursion bool

	inOpen    bool // the code here is the open call's own, and none of its loops' or callees'
	inUntimed bool // it is of a site that was counted, but not always timed
	inProbe   bool
	inWrapper bool // it is of Pat's libraries, outside any probe
	inOpenMP  bool // it is of an OpenMP runtime, or what that calls
	isWaiting bool // for its OpenMP team
}

// contextOf returns the context of a node's measured values.
func (r *recording) contextOf(node int32) experiment.ContextID {
	if node != xf.None && r.raw.Nodes[node].Kind == xf.KindRoot {
		return r.threadContext(r.raw.Nodes[node].Thread)
	}
	return r.pathOf(node).context
}

// threadContext is that of what a thread did outside all calls, where no stack says more.
func (r *recording) threadContext(thread int32) experiment.ContextID {
	if thread != 0 || !r.isTraced {
		return experiment.Root
	}
	return r.belowFunction(experiment.Root, r.executable().mainFunction())
}

func (r *recording) pathOf(node int32) *path {
	return worked(r, r.paths, node, &r.nowhere, func(n *xf.Node) *path {
		above := r.pathOf(n.Parent)
		switch {
		case n.Kind == xf.KindSite:
			return r.sitePath(node, n, above)
		case n.Kind == xf.KindRegion:
			return &path{stack: r.regionStack(node, n, above), open: node, wrapped: xf.None, inOpen: true}
		case n.Kind == xf.KindTeam:
			return &path{stack: teamStack(r.pathOf(r.raw.NodeAt(n.Key)).stack), open: xf.None, wrapped: xf.None}
		case n.Kind.HoldsSamples():
			return r.stackPath(node, n, *above)
		case kinds[n.Kind].step != nil:
			below := *above
			below.stack = stackAt(kinds[n.Kind].step(r, r.calleeOf(n, above), n), nil)
			return &below
		}
		return above
	})
}

// calleeOf returns the context that a step lies below. A wait in an OpenMP team has no stack of its own. It lies in the
// open call if that was made inside the region, and else in the region.
func (r *recording) calleeOf(n *xf.Node, above *path) experiment.ContextID {
	parent, open := n.Parent, int32(xf.None)
	if r.isKind(parent, xf.KindWithin) {
		parent, open = r.raw.Nodes[parent].Parent, above.open
	}
	if r.isKind(parent, xf.KindTeam) {
		if region := r.raw.NodeAt(r.raw.Nodes[parent].Key); r.isKind(region, xf.KindParallel) &&
			(open == xf.None || open == r.pathOf(region).open) {
			return r.regionContext(&r.raw.Nodes[region])
		}
	} else if !r.isKind(parent, xf.KindRoot) {
		return above.callee
	}
	if open == xf.None {
		return r.threadContext(n.Thread)
	}
	return r.contextOf(open)
}

func (r *recording) isKind(node int32, kind xf.Kind) bool {
	return node != xf.None && r.raw.Nodes[node].Kind == kind
}

// stackPath takes one step of a stack.
func (r *recording) stackPath(node int32, n *xf.Node, at path) *path {
	above := at.stack
	if n.Parent == xf.None || above == r.stackOf(n.Parent) {
		at.stack = r.stackOf(node)
	} else {
		at.stack = r.step(above, n)
	}
	switch n.Kind {
	case xf.KindCut:
		at.isCut = true
	case xf.KindFrame:
		r.throughFrame(&at, n)
	case xf.KindWithin:
		r.within(&at, n)
	}
	if f := at.caller; f != nil && (f.function.loops != nil || f.function.binary.group == experiment.GroupUser) {
		at.user = f.end
	} else if r.Contexts[at.context].Kind == experiment.KindRegion {
		at.user = at.context
	}
	return &at
}

func (r *recording) throughFrame(at *path, n *xf.Node) {
	p := r.instructionOf(xf.Code(n.Key))
	if p.function == nil {
		at.inProbe = at.inProbe || p.inProbe
		at.inWrapper = !at.inProbe
		return
	}
	if at.wrapped != xf.None && r.isCallback(p, at.wrapped) {
		at.open, at.wrapped = r.holderAt(at), xf.None
	}
	at.inOpen, at.inProbe, at.inWrapper = false, p.inProbe, false
	at.inOpenMP = p.function.isOpenMP || at.inOpenMP && p.function.binary.group != experiment.GroupUser
	at.inUntimed = len(r.untimed) > 0 && (r.untimed[untimedKey{n.Thread, p.function, p.bodyAddress(), nil}] ||
		slices.ContainsFunc(p.loops, func(loop *object.Loop) bool {
			return r.untimed[untimedKey{n.Thread, p.function, p.bodyAddress(), loop}]
		}))
}

// isCallback says whether code inside a wrapped call is the program's. A library that Pat has never heard of, and that is
// not among the call's callers, is more likely a part of MPI.
func (r *recording) isCallback(p *instruction, call int32) bool {
	in := p.function.binary
	if p.function.loops == nil && in.group != experiment.GroupUser || r.isCUDACall(call) {
		return false
	}
	for found := in.isExecutable || in.group != experiment.GroupUser || in.python == experiment.PythonSource; !found; {
		if call = r.raw.Nodes[call].Parent; call == xf.None {
			return false
		}
		if n := &r.raw.Nodes[call]; n.Kind == xf.KindFrame {
			caller := r.instructionOf(xf.Code(n.Key)).function
			found = caller != nil && caller.binary == in
		}
	}
	return true
}

// within goes into the call that a marker names.
func (r *recording) within(at *path, marker *xf.Node) {
	open := r.raw.NodeAt(marker.Key)
	switch {
	case r.isKind(open, xf.KindCall):
		at.wrapped = open
	case r.isKind(open, xf.KindShare):
		at.isWaiting = true
	case r.isKind(open, xf.KindRegion):
		if at.open, at.wrapped, at.inOpen = open, xf.None, true; at.isCut {
			at.stack, at.isCut = r.pathOf(open).stack, false
		}
	case r.isKind(open, xf.KindSite):
		s := r.siteAt(xf.Code(r.raw.Nodes[open].Key))
		own := r.frameOf(marker, s)
		at.open, at.wrapped = open, xf.None
		at.inOpen = own != xf.None && innermost(r.instructionOf(xf.Code(r.raw.Nodes[own].Key)).loops) == s.loop
		if own != xf.None && (at.isCut || r.pathOf(open).inRecursion) {
			at.stack = r.step(r.pathOf(open).callers, &r.raw.Nodes[own])
		} else if at.isCut {
			at.stack = r.pathOf(open).stack
		}
		at.isCut = false
	}
}

func innermost(loops []*object.Loop) *object.Loop {
	if len(loops) == 0 {
		return nil
	}
	return loops[len(loops)-1]
}

// frameOf returns the node of a site's own frame, which its marker follows. It is None where the stack was cut, or
// where the call was left unseen.
func (r *recording) frameOf(marker *xf.Node, s *site) int32 {
	node := marker.Parent
	for r.isKind(node, xf.KindWithin) {
		node = r.raw.Nodes[node].Parent
	}
	if !r.isKind(node, xf.KindFrame) || r.instructionOf(xf.Code(r.raw.Nodes[node].Key)).function != s.function {
		return xf.None
	}
	return node
}

// holderAt returns the node whose measured time holds the user code that runs at the end of a path.
func (r *recording) holderAt(at *path) int32 {
	if at.wrapped == xf.None {
		return at.open
	}
	if parts, found := r.partsOfCalls()[at.wrapped]; found {
		return parts.longest
	}
	return at.wrapped
}

func (p *instruction) bodyAddress() object.Addr {
	if p.body == nil {
		return 0
	}
	return p.body.address
}
