package table

import (
	"slices"
	"sync"

	"pat/internal/experiment"
	"pat/reports/internal/limits"
)

const none = experiment.None

// code says where in the program each context lies.
type code struct {
	*experiment.Experiment
	original *experiment.Experiment // without the row of the probes
	limits   map[int32]*limits.Loop // by loop, once they are judged

	prune  bool
	owners experiment.Attribution
	roles  []role               // of each function
	sites  []site               // of each context
	probes experiment.ContextID // an added context, on which the cost of the probes lies

	files, peers, bins, cuts, parallels, detached []int32 // the innermost of each context

	pythonLines, ownLines func() []experiment.PythonLine
	imports               func() []string
}

// site is where a context lies within its frame. Absent parts are none.
type site struct {
	line    int32 // the innermost Line, Loop and Inline of the frame
	loop    int32
	inline  int32
	region  int32 // the context of the innermost API region
	hidden  bool  // inside a function that is pruned away
	sourced bool  // lines and inlined functions are shown here
	started bool  // past the start-up code of the process or thread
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
	c := &code{Experiment: &e, original: original, prune: prune, owners: e.Attribute(prune), sites: make([]site, len(e.Contexts)),
		probes: int32(len(e.Contexts) - 1)}
	c.files, c.peers, c.bins = e.Innermost(experiment.KindFile), e.Innermost(experiment.KindPeer), e.Innermost(experiment.KindSize)
	c.cuts, c.detached = e.Innermost(experiment.KindCut), e.Innermost(experiment.KindDetached)
	c.pythonLines, c.imports = sync.OnceValue(e.PythonLines), sync.OnceValue(e.Imports)
	c.ownLines = sync.OnceValue(c.findOwnLines)
	c.parallels = e.Innermost(experiment.KindParallel)
	c.sites[experiment.Root] = site{line: none, loop: none, inline: none, region: none}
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
		s.line, s.loop, s.inline, s.hidden = none, none, none, false
		s.sourced = !c.prune || group == experiment.GroupUser
		s.started = s.started || !c.prune || group != experiment.GroupOther && group != experiment.GroupPython
	case kind.IsFunction():
		s.hidden = true
	case kind.Info().Frame:
		// It has no code of its own, so it stands on the line of the function that it is in.
		s.loop, s.hidden, s.sourced, s.started = none, false, true, true
		if kind == experiment.KindRegion {
			s.region = id
		}
	case kind == experiment.KindLine && s.sourced && !s.hidden:
		s.line = context.Ref
	case kind == experiment.KindInline && s.sourced && !s.hidden:
		s.inline = context.Ref
	case kind == experiment.KindLoop && !s.hidden:
		s.loop = context.Ref
	}
	return s
}

// routine is a function or a loop, wherever it was called from.
type routine struct {
	kind experiment.Kind
	ref  int32
}

// line finds the source of a context. Traced values have no line, and get that of their loop or function.
func (c *code) line(id experiment.ContextID) (experiment.Line, bool) {
	s := c.sites[id]
	line := int(s.line)
	if line == none && s.loop != none {
		line = c.Loops[s.loop].Line
	}
	if frame := c.owners.Frame(id); line == none && frame.Kind.IsFunction() {
		line = c.Functions[frame.Ref].Line
	}
	if line == none || !s.sourced {
		return experiment.Line{}, false
	}
	return c.Lines[line], true
}
