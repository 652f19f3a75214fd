package reports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/advice"
	"pat/reports/internal/document"
	"pat/reports/internal/scan"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

// Write reports on one experiment.
func (r *Report) Write(ctx context.Context, w io.Writer, e *Experiment) error {
	part, err := r.narrowed(e.data)
	if err != nil {
		return err
	}
	if r.format.export != nil {
		return r.format.export(ctx, r, w, part)
	}
	run := summary.NewRun(part, e.Path, e.Plan)
	if r.format.page {
		return r.writePage(ctx, w, run)
	}
	d, err := r.document(ctx, run)
	if err != nil {
		return err
	}
	return r.write(w, d)
}

// narrowed returns the part of an experiment that -s asks for.
func (r *Report) narrowed(e *experiment.Experiment) (*experiment.Experiment, error) {
	part := *e
	if r.settings["source"] == "no" {
		part.DropText()
	}
	span := r.settings["time"]
	if span == "" {
		return &part, nil
	}
	if e.Run.Imported {
		return nil, errors.New("a pprof profile does not say when its samples fell; leave out -s time")
	}
	cut := part.Between(table.Span(span))
	if cut.Run.Span.From >= cut.Run.Span.To {
		held := cmp.Or(e.Run.Span, &experiment.Span{To: e.Length()})
		return nil, fmt.Errorf("-s time=%s lies outside the run, which covers %.2fs..%.2fs; -O phases shows what it did when",
			span, held.From.Seconds(), held.To.Seconds())
	}
	return cut, nil
}

func (r *Report) document(ctx context.Context, run summary.Run) (*document.Document, error) {
	specs, optional, err := r.specsFor(run.Experiment)
	if err != nil {
		return nil, err
	}
	engine := table.New(run.Experiment, run.Machine, !r.options.NoPruning, r.options.Progress)
	var survey *advice.Survey
	var others []scan.Consumer
	advises := r.analyses[table.Advice] || optional && !r.format.oneTable
	if run.Run.Span == nil && (advises || slices.ContainsFunc(specs, (*table.Spec).IsOfWaitCauses)) {
		survey = advice.NewSurvey(run)
		others = append(others, survey)
	}
	tables, err := engine.ComputeBeside(ctx, others, append(specs, summary.StacksSpec())...)
	if err != nil {
		return nil, err
	}
	stacks := summary.ReadStacks(tables[len(specs)])
	d := &document.Document{Header: run.Header(), Details: run.Details(stacks)}
	for i, t := range tables[:len(specs)] {
		if i == 0 || !optional || t.Total != nil && (r.options.NoThresholds || !table.IsSlight(t)) {
			d.Tables = append(d.Tables, t)
		}
	}
	d.Warnings = run.Warnings(stacks, d.Tables)
	if err := r.addViews(ctx, d, run, engine); err != nil {
		return nil, err
	}
	if err := r.analyse(ctx, d, run, survey, advises); err != nil {
		return nil, err
	}
	if optional {
		d.Tables = slices.DeleteFunc(d.Tables, func(t *document.Table) bool { return table.LacksFinding(t, d.Findings) })
	}
	run.Next(d)
	if r.format.brief {
		return d, shorten(ctx, d, engine, run)
	}
	return d, nil
}

// specsFor returns the tables to compute, and whether those after the first are shown only where they have data.
func (r *Report) specsFor(e *experiment.Experiment) (specs []*table.Spec, optional bool, err error) {
	specs, optional = slices.Clone(r.specs), len(r.specs)+len(r.analyses) == 0
	if optional && r.format.brief {
		specs, err = briefSpecs(e, *r.defaults)
		return specs, true, err
	}
	var presets []*table.Preset
	var request table.Request
	if optional {
		presets, request = table.Defaults(e), *r.defaults
	}
	if r.settings["traced_functions"] == "show" && !r.format.oneTable {
		more, _ := table.Presets("traced_functions", false)
		presets = append(presets, more...)
	}
	for _, request.Preset = range presets {
		spec, err := table.Parse(request)
		if err != nil {
			return nil, false, err
		}
		specs, request.Title = append(specs, spec), ""
	}
	if r.format.oneTable {
		specs = first(1, specs)
	}
	return specs, optional, nil
}

func (r *Report) write(w io.Writer, d *document.Document) error {
	if r.format.oneTable {
		for _, warning := range d.Warnings {
			r.options.Warn(text.Printable(warning.Text))
		}
		if t := d.Tables[0]; t.Total == nil {
			return fmt.Errorf("no data for the table %q. %s", t.Title, t.Missing)
		}
	}
	return r.format.write(r, w, d)
}
