package compare

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/summary"
)

// Scaling shows how the program, and each function, gains from more cores. The run with the fewest is the base.
func Scaling(ctx context.Context, runs []summary.Run, options Options) (*document.Document, error) {
	profiles, traced, err := read(ctx, runs, options)
	if err != nil {
		return nil, err
	}
	d := newDocument(profiles)
	slices.SortStableFunc(profiles, func(a, b *profile) int { return cmp.Compare(a.cores(), b.cores()) })
	if profiles[0].cores() == profiles[len(profiles)-1].cores() {
		return nil, fmt.Errorf("all the runs used %s; give runs of different sizes, or use --compare",
			text.Counted(profiles[0].cores(), "core"))
	}
	s := scaling{profiles, options}
	d.Header = slices.Insert(d.Header, 0, s.headline())
	d.Tables = appendUnlessEmpty([]*document.Table{s.program(), s.functions(traced)}, s.kernels(), s.waits())
	return d, nil
}

func (p *profile) cores() int { return int(math.Round(float64(p.pes) * p.threads)) }

func (p *profile) timeColumn() document.Column {
	return seconds("time_"+p.name, fmt.Sprintf("Time %s (%d)", p.name, p.cores()))
}

type scaling struct {
	runs []*profile
	Options
}

// ideal is what a time in one run should become in a larger one.
func (s scaling) ideal(seconds float64, from, to *profile) float64 {
	if s.Weak {
		return seconds
	}
	return seconds * float64(from.cores()) / float64(to.cores())
}

func (s scaling) program() *document.Table {
	base, kind := s.runs[0], "The problem is taken to stay the same; if it grows with the cores, give -s scaling=weak."
	if s.Weak {
		kind = "The problem is taken to grow with the cores, so the ideal time stays the same."
	}
	t := &document.Table{Name: "scaling_program", Title: "Speed-up and Efficiency", HideTotal: true,
		Notes:  []string{"Time is the wall time of the slowest PE. Cores are PEs times their working threads.", kind},
		Levels: []document.Level{{Key: "run", Heading: "Run"}},
		Columns: []document.Column{{Key: "cores", Heading: "Cores", Unit: document.Count},
			{Key: "pes", Heading: "PEs", Unit: document.Count},
			seconds("time", "Time"), {Key: "speedup", Heading: "Speed-up", Unit: document.Ratio, Decimals: 2},
			percent("efficiency%", "Efficiency")}}
	t.Total = &document.Row{Label: "Total", Level: "to", Cells: make([]any, len(t.Columns))}
	for _, p := range s.runs {
		if !p.hasWall {
			t.Notes = append(t.Notes, "The wall time of "+p.name+" is not known, so its CPU time stands in.")
		}
		ideal := s.ideal(base.elapsed, base, p)
		t.Total.Children = append(t.Total.Children, &document.Row{Label: p.name, Level: "run", Remark: p.Path, Cells: []any{
			float64(p.cores()), float64(p.pes), p.elapsed,
			ratio(ideal*float64(p.cores())/float64(base.cores()), p.elapsed), ratio(100*ideal, p.elapsed)}})
	}
	return t
}

func (s scaling) functions(traced bool) *document.Table {
	t := &document.Table{Name: "scaling_functions", Title: "Scaling by Function, in " + timeName(traced),
		Levels:  []document.Level{{Key: "fu", Heading: "Function"}},
		Columns: s.columns(),
		Notes: []string{measureNote(traced), "Lost Time is what the largest run takes beyond ideal scaling from the smallest. " +
			"A function stops scaling at the first run that gains less than half of what it should, beyond sampling noise."}}
	hot := map[string]bool{}
	for _, p := range s.runs {
		for name, amount := range p.functions {
			if s.NoThresholds || amount.seconds > threshold*p.total.seconds {
				hot[name] = true
			}
		}
	}
	t.Total = s.row("Total", "to", func(p *profile) amount { return p.total })
	for name := range hot {
		t.Total.Children = append(t.Total.Children, s.row(name, "fu", func(p *profile) amount { return p.functions[name] }))
	}
	slices.SortFunc(t.Total.Children, func(a, b *document.Row) int {
		return cmp.Or(cmp.Compare(b.Number(0), a.Number(0)), cmp.Compare(a.Label, b.Label))
	})
	return t
}

// columns are those that row fills.
func (s scaling) columns() []document.Column {
	columns := []document.Column{seconds("lost", "Lost Time"), percent("efficiency%", "Efficiency")}
	for _, p := range s.runs {
		columns = append(columns, p.timeColumn())
	}
	return columns
}

func (s scaling) row(label, level string, in func(*profile) amount) *document.Row {
	base, last := s.runs[0], s.runs[len(s.runs)-1]
	ideal := s.ideal(in(base).seconds, base, last)
	row := &document.Row{Label: label, Level: level, Cells: []any{in(last).seconds - ideal, ratio(100*ideal, in(last).seconds)}}
	for i, p := range s.runs {
		row.Cells = append(row.Cells, in(p).seconds)
		if i == 0 || row.Remark != "" || p.cores() == s.runs[i-1].cores() {
			continue
		}
		// Halfway between the ideal time and that of no gain at all.
		previous := s.runs[i-1]
		bearable := s.ideal(in(previous).seconds, previous, p) * (1 + float64(p.cores())/float64(previous.cores())) / 2
		if in(p).seconds-bearable > noise(in(p), in(previous)) {
			row.Remark = fmt.Sprintf("stops scaling at %d cores", p.cores())
		}
	}
	return row
}
