package table

// The table of limits takes its rows from package limits, and only its threshold, selector and settings from a spec.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/limits"
	"pat/reports/internal/scan"
)

// Limits is the name of that table.
const Limits = "limits"

const (
	needsLogs = "It takes a traced run, in which Pat logs what the hot loops do: " +
		"build with pat-build -O DIR/build-options.apa from a sampled run, and run again."
	needsNewLogs = "No loop of this run was logged: it was too short, it ran under a debugger or strace, or its hot loops " +
		"were not traced. To trace them, build with pat-build -O DIR/build-options.apa from a sampled run."
	needsCeilings = "The machine's ceilings are not known. Run pat-run --calibrate on a node like the job's, and report again."
)

// hasLogs tells whether any loop's trips were logged.
func hasLogs(e *experiment.Experiment) bool {
	return e.Run.Span == nil && slices.ContainsFunc(e.Loops, func(l experiment.Loop) bool { return l.Work != nil })
}

// judged is a loop as the columns see it.
type judged struct {
	*limits.Loop
	line experiment.Line // where it starts
	at   experiment.Line // where its limit is
	pes  float64         // by which its times are multiplied
}

// limitColumn gives nil for a cell that is not known.
type limitColumn struct {
	key, heading string
	unit         document.Unit
	decimals     int
	about        string
	cell         func(judged) any
	isRough      func(judged) bool
}

func known[T comparable](holds bool, value T) any {
	if !holds {
		return nil
	}
	return value
}

func positive[T int | int64 | float64](value T) any { return known(value > 0, float64(value)) }

func roughTime(l judged) bool { return l.EstimatedTime }
func roughTrip(l judged) bool { return l.EstimatedTime || l.EstimatedTrips }

// leadingLimitColumns is how many of the columns the text has. It gives the others in words.
const leadingLimitColumns = 4

var limitColumns = []limitColumn{
	{"ti%", "Time%", document.Percent, 1, "its share of the run", func(l judged) any { return 100 * l.Share }, nil},
	{"ti", "Time", document.Seconds, 6, "seconds in the loop and its callees, less inner loops and hot loops of callees",
		func(l judged) any { return l.pes * l.Seconds }, roughTime},
	{"ceiling", "At Ceiling", document.Seconds, 6, "what it would take with its limit lifted, or else reached",
		func(l judged) any { return known(l.Limit != limits.Unknown, l.pes*l.Ceiling) }, roughTime},
	{"limit", "Limit", document.Text, 0, "what holds it back", func(l judged) any { return string(l.Limit) }, nil},
	{"ns_per_trip", "ns/ Trip", document.Nanoseconds, 3, "CPU time a trip",
		func(l judged) any { return positive(l.Nanoseconds) }, roughTrip},
	{"cycles_per_trip", "Cycles/ Trip", document.Count, 2, "the same, at the clock of a busy core",
		func(l judged) any { return positive(l.Cycles) }, roughTrip},
	{"flops_per_trip", "Flops/ Trip", document.Count, 2, "floating-point operations a trip; an FMA counts two",
		func(l judged) any { return known(l.Work != nil, l.Flops) }, func(l judged) bool { return l.EstimatedFlops }},
	{"bytes_per_trip", "Bytes/ Trip", document.Bytes, 2, "bytes loaded and stored a trip, less the stack's and repeats",
		func(l judged) any { return known(l.Work != nil, l.Bytes) }, func(l judged) bool { return l.EstimatedBytes }},
	{"gflops", "GFLOP/s", document.GFLOPS, 3, "of a PE, with all its threads",
		func(l judged) any { return known(l.Nanoseconds > 0, l.GFLOPS) },
		func(l judged) bool { return l.Flops > 0 && (l.EstimatedFlops || roughTrip(l)) }},
	{"gb_per_s", "GB/s", document.GBPerSec, 3, "of a PE, with all its threads",
		func(l judged) any { return known(l.Nanoseconds > 0, l.GBs) },
		func(l judged) bool { return l.Bytes > 0 && (l.EstimatedBytes || roughTrip(l)) }},
	{"vector_bits", "Vector Bits", document.Count, 0, "the width of most of its arithmetic; 0 for scalars",
		func(l judged) any { return float64(l.VectorBits) }, nil},
	{"pattern", "Access", document.Text, 0, "the worst pattern with a fair part of its accesses",
		func(l judged) any { return known(l.Work != nil, patternNames[l.Pattern]) }, nil},
	{"stride", "Stride Bytes", document.Bytes, 0, "from one trip's access to the next",
		func(l judged) any { return known(l.Stride != 0, float64(l.Stride)) }, nil},
	{"working_set", "Working Set Bytes", document.Bytes, 0, "what one thread goes through",
		func(l judged) any { return positive(l.WorkingSet) }, func(judged) bool { return true }},
	{"served_by", "Data From", document.Text, 0, "the farthest level that much of its data comes from",
		func(l judged) any { return known(l.Level != "" && l.Bytes > 0, l.Level) }, nil},
	{"why", "Why", document.Text, 0, "the evidence for the limit, or what is lacking for one",
		func(l judged) any { return l.why() }, nil},
	{"wide", "Time with Full Vectors", document.Seconds, 6, "what it would take with this CPU's widest vectors",
		func(l judged) any { return known(l.Limit != limits.Unknown, l.pes*l.Wide) }, roughTime},
	{"trips", "Trips", document.Count, 0, "of all a PE's threads",
		func(l judged) any { return positive(l.pes * l.Trips) }, func(l judged) bool { return l.EstimatedTrips }},
	{"threads", "Threads", document.Count, 1, "of a PE that run it at once", func(l judged) any { return l.Threads }, nil},
	{"file", "File", document.Text, 0, "", func(l judged) any { return known(l.line.File != "", l.line.File) }, nil},
	{"line", "Line", document.Count, 0, "", func(l judged) any { return positive(l.line.Number) }, nil},
}

