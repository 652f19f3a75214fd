package driver

import (
	"bytes"
	"context"
	"io"
	"path/filepath"

	"pat/internal/experiment"
	"pat/internal/opened"
	"pat/reports"
	"pat/sampler/expdir"
)

// SummarySetting is 1 in a run that ends with a summary.
const SummarySetting = "PAT_RT_REPORT_SUMMARY"

// Reportable returns the source's experiment as package reports takes it.
func (s *Source) Reportable(e *experiment.Experiment) *reports.Experiment {
	return (*reports.Experiment)(opened.New(opened.Parts{Data: e, Path: s.Path, Plan: s.Plan}))
}

// writeReport reports on an experiment directory, and keeps a copy in it.
func writeReport(ctx context.Context, w io.Writer, e *experiment.Experiment, source *Source, options reports.Options) error {
	report, err := reports.New(options)
	if err != nil {
		return err
	}
	// A summary quotes neither arguments nor source, and its place is the program's own output.
	if options.Format != "summary" {
		if err := source.Guard(w, e, options.Warn); err != nil {
			return err
		}
	}
	var page bytes.Buffer
	if err := report.Write(ctx, &page, source.Reportable(e)); err != nil {
		return err
	}
	// The copy comes first, since no one may be listening any more.
	path := filepath.Join(source.Directory, expdir.Summary)
	if err = makeFolder(filepath.Dir(path)); err == nil {
		err = source.publish(e, path, func(w io.Writer) error {
			_, err := w.Write(page.Bytes())
			return err
		})
	}
	_, _ = page.WriteTo(w)
	return err
}
