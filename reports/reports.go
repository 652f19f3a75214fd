// Package reports turns experiments into tables and exports. docs/tables.md describes the words that it takes.
package reports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/advice"
	"pat/reports/internal/compare"
	"pat/reports/internal/document"
	"pat/reports/internal/scan"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

// Table asks for tables in the words of the command line. What it gives overrides the predefined report.
type Table struct {
	Report   string   // -O: one name; without it and -d and -b, the default report
	Columns  string   // -d
	Levels   string   // -b
	Settings []string // -s
	Caption  string   // -C
	Place    string   // where the words were written, to start an error with
}

// Options says what to report, and how. The zero value gives the default report as text.
type Options struct {
	Tables       []Table
	Format       string // one of Formats
	NoThresholds bool
	NoPruning    bool
	NoCounters   bool
	Verbose      bool
	Progress     func(step string, done, total int)
	Warn         func(message string) // for what has no place in the output
	// Save stores a file that a report makes beside its output, such as a placement of ranks. Without it there are none.
	Save func(name string, content []byte) error
}

// Input is an experiment, and where it lies.
type Input struct {
	Experiment *experiment.Experiment
	Path       string // as the user would type it
	Plan       string // its .apa file, if there is one
}

func (in Input) run() summary.Run {
	return summary.NewRun(in.Experiment, in.Path, in.Plan)
}

// Report is a set of options that have been checked, ready for any number of experiments.
type Report struct {
	options  Options
	format   format
	specs    []*table.Spec
	defaults *table.Request  // what to apply to the tables of the default report, if that is asked for
	analyses map[string]bool // the reports that are no tables of the engine
	settings map[string]string
}

// New checks the options.
func New(options Options) (*Report, error) {
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	r := &Report{options: options, analyses: map[string]bool{}, settings: map[string]string{}}
	var err error
	if r.format, err = findFormat(options.Format, options.Warn); err != nil {
		return nil, err
	}
	if _, err := experiment.UserLibraries(); err != nil {
		return nil, err
	}
	if len(options.Tables) == 0 {
		options.Tables = []Table{{}}
	}
	var warnings []string
	for _, t := range options.Tables {
		if err := r.add(t, &warnings); err != nil && t.Place != "" {
			return nil, fmt.Errorf("%s: %w", t.Place, err)
		} else if err != nil {
			return nil, err
		}
	}
	for _, warning := range slices.Compact(slices.Sorted(slices.Values(warnings))) {
		options.Warn(warning)
	}
	if r.format.oneTable && (r.analyses[table.Advice] || r.analyses[table.RankOrder] && len(r.specs) > 0) {
		return nil, fmt.Errorf("-f %s holds one table and nothing else; use -f json", r.format.name)
	}
	if len(r.specs) > 1 && r.format.oneTable {
		return nil, fmt.Errorf("-f %s holds one table, and -O asks for %d; name one, such as %s, or use -f json",
			r.format.name, len(r.specs), cmp.Or(r.specs[0].Preset.Name(), "profile"))
	}
	return r, nil
}

func (r *Report) add(t Table, warnings *[]string) (err error) {
	request := table.Request{Columns: t.Columns, Levels: t.Levels, Settings: t.Settings, Title: t.Caption,
		NoThresholds: r.options.NoThresholds || r.format.stacks, NoCounters: r.options.NoCounters}
	var presets []*table.Preset
	switch {
	case table.Analysis(t.Report) != "":
		r.analyses[table.Analysis(t.Report)], presets = true, []*table.Preset{}
	case t.Report != "":
		if presets, err = table.Presets(t.Report, !r.format.oneTable && t.Columns+t.Levels == ""); err != nil {
			return err
		}
		if presets == nil {
			*warnings = append(*warnings, fmt.Sprintf("Pat has no report %s, and goes on without it", t.Report))
		}
	case r.format.stacks:
		request.Columns, request.Levels = cmp.Or(t.Columns, "sa"), cmp.Or(t.Levels, "ct")
		request.Settings = append([]string{"aggr_pe=sum,aggr_th=sum"}, t.Settings...)
		presets = []*table.Preset{nil}
	case t.Columns+t.Levels != "":
		presets = []*table.Preset{nil}
	}
	spec, err := table.Parse(request)
	if err != nil {
		return err
	}
	maps.Copy(r.settings, spec.Settings())
	*warnings = append(*warnings, spec.Warnings...)
	if presets == nil {
		r.defaults = &request
	}
	for _, request.Preset = range presets {
		if spec, err = table.Parse(request); err != nil {
			return err
		}
		r.specs = append(r.specs, spec)
	}
	return nil
}

