// In a traced run, measured values lie on paths of what was traced. A timed site has its path from the
// tree of sites. Samples and wrapped calls lie on whole stacks, where an XF_WITHIN names the call that
// was open: their path is that call's, continued by the frames that follow.

package convert

import (
	"slices"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/sampler/xf"
)

// position is a traced function, body, loop or region on a traced path.
type position struct {
	context  experiment.ContextID
	function *function
	body     object.Addr  // 0 outside one
	line     object.Place // where the function is now, if that is known
}

// path is where a node stands among the traced calls.
type path struct {
	// open is the node whose measured time holds this one's: a site, a region or a wrapped call that called back,
	// or None for the thread itself.
	open int32
	// wrapped is the call into a library that the path has gone through since, if any.
	wrapped xf.ID
	// traced goes on from the open call through what was traced but not timed, and route through all user code.
	traced, route position
	isUntimed     bool // traced has gone beyond the open call
	inProbe       bool
	inWrapper     bool // its time is that of a wrapped call
}

// contextOf returns the context of a node's measured values.
func (r *recording) contextOf(node int32) experiment.ContextID {
	return r.pathOf(node).route.context
}

func (r *recording) pathOf(node int32) *path {
	return worked(r, r.paths, node, &r.nowhere, func(n *xf.Node) *path {
		above := r.pathOf(n.Parent)
		if n.Parent == xf.None {
			above = r.threadPath(n.Thread)
		}
		switch n.Kind {
		case xf.KindSite:
			s := r.siteAt(xf.Code(n.Key))
			return openPath(node, r.enterSite(r.aboveSite(*above, s, n), s))
		case xf.KindRegion:
			at := above.traced
			if site := r.raw.NodeAt(n.Detail); site != xf.None {
				at.context = r.stackOf(site).callee
			}
			at.context = r.belowRegion(at.context, n)
			return openPath(node, at)
		case xf.KindTeam:
			starter := r.pathOf(r.raw.NodeAt(n.Key))
			return &path{open: xf.None, traced: starter.traced, route: starter.route}
		case xf.KindWithin:
			if open := r.raw.NodeAt(n.Key); open == xf.None || r.raw.Nodes[open].Kind != xf.KindCall {
				return r.within(n)
			}
			below := *above
			below.wrapped, below.isUntimed = xf.ID(n.Key), false
			return &below
		case xf.KindFrame:
			if r.isTraced && !r.stackOf(node).isStarting {
				below := r.throughFrame(*above, r.instructionOf(xf.Code(n.Key)), n.Thread)
				if r.isNamelessMain(n) {
					below.route = above.route
				}
				return below
			}
		}
		if step := kinds[n.Kind].step; step != nil {
			below := *above
			parent := r.belowLine(above.route.context, above.route.line)
			if !r.isTraced && n.Parent != xf.None && r.raw.Nodes[n.Parent].Kind.HoldsSamples() {
				parent = r.stackOf(n.Parent).callee
			}
			below.route = position{context: step(r, parent, n)}
			return &below
		}
		return above
	})
}

// holderAt returns the node whose measured time holds the user code that runs at the end of a path.
func (r *recording) holderAt(at *path) int32 {
	if at.wrapped == 0 {
		return at.open
	}
	call := r.raw.NodeAt(uint64(at.wrapped))
	if parts, found := r.partsOfCalls()[call]; found {
		return parts.longest
	}
	return call
}

func openPath(node int32, at position) *path {
	return &path{open: node, traced: at, route: at}
}

// isNamelessMain says whether a frame is the one for which a stripped program's path has a "main" already.
func (r *recording) isNamelessMain(n *xf.Node) bool {
	return n.Thread == 0 && r.stackOf(n.Parent).isStarting && r.keyOf(xf.Code(n.Key)).binary.isExecutable &&
		r.executable().mainFunction().Address == 0
}

func (r *recording) threadPath(thread int32) *path {
	if thread != 0 || !r.isTraced {
		return &r.nowhere
	}
	main := r.executable().mainFunction()
	return openPath(xf.None, position{context: r.belowFunction(experiment.Root, main), function: main})
}

// aboveSite returns where a timed call or hit was made. That may be in a function or loop that was not timed, and so
// has no node, but whose inclusive time must hold it. The line of a call is kept only where a traced caller made it.
func (r *recording) aboveSite(at path, s *site, n *xf.Node) position {
	if s.loop != nil {
		r.throughLoops(&at, s.instruction, r.insideOpen(at.open, s.loops[:max(slices.Index(s.loops, s.loop), 0)]), n.Thread)
		at.traced.line = object.Place{}
	} else if caller := r.callerOf(n); caller != nil && caller.function != nil {
		r.throughUntimed(&at, caller, r.insideOpen(at.open, caller.loops), n.Thread)
	}
	return at.traced
}

