package table

import (
	"cmp"
	"fmt"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
)

// table turns the arrangement into its part of a document.
func (a *arrangement) table() *document.Table {
	p := a.plan
	t := &document.Table{Name: p.Preset.Name(), Title: p.title + p.spanRemark(), Options: p.Options(),
		HideTotal: p.hideTotal, Layout: p.layout(),
		Notes: []string{}, Columns: []document.Column{}, Levels: []document.Level{}}
	for _, c := range a.columns {
		t.Columns = append(t.Columns, c.describe())
	}
	for _, l := range p.levels {
		t.Levels = append(t.Levels, document.Level{Key: l.key(), Heading: l.heading, Selector: l.source,
			Hidden: l.hidden, Chain: l.chain})
	}
	if t.Missing = a.missing(); t.Missing == "" {
		t.Total = a.total.publish()
		t.Notes = a.notes()
	}
	return t
}

func (r *row) publish() *document.Row {
	published := &document.Row{Label: r.label, Level: "to", Remark: r.remark}
	if r.division != nil {
		published.Level, published.Doubt = r.division.key(), r.doubt()
		published.Estimated = r.estimated() || published.Doubt != ""
	}
	for _, c := range r.columns {
		published.Cells = append(published.Cells, r.cell(c))
	}
	if len(r.children) > 1 {
		steps := make([]*step, len(r.children))
		for i, child := range r.children {
			steps[i] = &child.step
		}
		r.plan.code.tellApart(steps)
	}
	for _, child := range r.children {
		published.Children = append(published.Children, child.publish())
	}
	return published
}

// missing says why the table has nothing to show, if so.
func (a *arrangement) missing() string {
	p := a.plan
	if len(p.all.pes) == 0 && p.filter != nil {
		return p.noPEMeetsFilter()
	}
	if why := p.whyNoLogs(); p.isWeighed() && why != "" {
		return why
	}
	if !slices.ContainsFunc(a.columns, a.total.holds) {
		if p.lostToSpan() {
			return cannotBeCut
		}
		if len(p.columns) == 0 && !p.counters {
			return "-H leaves the counters out."
		}
		return cmp.Or(append(slices.Clone(p.columns), p.Spec.columns...)[0].needs, "The run measured nothing of the kind.")
	}
	if len(a.total.children) > 0 || len(p.visible) == 0 && !p.hideTotal {
		return ""
	}
	for _, c := range a.columns {
		if c.limited && !a.total.holds(c) {
			return c.needs
		}
	}
	if !p.hideTotal {
		return ""
	}
	return cmp.Or(p.Preset.needs, "No row passes the selectors and thresholds; -T drops the thresholds.")
}

func (p *plan) noPEMeetsFilter() string {
	return fmt.Sprintf("No PE that recorded meets filter_input=%s.", text.Quote(p.settings["filter_input"]))
}

func (a *arrangement) notes() []string {
	p := a.plan
	notes := []string{}
	note := func(holds bool, format string, arguments ...any) {
		if holds {
			notes = append(notes, fmt.Sprintf(format, arguments...))
		}
	}
	shows := func(is func(column) bool) bool { return slices.ContainsFunc(a.columns, is) }
	pes := text.Counted(len(p.all.pes), "PE")
	note(p.Preset.note != "" && !p.altered &&
		(p.Preset.note != balanceNote || len(p.all.pes) > 3 && p.visible[len(p.visible)-1].picks()),
		"%s", p.Preset.note)
	notes = append(notes, a.bandwidthNotes()...)
	note(p.code.Run.UsesMPI && shows(func(c column) bool { return c.of == wallTime || c.of == inclusiveTime }) &&
		a.total.above(func(r *row) bool { return experiment.FunctionActivity(r.group, r.label) == experiment.InMPIStart }),
		"MPI's start and end are shown without their sleep, which -O mpi_time takes in.")
	note(p.counters && len(p.code.Run.Counters) == 0 && p.code.Run.Span == nil &&
		slices.ContainsFunc(p.Spec.columns, func(c column) bool { return c.key() == "P" }),
		"There are no counters to show. %s", needsCounters)
	note(len(p.all.pes) > 1, "Numbers are the %s %s.", ruleNames[p.peRule], pes)
	if shows(func(c column) bool { return c.of != nil && c.of.timed }) {
		note(p.threadRule == leaders && p.machine.Workers,
			"OpenMP workers are left out of times and samples; -s aggr_th=sum adds them.")
		note(p.threadRule != leaders && p.all.threads > len(p.all.pes), "A PE has the %s its threads.", ruleNames[p.threadRule])
	}
	note(p.overThreads && shows(func(c column) bool { return c.form.spreads }), "Imbalance is taken over threads.")
	if shows(func(c column) bool { return c.scale == inSeconds && c.of.fromValues() }) {
		queued := p.machine.QueuedShare()
		note(queued > machine.Busy,
			"The machine was busy: these are wall times, and the program waited for a core %.0f%% of the time, "+
				"its time in MPI and other calls included.", 100*queued)
	}
	for _, c := range a.columns {
		note(a.trimmed && c.threshold > 0, "Rows up to %g%s are left out; -T shows them.", c.threshold, c.thresholdUnit())
	}
	for _, l := range p.visible {
		note(len(a.total.children) == 0 && l.source != "" && !l.picks(), "No row that is large enough matches %s=%s.", l.key(),
			l.source)
	}
	ofMPI := func(r *row) bool { return experiment.GroupActivity(r.group).IsMPI() }
	note(a.total.above(func(r *row) bool { return r.estimated() && !ofMPI(r) && r.doubt() == "" }),
		"The time of an (estimated) row was worked out from samples, not measured. Its counts, if it was traced, are exact.")
	note(a.total.above(func(r *row) bool { return r.estimated() && ofMPI(r) }),
		"An (estimated) MPI row has exact counts, but its time was worked out, not measured call by call.")
	note(a.total.above(func(r *row) bool { return r.doubt() == document.CountStopped }),
		"Where (%s), counting cost too much: calls and hits are lower bounds, as are the sums above them, "+
			"trips are those seen until then, and time is from samples.", document.CountStopped)
	note(a.total.above(func(r *row) bool { return r.doubt() == document.TripsInDoubt }),
		"Where (%s), Pat cannot tell whether a way out of the loop is its test or a break, "+
			"so a hit may be off by one trip. It helps to compile with -g, and to give pat-build the source.", document.TripsInDoubt)
	return notes
}

// above tells whether any row below r is of some kind.
func (r *row) above(is func(*row) bool) bool {
	return slices.ContainsFunc(r.children, func(child *row) bool { return is(child) || child.above(is) })
}

var ruleNames = map[string]string{"avg": "mean over", "sum": "sum over", "max": "maximum over",
	"select0": "first of"}
