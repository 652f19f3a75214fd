package table

// The levels of the tables of time off the CPU. A wait is told by the user's code that it came from, since the
// function that it ends in is always one of a few.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

var (
	offCPUTime = ofMetric(experiment.Causes[0], experiment.Causes[1:]...)
	openWaits  = ofMetric(experiment.OpenWaits)
)

func userFunctionStep(c *code, id experiment.ContextID) step {
	id = c.Waiter(id)
	if place := c.PlaceOf(&c.owners, id); place.Function != none {
		return c.functionStep(place.Function)
	}
	return c.frameStep(id)
}

// callSiteStep gives "read at input.c:12", with the parts that are known.
func callSiteStep(c *code, id experiment.ContextID) step {
	id = c.Waiter(id)
	place := c.PlaceOf(&c.owners, id)
	var s step
	switch last := c.Contexts[id]; {
	case place.Function == none && last.Kind.IsFunction() && c.owners.Frames[id] != id: // in a library's own thread
		s.label = c.functionStep(last.Ref).label
	case place.Function == none || place.Routine == none && place.Line == none:
		return blank("(no call site)")
	case place.Line == none:
		s.label = c.functionStep(place.Routine).label
	case place.Routine == none:
		s.label = c.fileAndLine(place.Line)
	default:
		s.label = c.functionStep(place.Routine).label + " at " + c.fileAndLine(place.Line)
	}
	if place.Written != place.Function {
		s.remark = "in " + c.Functions[place.Written].Name
	}
	return s
}

func holderStep(c *code, id experiment.ContextID) step {
	if c.Waiter(id) == id {
		return blank("(no holder)")
	}
	place := c.PlaceOf(&c.owners, id)
	switch {
	case place.Function == none && place.Routine == none:
		return step{label: "(holder unknown)"}
	case place.Function == none:
		return step{label: "held by " + c.functionStep(place.Routine).label}
	}
	s := step{label: "held by " + c.Functions[place.Function].Name, id: place.Function}
	if place.Line != none {
		s.label += " at " + c.fileAndLine(place.Line)
	}
	if place.Written != place.Function {
		s.remark = "in " + c.Functions[place.Written].Name
	}
	return s
}

func (c *code) fileAndLine(line int32) string {
	return fmt.Sprintf("%s:%d", path.Base(c.Lines[line].File), c.Lines[line].Number)
}

// noCause is for the values whose metric is no cause.
func noCause(*code, experiment.ContextID) step { return causeStep(experiment.Samples) }

func causeStep(m experiment.Metric) step {
	switch {
	case m == experiment.UnknownWait:
		return step{label: m.Cause(), remark: "placed only roughly"}
	case m.IsCause():
		return step{label: m.Cause()}
	}
	return blank("(no cause)")
}

// causeKey stands for a context in a table with a level of causes, since a cause is told by the metric.
type causeKey struct {
	context experiment.ContextID
	metric  experiment.Metric
}

func (p *plan) isByCause() bool {
	return slices.ContainsFunc(p.visible, func(l level) bool { return l.key() == "wc" })
}

// enterCauses puts a quantity of time off the CPU on a sheet, one cause after another.
func (t *tally) enterCauses(s *sheet, r *reading, slot, thread int) {
	q := t.quantities[slot]
	for _, metric := range append([]experiment.Metric{q.metric}, q.plus...) {
		for _, f := range r.of(metric, thread) {
			key := causeKey{f.context, metric}
			if t.causeLeaves[key] == 0 {
				t.causeLeaves[key] = t.grow(f.context, metric)
			}
			if leaf := t.causeLeaves[key] - 1; leaf >= 0 {
				*t.cell(s, leaf, slot) += f.amount
			}
		}
	}
	if len(s.order) > 0 {
		t.rollUp(s, slot)
	}
}

// hasOpenWait keeps a row above any threshold: after a kill, the length of a wait that never ended may be unknown.
func (r *row) hasOpenWait() bool {
	return slices.ContainsFunc(r.columns, func(c column) bool { return c.of == openWaits && r.holds(c) })
}

// LacksFinding tells whether a default table is one that is shown only as evidence, and no finding rests on it.
func LacksFinding(t *document.Table, findings []document.Finding) bool {
	name := strings.TrimSuffix(t.Name, "_causes")
	return slices.Contains([]string{"blocked", "locks", "mpi_wait", DeviceIdle}, name) &&
		!slices.ContainsFunc(findings, func(f document.Finding) bool { return f.Table == name })
}