// Settings returns what -s gave the keys that start with a prefix.
func (r *Report) Settings(prefix string) map[string]string {
	settings := maps.Clone(r.settings)
	maps.DeleteFunc(settings, func(key, _ string) bool { return !strings.HasPrefix(key, prefix) })
	return settings
}

// HoldsSeveral tells whether the reports of several experiments may follow one another in one output.
func (r *Report) HoldsSeveral() bool {
	return !r.format.oneTable && !r.format.page && r.format.export == nil
}

// Write reports on one experiment.
func (r *Report) Write(ctx context.Context, w io.Writer, in Input) error {
	var err error
	if in.Experiment, err = r.narrowed(in.Experiment); err != nil {
		return err
	}
	if r.format.export != nil {
		return r.format.export(ctx, r, w, in.Experiment)
	}
	if r.format.page {
		return r.writePage(ctx, w, in.run())
	}
	d, err := r.document(ctx, in.run())
	if err != nil {
		return err
	}
	return r.write(w, d)
}

func (r *Report) document(ctx context.Context, run summary.Run) (*document.Document, error) {
	specs, optional, err := r.specsFor(run.Experiment)
	if err != nil {
		return nil, err
	}
	engine := table.New(run.Experiment, !r.options.NoPruning, r.options.Progress)
	var survey *advice.Survey
	var others []scan.Consumer
	if run.Run.Span == nil && (r.analyses[table.Advice] || optional && !r.format.oneTable) {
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
		if t.Total != nil || i == 0 || !optional {
			d.Tables = append(d.Tables, t)
		}
	}
	d.Warnings = run.Warnings(stacks, d.Tables)
	if err := r.addViews(ctx, d, engine); err != nil {
		return nil, err
	}
	if err := r.analyse(ctx, d, run, survey); err != nil {
		return nil, err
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
		specs, err = briefSpecs(e)
		return specs, true, err
	}
	var presets []*table.Preset
	var request table.Request
	if optional {
		presets, request = table.Defaults(e), *r.defaults
	}
	if r.settings["traced_functions"] == "show" {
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
		specs = specs[:min(len(specs), 1)]
	}
	return specs, optional, nil
}

func (r *Report) write(w io.Writer, d *document.Document) error {
	if r.format.oneTable {
		for _, warning := range d.Warnings {
			r.options.Warn(warning.Text)
		}
		if t := d.Tables[0]; t.Total == nil {
			return fmt.Errorf("no data for the table %q. %s", t.Title, t.Missing)
		}
	}
	return r.format.write(r, w, d)
}

// Compare reports what got faster and slower from one run to another.
func (r *Report) Compare(ctx context.Context, w io.Writer, before, after Input) error {
	return r.sideBySide(w, func(options compare.Options) (*document.Document, error) {
		return compare.Changes(ctx, before.run(), after.run(), options)
	})
}

// Scaling reports how runs of different sizes gain from their cores.
func (r *Report) Scaling(ctx context.Context, w io.Writer, inputs ...Input) error {
	if len(inputs) < 2 {
		return errors.New("scaling takes two runs or more")
	}
	var runs []summary.Run
	for _, in := range inputs {
		runs = append(runs, in.run())
	}
	return r.sideBySide(w, func(options compare.Options) (*document.Document, error) {
		return compare.Scaling(ctx, runs, options)
	})
}

func (r *Report) sideBySide(w io.Writer, build func(compare.Options) (*document.Document, error)) error {
	if r.format.export != nil || r.format.stacks {
		return fmt.Errorf("-f %s holds one run; for several, use -f rpt, html, csv or json", r.format.name)
	}
	if r.settings["time"] != "" {
		return errors.New("--compare and --scaling take whole runs; leave out -s time")
	}
	if len(r.specs)+len(r.analyses) > 0 {
		r.options.Warn("--compare and --scaling have tables of their own, so -O, -d and -b do nothing")
	}
	d, err := build(compare.Options{Prune: !r.options.NoPruning, NoThresholds: r.options.NoThresholds,
		Weak: r.settings["scaling"] == "weak", Progress: r.options.Progress})
	if err != nil {
		return err
	}
	for _, t := range d.Tables {
		t.Layout = document.Layout(r.settings["show_data"])
	}
	return r.write(w, d)
}
