package reports

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

const (
	briefFunctions = 10
	briefLoops     = 5
	briefFindings  = 3
)

// briefSpecs returns the tables of a summary: the profile, the loops if they were traced, and any API regions.
func briefSpecs(e *experiment.Experiment) ([]*table.Spec, error) {
	names := []string{"samp_profile"}
	if e.Run.Mode == experiment.Traced {
		names = []string{"profile", "loop_times"}
	}
	if slices.ContainsFunc(e.Contexts, func(c experiment.Context) bool { return c.Kind == experiment.KindRegion }) {
		names = append(names, "regions")
	}
	var specs []*table.Spec
	for _, name := range names {
		presets, err := table.Presets(name, false)
		if err != nil {
			return nil, err
		}
		spec, err := table.Parse(table.Request{Preset: presets[0]})
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// shorten cuts a document to about one screen, and puts the run's totals in its header.
func shorten(ctx context.Context, d *document.Document, engine *table.Engine, run summary.Run) error {
	totals, err := totalsOf(ctx, engine, run)
	if err != nil {
		return err
	}
	d.Header = append(slices.DeleteFunc(d.Header, func(fact document.Fact) bool { return fact.Key == "path" }), totals...)
	d.Details = nil
	d.Findings = d.Findings[:min(len(d.Findings), briefFindings)]
	for _, t := range d.Tables {
		t.Notes = nil
		keepLargest(t, "fu", briefFunctions)
		keepLargest(t, "lo", briefLoops)
		keepLargest(t, "ar", briefFunctions)
	}
	d.Next = slices.Insert(d.Next, 0, run.FullReport())
	return nil
}

func totalsOf(ctx context.Context, engine *table.Engine, run summary.Run) (document.Facts, error) {
	spec, err := table.Parse(table.Request{Columns: "pt,hm,rR,wR", Levels: "to"})
	if err != nil {
		return nil, err
	}
	tables, err := engine.Compute(ctx, spec)
	if err != nil || tables[0].Total == nil {
		return nil, err
	}
	total := tables[0].Total
	seconds, memory := total.Number(0), total.Number(1)
	facts := document.Facts{
		{Label: "Avg Process Time", Text: document.Number(seconds, 2) + " secs"},
		{Label: "High Memory", Text: fmt.Sprintf("%s MiBytes  %s MiBytes per PE",
			document.Number(memory*float64(run.Recorded()), 1), document.Number(memory, 1))},
	}
	for i, label := range []string{"I/O Read Rate", "I/O Write Rate"} {
		if rate := total.Number(2 + i); rate > 0 {
			facts = append(facts, document.Fact{Label: label, Text: document.Number(rate, 6) + " MiBytes/sec"})
		}
	}
	return facts, nil
}

// keepLargest drops all but some rows of a level, whichever rows they stand under.
func keepLargest(t *document.Table, level string, count int) {
	var rows []*document.Row
	t.Walk(func(row *document.Row, _ []*document.Row) {
		if row.Level == level {
			rows = append(rows, row)
		}
	})
	slices.SortStableFunc(rows, func(a, b *document.Row) int { return cmp.Compare(b.Number(0), a.Number(0)) })
	dropped := rows[min(len(rows), count):]
	var prune func(*document.Row)
	prune = func(row *document.Row) {
		row.Children = slices.DeleteFunc(row.Children, func(child *document.Row) bool { return slices.Contains(dropped, child) })
		for _, child := range row.Children {
			prune(child)
		}
	}
	if t.Total != nil {
		prune(t.Total)
	}
}
