package reports

import (
	"cmp"
	"context"
	"io"

	"pat/reports/internal/document"
	"pat/reports/internal/page"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

// writePage writes -f html. It always holds the default report; the tables that the options name are added to it.
func (r *Report) writePage(ctx context.Context, w io.Writer, run summary.Run) error {
	// These keys change numbers. The others shape tables, and would break a picture.
	var settings []string
	for _, key := range []string{"filter_input", "aggr_th", "time"} {
		if value := r.settings[key]; value != "" {
			settings = append(settings, key+"="+value)
		}
	}
	whole := *r
	whole.specs, whole.analyses = nil, nil
	whole.defaults = cmp.Or(r.defaults,
		&table.Request{Settings: settings, NoThresholds: r.options.NoThresholds, NoCounters: r.options.NoCounters})
	d, err := whole.document(ctx, run)
	if err != nil {
		return err
	}
	asked := &document.Document{}
	if len(r.specs)+len(r.analyses) > 0 {
		if asked, err = r.document(ctx, run); err != nil {
			return err
		}
	}
	p, err := page.New(ctx, page.Input{Run: run, Document: d, Request: *whole.defaults, Settings: settings,
		Asked: asked.Tables, Engine: table.New(run.Experiment, run.Machine, !r.options.NoPruning, r.options.Progress)})
	if err != nil {
		return err
	}
	return p.Write(w)
}
