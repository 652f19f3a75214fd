package table

import (
	"strings"

	"pat/internal/experiment"
)

// step is what one level makes of a context: a row's identity among its siblings.
type step struct {
	label   string
	remark  string
	id      int32 // tells apart functions and loops of one name
	order   int32 // sorts numbered rows
	group   string
	routine routine // of user code
	blank   bool    // holds what the level has no row for; left out when it has no siblings
	adrift  bool    // stands for the lack of a calling context
}

func blank(label string) step { return step{label: label, blank: true} }

// frameStep names the frame that a context belongs to.
func (c *code) frameStep(id experiment.ContextID) step {
	context := c.owners.Frame(id)
	switch unknown := context.Kind.Info().Unknown; {
	case context.Kind == experiment.KindRoot:
		return step{label: "(unknown)"}
	case context.Kind.IsFunction():
		return c.functionStep(context.Ref)
	case unknown != "":
		return step{label: unknown, remark: c.Name(context), adrift: context.Kind == experiment.KindDetached}
	}
	return step{label: c.Name(context), group: context.Kind.Info().Group}
}

// functionStep tells user functions apart by identity, since short names collide. A library's routine goes
// by its name, so that its samples share a row with the calls that the runtime wrapped.
func (c *code) functionStep(function int32) step {
	s := step{label: c.Functions[function].Name, group: c.owners.Groups[function]}
	switch s.group {
	case experiment.GroupUser:
		s.id, s.routine = function, routine{experiment.KindFunction, function}
	case experiment.GroupMPI:
		s.label = experiment.MPIName(s.label)
	case experiment.GroupPython:
		if c.prune {
			s.label = "(Python, outside its code)"
		}
	case experiment.GroupOpenMP:
		// Distributions strip libgomp, and workers idle in functions that it does not export.
		if c.prune && strings.Contains(s.label, "+0x") {
			s.label = "(OpenMP runtime)"
		}
	}
	return s
}

func (c *code) loopStep(loop int32) step {
	return step{label: c.Loops[loop].Name, id: loop, routine: routine{experiment.KindLoop, loop}}
}
