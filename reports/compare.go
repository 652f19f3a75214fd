package reports

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"pat/reports/internal/compare"
	"pat/reports/internal/document"
	"pat/reports/internal/summary"
)

// Compare reports what got faster and slower from one run to another.
func (r *Report) Compare(ctx context.Context, w io.Writer, before, after *Experiment) error {
	return r.sideBySide(w, func(options compare.Options) (*document.Document, error) {
		return compare.Changes(ctx, before.run(), after.run(), options)
	})
}

// Scaling reports how runs of different sizes gain from their cores.
func (r *Report) Scaling(ctx context.Context, w io.Writer, experiments ...*Experiment) error {
	if len(experiments) < 2 {
		return errors.New("scaling takes two runs or more")
	}
	var runs []summary.Run
	for _, e := range experiments {
		runs = append(runs, e.run())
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
	for _, key := range slices.Sorted(maps.Keys(r.settings)) {
		if key == "filter_input" || key == "messages" || strings.HasPrefix(key, "aggr_") {
			r.options.Warn("--compare and --scaling take the mean over all PEs, so -s " + key + " does nothing")
		}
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

func (e *Experiment) run() summary.Run { return summary.NewRun(e.data, e.Path, e.Plan) }