var patternNames = map[experiment.Pattern]string{experiment.NoPattern: "none", experiment.UnitStride: "unit",
	experiment.Strided: "strided", experiment.Irregular: "irregular"}

// limitSurvey returns what must take part in the reading, or nil if the table needs no such thing.
func (p *plan) limitSurvey() *limits.Some {
	if p.Preset.Name() != Limits || !hasLogs(p.code.original) || len(p.all.pes) == 0 {
		return nil
	}
	return limits.NewSurveyOf(p.code.original, p.machine, p.all.pes)
}

// judgeAll gives the code the limits of all loops, over the whole run.
func (e *Engine) judgeAll(ctx context.Context) error {
	c := e.code
	if c.limits != nil || !hasLogs(c.original) {
		return nil
	}
	survey := limits.NewSurvey(c.original, e.machine)
	if err := scan.Values(ctx, c.Blocks, e.progress, survey); err != nil {
		return err
	}
	c.limits = map[int32]*limits.Loop{}
	for _, l := range survey.LoopsAbove(0) {
		c.limits[int32(l.Index)] = &l
	}
	return nil
}

func (p *plan) limitsTable(survey *limits.Some) *document.Table {
	t := &document.Table{Name: Limits, Title: p.title, Options: p.Options(), Notes: []string{}, HideTotal: true, Keyed: true,
		Layout: p.layout(), Levels: []document.Level{{Key: "lo", Heading: "Loop"}}}
	if p.settings["show_data"] == "" {
		t.Leading = leadingLimitColumns
	}
	for _, c := range limitColumns {
		t.Columns = append(t.Columns, document.Column{Key: c.key, Heading: c.heading, Unit: c.unit, Decimals: c.decimals, About: c.about})
	}
	if t.Missing = p.whyNoLogs(); t.Missing != "" {
		return t
	}
	all := survey.LoopsAbove(0)
	rows := p.chooseLoops(all)
	if len(rows) == 0 {
		t.Missing = "No loop passes the selector and the threshold; -T drops the threshold."
		return t
	}
	t.Total = &document.Row{Label: "Total", Level: "to", Cells: make([]any, len(limitColumns))}
	for i, r := range rows {
		published := p.limitRow(r, &all[r.key.code])
		if t.Leading == 0 || p.Preset.detailed > 0 && i >= p.Preset.detailed {
			published.Details = nil
		}
		t.Total.Children = append(t.Total.Children, published)
		t.Total.Cells[0], t.Total.Cells[1] = t.Total.Number(0)+published.Number(0), t.Total.Number(1)+published.Number(1)
	}
	t.Notes = p.limitNotes(t, len(rows) < len(all))
	return t
}

// whyNoLogs is empty if there are logged loops to show.
func (p *plan) whyNoLogs() string {
	switch e := p.code.original; {
	case e.Run.Span != nil:
		return cannotBeCut
	case len(p.all.pes) == 0 && p.filter != nil:
		return p.noPEMeetsFilter()
	case hasLogs(e) && len(p.all.pes) > 0:
		return ""
	case isSampled(e):
		return needsLogs
	}
	return needsNewLogs
}