// callerOf returns the instruction of a timed call, if that is known and lies in a module with traced code.
func (r *recording) callerOf(n *xf.Node) *instruction {
	code := r.resolve(xf.Code(n.Detail - 1))
	if n.Detail == 0 || r.costs[code.Module()] == nil && code.Module() != 1 {
		return nil
	}
	return r.instructionOf(code)
}

// insideOpen leaves out the loops that are on the path of an open call or hit already.
func (r *recording) insideOpen(open int32, loops []*object.Loop) []*object.Loop {
	for open != xf.None && r.raw.Nodes[open].Kind != xf.KindSite {
		open = r.raw.Nodes[open].Parent
	}
	if open == xf.None {
		return loops
	}
	return loops[slices.Index(loops, r.siteAt(xf.Code(r.raw.Nodes[open].Key)).loop)+1:]
}

func (r *recording) enterSite(at position, s *site) position {
	isAboveAll := at.function == s.function && s.function.Symbol == "main" && r.Contexts[at.context].Parent == experiment.Root
	at = r.enterFunction(at, s.instruction, s.loop == nil && !s.isContinuation() && !isAboveAll)
	if s.loop != nil {
		at.context = r.belowLoop(at.context, s.function, s.loop)
	}
	return at
}

// isContinuation says whether entering the code at an instruction is no call of its function.
func (p *instruction) isContinuation() bool { return p.body != nil || p.part == object.Split }

// enterFunction moves to the function and body of an instruction. Unless it is called anew, it may be there already.
func (r *recording) enterFunction(at position, p *instruction, isCall bool) position {
	if isCall || at.function != p.function {
		at = position{context: r.belowFunction(r.belowLine(at.context, at.line), p.function), function: p.function}
	}
	if p.body != nil && p.body.address != at.body {
		at.context, at.body = r.belowBody(at.context, p), p.body.address
	}
	at.line = object.Place{}
	return at
}

// within starts again from an open call, which belongs to the frame above.
func (r *recording) within(n *xf.Node) *path {
	open := r.raw.NodeAt(n.Key)
	if open == xf.None || r.raw.Nodes[open].Kind != xf.KindSite && r.raw.Nodes[open].Kind != xf.KindRegion {
		return r.threadPath(n.Thread)
	}
	below := *r.pathOf(open)
	if n.Parent == xf.None || r.raw.Nodes[n.Parent].Kind != xf.KindFrame {
		return &below
	}
	p := r.instructionOf(xf.Code(r.raw.Nodes[n.Parent].Key))
	if p.function != below.traced.function {
		below.inProbe = p.inProbe
		return &below
	}
	r.throughLoops(&below, p, r.insideOpen(open, p.loops), n.Thread)
	below.route, below.inProbe = below.traced, p.inProbe
	return &below
}

func (r *recording) throughFrame(at path, p *instruction, thread int32) *path {
	if p.function == nil {
		at.inProbe = at.inProbe || p.inProbe
		at.inWrapper = !at.inProbe
		return &at
	}
	if p.function.loops == nil && p.function.binary.group != experiment.GroupUser {
		return &at
	}
	at.open, at.inProbe, at.inWrapper = r.holderAt(&at), p.inProbe, false
	at.route = r.enterFunction(at.route, p, false)
	at.route.line = p.line
	r.throughUntimed(&at, p, p.loops, thread)
	return &at
}

// throughUntimed enters an instruction's function, and some loops around it, as far as they were traced but not timed.
func (r *recording) throughUntimed(at *path, p *instruction, loops []*object.Loop, thread int32) {
	if r.untimed[untimedKey{thread, p.function, p.bodyAddress(), nil}] {
		at.traced, at.isUntimed = r.enterFunction(at.traced, p, false), true
	}
	r.throughLoops(at, p, loops, thread)
}

func (r *recording) throughLoops(at *path, p *instruction, loops []*object.Loop, thread int32) {
	for _, loop := range loops {
		if r.untimed[untimedKey{thread, p.function, p.bodyAddress(), loop}] {
			at.traced, at.isUntimed = r.enterFunction(at.traced, p, false), true
			at.traced.context = r.belowLoop(at.traced.context, p.function, loop)
		}
	}
	if at.traced.function == p.function {
		at.traced.line = p.line
	}
}

func (p *instruction) bodyAddress() object.Addr {
	if p.body == nil {
		return 0
	}
	return p.body.address
}
