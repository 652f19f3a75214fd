package table

import (
	"fmt"
	"path"

	"pat/internal/experiment"
)

// stackWalk lists the frames from a context outwards.
//
// The machine runs an OpenMP body as a function of its own, which the OpenMP runtime calls, which the function
// in the source calls. Unless pruning is off, the three make one step, as they do for whoever wrote them.
type stackWalk struct {
	*code
	show     frameParts
	steps    []step
	callers  int    // the index in steps after the context's own frame
	line     int32  // where the next step outwards is
	last     string // the name of the last step, and its line
	lastLine int32
	outlined bool // the last step is an OpenMP body
}

// stack returns the steps of a context's own frame, with what is inlined there, and those of its callers.
func (c *code) stack(id experiment.ContextID, show frameParts) (all, callers []step) {
	w := stackWalk{code: c, show: show, line: none}
	own, inBody := c.owners.Frames[id], false
	for ; id > experiment.Root; id = c.Contexts[id].Parent {
		switch context, s, isFrame := c.Contexts[id], c.sites[id], c.owners.Frames[id] == id; {
		case isFrame && id != own && c.prune && c.owners.Group(id) == experiment.GroupOpenMP:
			w.outlined = true
		case isFrame && id != own && c.prune && c.IsImporter(context):
			w.line = none
		case isFrame && (s.started || id == own):
			w.add(c.frameStep(id))
			if w.outlined, inBody = inBody && c.prune, false; id == own {
				w.callers = len(w.steps)
			}
		case context.Kind == experiment.KindParallel:
			inBody = true
		case context.Kind == experiment.KindLoop && show.loops && !s.hidden:
			w.steps, w.last = append(w.steps, c.loopStep(context.Ref)), ""
		case !s.sourced || s.hidden:
		case context.Kind == experiment.KindLine && w.line == none:
			w.line = context.Ref
		case context.Kind == experiment.KindInline:
			w.add(step{label: c.Functions[context.Ref].Name, remark: "inlined"})
		}
	}
	return w.steps, w.steps[w.callers:]
}

func (w *stackWalk) add(s step) {
	if w.outlined && s.label == w.last {
		w.steps, w.line = w.steps[:len(w.steps)-1], w.lastLine
	}
	w.last, w.lastLine, w.outlined = s.label, w.line, false
	if w.line != none && w.show.source {
		s.label += ":" + path.Base(w.Lines[w.line].File)
	}
	if w.line != none && w.show.line {
		s.label += fmt.Sprintf(":line.%d", w.Lines[w.line].Number)
	}
	w.steps, w.line = append(w.steps, s), none
}