// chooseLoops applies the threshold and the selector. The key of a row is its place in all.
func (p *plan) chooseLoops(all []limits.Loop) (rows []*row) {
	loops := level{division: &division{}}
	if i := slices.IndexFunc(p.levels, func(l level) bool { return l.key() == "lo" }); i >= 0 {
		loops = p.levels[i]
	}
	var steps []*step
	for i, l := range all {
		r := &row{step: p.code.loopStep(int32(l.Index)), division: loops.division, key: rowKey{code: int32(i)}}
		if 100*l.Share > p.Least() && (loops.name == "" && loops.pattern == nil || r.passes(loops.selector)) {
			r.remark = ""
			rows, steps = append(rows, r), append(steps, &r.step)
		}
	}
	p.code.tellApart(steps)
	if loops.picks() {
		rows = pick(loops.selector, rows)
	}
	if p.settings["sort_by_lo"] == "yes" {
		slices.SortFunc(rows, byName)
	}
	return rows
}

func (p *plan) limitRow(r *row, loop *limits.Loop) *document.Row {
	l := judged{Loop: loop, pes: 1}
	if p.peRule == "sum" {
		l.pes = float64(len(p.all.pes))
	}
	if line := p.code.Loops[l.Index].Line; line != none {
		l.line = p.code.Lines[line]
	}
	if l.Line != none {
		l.at = p.code.Lines[l.Line]
	}
	row := &document.Row{Label: r.label, Level: "lo", Remark: r.remark, Limit: string(l.Limit)}
	for _, c := range limitColumns {
		cell := c.cell(l)
		if row.Cells = append(row.Cells, cell); cell != nil && c.isRough != nil && c.isRough(l) {
			row.Rough = append(row.Rough, c.key)
		}
	}
	row.Details = l.inWords(row)
	return row
}

func (p *plan) limitNotes(t *document.Table, isTrimmed bool) []string {
	rule := "avg"
	if p.peRule == "sum" {
		rule = "sum"
	}
	first := fmt.Sprintf("%s These loops hold %.0f%% of the time.", p.Preset.note, t.Total.Number(0))
	if len(p.all.pes) > 1 {
		first += fmt.Sprintf(" Times are the %s %s, and rates are a PE's.", ruleNames[rule], text.Counted(len(p.all.pes), "PE"))
	}
	notes := []string{first}
	if shown := p.Preset.detailed; t.Leading > 0 && shown > 0 && len(t.Total.Children) > shown {
		notes = append(notes, fmt.Sprintf("The first %d loops have their figures below them; -O limits gives those of all.", shown))
	} else if isTrimmed && p.Least() > 0 {
		notes = append(notes, fmt.Sprintf("Rows up to %g%% are left out; -T shows them.", p.Least()))
	}
	if p.peRule != rule || p.settings["aggr_th"] != "" || len(p.visible) > 1 {
		notes = append(notes, "A loop is judged once, for all PEs and threads. To judge one PE, give -s filter_input='pe==0'.")
	}
	return append(notes, ceilingNotes(p.code.Run.Ceilings)...)
}

// ceilingNotes says what loops were measured against.
func ceilingNotes(c *experiment.Ceilings) []string {
	if !c.IsUsable() {
		return []string{needsCeilings}
	}
	var widths, levels []string
	for _, w := range c.Widths {
		widths = append(widths, figure(w.GFLOPS)+" "+WidthName(w.Bits))
	}
	for _, level := range c.Levels {
		levels = append(levels, figure(level.Bandwidth)+" from "+level.Name)
	}
	return append([]string{fmt.Sprintf("Ceilings of one core of %s at %.2f GHz. GFLOP/s in doubles: %s. GB/s: %s (%s for all %s).",
		cmp.Or(c.Model, "this CPU"), c.GHz, strings.Join(widths, ", "), strings.Join(levels, ", "),
		figure(c.Memory().AllBandwidth), text.Counted(c.Cores, "core"))}, CeilingDoubts(c)...)
}

// CeilingDoubts is a note, if the measuring of the ceilings was disturbed.
func CeilingDoubts(c *experiment.Ceilings) []string {
	if len(c.Doubts) == 0 {
		return nil
	}
	return []string{"The ceilings may be too low, since their measuring was disturbed: " + strings.Join(c.Doubts, "; ") +
		". Run pat-run --calibrate on a quiet node, and then the job again."}
}
