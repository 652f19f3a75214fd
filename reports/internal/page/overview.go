package page

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"pat/internal/text"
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
	words := []string{string(run.Mode) + " run", text.Counted(run.PEs, "PE")}
	if threads := m.Run.Machine.MostThreads(); threads > 1 {
		words[1] += " of " + text.Counted(threads, "thread")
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
		if listing.Shows(place.File, place.Line) {
			return append(links, link{Text: fmt.Sprintf("%s:%d", path.Base(place.File), place.Line),
				Target: lineID(i, place.Line)})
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
