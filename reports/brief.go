package reports

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

const (
	briefFunctions = 10
	briefLoops     = 5
	briefWaits     = 4
	briefFindings  = 3
)

// briefSpecs returns the tables of a summary: the profile, the loops if they were traced, any devices and API regions, and the waits.
func briefSpecs(e *experiment.Experiment, request table.Request) ([]*table.Spec, error) {
	names := []string{"samp_profile"}
	if e.Run.Mode == experiment.Traced {
		names = []string{"profile", "loop_times"}
	}
	if e.UsesDevices() {
		names = append(names, table.Accelerator+" "+table.BriefAccelerator, table.Devices+" dv=[max,min],pe=HIDE")
	}
	if table.HasRegions(e) {
		names = append(names, "regions")
	}
	names = append(names, "blocked", "locks")
	var specs []*table.Spec
	for _, name := range names {
		words, own := strings.Fields(name), request
		own.Settings = slices.Concat(words[1:], request.Settings)
		spec, err := table.Named(words[0], own)
		if err != nil {
			return nil, err
		}
		specs, request.Title = append(specs, spec), ""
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
	d.Findings = first(briefFindings, d.Findings)
	if v := d.Verdict; v != nil { // the factors of communication would take a second line
		v.Efficiencies = slices.DeleteFunc(v.Efficiencies, func(e document.Efficiency) bool {
			return !e.Low && (e.Key == "serialisation" || e.Key == "transfer")
		})
	}
	for _, t := range d.Tables {
		t.Notes = nil
		keepLargest(t, "fu", briefFunctions)
		keepLargest(t, "lo", briefLoops)
		keepLargest(t, "ar", briefFunctions)
		for _, level := range []string{"uf", "cs", "wc", "lh"} {
			keepLargest(t, level, briefWaits)
		}
	}
	d.Next = slices.Insert(d.Next, 0, run.FullReport())
	return nil
}

func totalsOf(ctx context.Context, engine *table.Engine, run summary.Run) (document.Facts, error) {
	tables, err := engine.Compute(ctx, table.MustParse("pt,hm,rt,rb,rR,wt,wb,wR", "to"))
	if err != nil || tables[0].Total == nil {
		return nil, err
	}
	total := tables[0].Total
	seconds, memory := total.Number(0), total.Number(1)
	facts := document.Facts{
		{Label: "Avg Process Time", Text: text.Number(seconds, 2) + " secs"},
		{Label: "High Memory", Text: fmt.Sprintf("%s MiBytes  %s MiBytes per PE",
			text.Number(memory*float64(run.Recorded()), 1), text.Number(memory, 1))},
	}
	for i, label := range []string{"I/O Read Rate", "I/O Write Rate"} {
		seconds, mebibytes, rate := total.Number(2+3*i), total.Number(3+3*i), total.Number(4+3*i)
		if rate > 0 && !table.IsSlightIO(seconds, mebibytes) {
			facts = append(facts, document.Fact{Label: label, Text: text.Number(rate, 6) + " MiBytes/sec"})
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
	kept := first(count, rows)
	var prune func(*document.Row)
	prune = func(row *document.Row) {
		row.Children = slices.DeleteFunc(row.Children, func(child *document.Row) bool {
			return child.Level == level && !slices.Contains(kept, child)
		})
		for _, child := range row.Children {
			prune(child)
		}
	}
	if t.Total != nil {
		prune(t.Total)
	}
}
