package table

import (
	"slices"

	"pat/internal/experiment"
)

const none = experiment.None

// code says where in the program each context lies.
type code struct {
	*experiment.Experiment
	prune  bool
	owners experiment.Attribution
	roles  []role               // of each function
	sites  []site               // of each context
	probes experiment.ContextID // an added context, on which the cost of the probes lies
}

// site is what a context inherits from the path above it. Absent parts are none.
type site struct {
	frame    int32 // the context whose row takes the values: a function, a region, or the head of a cut stack
	line     int32 // the innermost Line, Loop and Inline of that frame
	loop     int32
	inline   int32
	file     int32
	peer     int32
	bin      int32
	cut      int32
	parallel int32 // the innermost region, whichever frame started it
	region   int32 // the context of the innermost API region
	hidden   bool  // inside a function that is pruned away
	detached bool  // has no calling context
	sourced  bool  // lines and inlined functions are shown here
	started  bool  // past the start-up code of the process or thread
}

func newCode(original *experiment.Experiment, prune bool) *code {
	e := *original
	e.Functions = append(slices.Clip(e.Functions),
		experiment.Function{Name: "(probes)", Group: "OVERHEAD", Module: none, Line: none})
	if len(e.Contexts) == 0 {
		e.Contexts = []experiment.Context{{Parent: none}}
	}
	e.Contexts = append(slices.Clip(e.Contexts),
		experiment.Context{Kind: experiment.KindFunction, Ref: int32(len(e.Functions) - 1)})
	c := &code{Experiment: &e, prune: prune, owners: e.Attribute(prune), sites: make([]site, len(e.Contexts)),
		probes: int32(len(e.Contexts) - 1)}
	c.sites[experiment.Root] = site{frame: none, line: none, loop: none, inline: none, file: none, peer: none, bin: none,
		cut: none, parallel: none, region: none}
	for id := int32(1); int(id) < len(e.Contexts); id++ {
		c.sites[id] = c.descend(id)
	}
	for _, function := range e.Functions {
		c.roles = append(c.roles, roleOf(function))
	}
	return c
}

func (c *code) descend(id experiment.ContextID) site {
	context := c.Contexts[id]
	s := c.sites[context.Parent]
	switch kind := context.Kind; {
	case kind.IsFunction() && c.owners.Frames[id] == id:
		group := c.owners.Group(id)
		s.frame, s.line, s.loop, s.inline, s.hidden = id, none, none, none, false
		s.sourced, s.started = !c.prune || group == experiment.GroupUser, s.started || !c.prune || group != experiment.GroupOther
	case kind.IsFunction():
		s.hidden = true
	case kind.Info().Frame:
		// It has no code of its own, so it stands on the line of the function that it is in.
		s.frame, s.loop, s.hidden, s.sourced, s.started = id, none, false, true, true
		switch kind {
		case experiment.KindRegion:
			s.region = id
		case experiment.KindDetached:
			s.detached = true
		case experiment.KindCut:
			s.cut = context.Ref
		}
	case kind == experiment.KindLine && s.sourced:
		s.line = context.Ref
	case kind == experiment.KindInline && s.sourced:
		s.inline = context.Ref
	case kind == experiment.KindLoop && !s.hidden:
		s.loop = context.Ref
	case kind == experiment.KindParallel:
		s.parallel = context.Ref
	case kind == experiment.KindFile:
		s.file = context.Ref
	case kind == experiment.KindPeer:
		s.peer = context.Ref
	case kind == experiment.KindSize:
		s.bin = context.Ref
	}
	return s
}

// routine is a function or a loop, wherever it was called from.
type routine struct {
	kind experiment.Kind
	ref  int32
}

func (c *code) routineAt(id experiment.ContextID) routine {
	if c.Contexts[id].Kind == experiment.KindParallel {
		id = c.sites[id].frame
	}
	return routine{c.Contexts[id].Kind, c.Contexts[id].Ref}
}

// line finds the source of a context. Traced values have no line, and get that of their loop or function.
func (c *code) line(id experiment.ContextID) (experiment.Line, bool) {
	s := c.sites[id]
	line := int(s.line)
	if line == none && s.loop != none {
		line = c.Loops[s.loop].Line
	}
	if line == none && s.frame != none && c.Contexts[s.frame].Kind.IsFunction() {
		line = c.Functions[c.Contexts[s.frame].Ref].Line
	}
	if line == none || !s.sourced {
		return experiment.Line{}, false
	}
	return c.Lines[line], true
}
