package page

import (
	"cmp"
	"fmt"
	"slices"

	"path"

	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

type verdict struct {
	*document.Verdict
	Classes map[string]string // of the parts, by key
}

// finding is a finding with the way to its evidence.
type finding struct {
	document.Finding
	Healthy bool
	Links   []link
}

// link leads to a part of the page, and marks the rows of a function there.
type link struct{ Text, Target, Function string }

func (m *maker) subtitle() []string {
	run := m.Run.Run
	words := []string{string(run.Mode) + " run", document.Counted(run.PEs, "PE")}
	if threads := m.Run.Machine.MostThreads(); threads > 1 {
		words[1] += " of " + document.Counted(threads, "thread")
	}
	if !run.Start.IsZero() {
		words = append(words, run.Start.Format("2 Jan 2006, 15:04"))
	}
	return append(words, m.Settings...)
}

func (m *maker) overview() {
	v, d := m.view("overview"), m.Document
	if d.Verdict != nil {
		v.add(block{ID: "verdict", Verdict: &verdict{d.Verdict, partClasses}})
	}
	v.addWarnings(d)
	var findings []finding
	for _, f := range d.Findings {
		findings = append(findings, finding{f, f.Kind == document.Healthy, m.evidence(f)})
	}
	if len(findings) > 0 {
		v.add(block{ID: "findings", Title: "Findings", Findings: findings})
	}
	if hottest := m.hottest(); len(hottest.Rows) > 0 {
		v.add(block{ID: "hottest", Title: "Hottest functions", Bars: hottest})
	}
	if len(d.Next) > 0 {
		v.add(block{ID: "next", Title: "Next", Steps: d.Next})
	}
}

func (v *view) addWarnings(d *document.Document) {
	if len(d.Warnings) > 0 {
		v.add(block{ID: "warnings", Title: "Before you trust the numbers", Warnings: d.Warnings})
	}
}

func (m *maker) evidence(f document.Finding) (links []link) {
	place := cmp.Or(f.Place, &document.Place{})
	presets, _ := table.Presets(f.Table, false) // a finding need not name any
	for _, t := range m.tables {
		if slices.ContainsFunc(presets, func(p *table.Preset) bool { return p.Name() == t.Name }) {
			links = append(links, link{t.Title, "table-" + t.Name, place.Function})
		}
	}
	for i, listing := range m.listings {
		if listing.File == place.File && slices.ContainsFunc(listing.Lines, func(l document.ListedLine) bool {
			return l.Number == place.Line
		}) {
			return append(links, link{Text: fmt.Sprintf("%s:%d", path.Base(place.File), place.Line), Target: lineID(i, place.Line)})
		}
	}
	return links
}

const hottestFunctions = 8

// hottest draws the first rows of the profile.
func (m *maker) hottest() *bars {
	b := &bars{Named: true}
	profile := m.view("functions").Blocks[0]
	if profile.Table == nil || !profile.Table.Flat {
		return b
	}
	for _, row := range profile.Table.Rows[:min(len(profile.Table.Rows), hottestFunctions)] {
		b.Rows = append(b.Rows, bar{Label: row.Label, Text: row.Cells[0].Text, Link: profile.ID,
			Parts: []part{{row.Class, row.Group, row.size}}})
		b.Longest = max(b.Longest, row.size)
	}
	return b
}

// Several makes the page of a comparison or of a scaling study.
func Several(d *document.Document) *Page {
	v := &view{ID: "runs", Title: "Runs", Search: true}
	p := &Page{Title: "Comparison", Views: []*view{v}}
	if t := d.Tables[0]; t.Name == "scaling_program" {
		p.Title = "Scaling"
		v.add(block{ID: "speedup", Title: "Speed-up", Bars: speedUps(t), Notes: []string{"The tick marks ideal scaling."}})
	} else {
		v.add(block{ID: "change", Title: headline(t.Total), Bars: beforeAndAfter(t.Total), Notes: t.Notes[:1]})
	}
	v.add(block{ID: "facts", Facts: d.Header})
	v.addWarnings(d)
	v.SearchAt = len(v.Blocks)
	for _, t := range d.Tables {
		v.add(tableBlock(t, "table-"+t.Name))
	}
	return p
}

// The columns of the tables of package compare.
const (
	changePercent, timeA, timeB = 1, 2, 3
	cores, speedUp              = 0, 3
)

func headline(total *document.Row) string {
	change := total.Number(changePercent)
	switch {
	case total.Remark == "faster":
		return fmt.Sprintf("B takes %s%% less time than A", document.Number(-change, 1))
	case total.Remark == "slower":
		return fmt.Sprintf("B takes %s%% more time than A", document.Number(change, 1))
	case total.Remark == "within noise":
		return fmt.Sprintf("The change of %s%% from A to B is within the noise of sampling", document.Number(change, 1))
	}
	return "A and B take about the same time"
}

func beforeAndAfter(total *document.Row) *bars {
	a, b := total.Number(timeA), total.Number(timeB)
	return &bars{Longest: max(a, b), Rows: []bar{
		{Label: "Run A", Text: document.Duration(a), Parts: []part{{"other", "A", a}}},
		{Label: "Run B", Text: document.Duration(b), Parts: []part{{"user", "B", b}}}}}
}

func speedUps(t *document.Table) *bars {
	b, runs := &bars{}, t.Total.Children
	for _, run := range runs {
		gain, ideal := run.Number(speedUp), run.Number(cores)/runs[0].Number(cores)
		b.Rows = append(b.Rows, bar{Label: run.Label + ", " + document.Counted(int(run.Number(cores)), "core"),
			Text: document.Number(gain, 2) + "×", Parts: []part{{"user", "Speed-up", gain}}, Tick: ideal})
		b.Longest = max(b.Longest, gain, ideal)
	}
	return b
}
