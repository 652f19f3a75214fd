// Package timeline has what the views and exports of a trace share.
package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"pat/internal/experiment"
)

// ErrNoEvents says that there is nothing to put in a trace. Nothing has been written then.
var ErrNoEvents = errors.New("there are no single calls")

// GroupRegion is the group of a region of the API.
const GroupRegion = "REGION"

// Names says what a trace calls things.
type Names struct {
	e      *experiment.Experiment
	owners experiment.Attribution
}

// NewNames is for one experiment.
func NewNames(e *experiment.Experiment) Names { return Names{e, e.Attribute(false)} }

// Step returns the step that an event with this context is named after.
func (n Names) Step(id experiment.ContextID) experiment.Context {
	if frame := n.owners.Frame(id); frame.Kind.IsOperation() {
		return frame
	}
	return n.e.Contexts[id]
}

// Of returns the name and the group of an event with this context.
func (n Names) Of(id experiment.ContextID) (name, group string) {
	c := n.Step(id)
	if name, group = cmp.Or(n.e.Name(c), "(unknown)"), n.owners.OwnGroup(c); c.Kind == experiment.KindRegion {
		group = GroupRegion
	}
	return name, group
}

// Process gives "PE 3: app on node7".
func (n Names) Process(index int) string {
	p := &n.e.Processes[index]
	name := fmt.Sprintf("PE %d: %s on %s", p.PE, filepath.Base(p.Program), p.Host)
	if p.Child {
		name += fmt.Sprintf(" (child %d)", p.PID)
	}
	return name
}
