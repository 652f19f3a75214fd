package driver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"pat/internal/settings"
	"pat/reports"
	"pat/sampler/expdir"
)

// SummarySetting is 1 in a run that ends with a summary.
const SummarySetting = "PAT_RT_REPORT_SUMMARY"

// Finish does what ends a run: it brings the directory's index, profile and plan up to date, measures
// any ceilings that it lacks, and writes the summary if the run asked for one.
func Finish(ctx context.Context, directory string, summary io.Writer) error {
	var failure error
	ended := time.Now()
	source, err := Open(ctx, directory, OpenOptions{Warn: func(message string) { failure = errors.New(message) }})
	if err != nil {
		return err
	}
	source.calibrateAfter(ctx, ended, summary)
	if settings.Values(source.Info().Settings).Flag(SummarySetting) {
		err = writeReport(ctx, summary, source, reports.Options{Format: "summary"})
	}
	return errors.Join(failure, err, source.Close())
}

// writeReport reports on an experiment directory, and keeps a copy in it.
func writeReport(ctx context.Context, w io.Writer, source *Source, options reports.Options) error {
	report, err := reports.New(options)
	if err != nil {
		return err
	}
	// A summary quotes neither arguments nor source, and its place is the program's own output.
	if options.Format != "summary" {
		if err := source.Guard(w, options.Warn); err != nil {
			return err
		}
	}
	var page bytes.Buffer
	if err := report.Write(ctx, &page, source.Experiment); err != nil {
		return err
	}
	// The copy comes first, since no one may be listening any more.
	path := filepath.Join(source.Directory, expdir.Summary)
	if err = makeFolder(filepath.Dir(path)); err == nil {
		err = source.publish(path, func(w io.Writer) error {
			_, err := w.Write(page.Bytes())
			return err
		})
	}
	_, _ = page.WriteTo(w)
	return err
}
