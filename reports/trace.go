package reports

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/otf2"
	"pat/reports/internal/summary"
	"pat/reports/internal/timeline"
	"pat/reports/internal/write"
)

func exportTrace(ctx context.Context, r *Report, w io.Writer, e *experiment.Experiment) error {
	return r.exportEvents(e, func() error { return write.Trace(ctx, w, e, r.options.Progress) })
}

// WriteArchive writes the files of an OTF2 archive, which Write packs into one zip file. create starts each in turn; its name
// is the archive's and an ending: "/0.evt" and the like, then ".def", and last ".otf2".
func (r *Report) WriteArchive(ctx context.Context, create func(ending string) (io.Writer, error), e *Experiment) error {
	part, err := r.narrowed(e.data)
	if err != nil {
		return err
	}
	return r.exportEvents(part, func() error { return otf2.Write(ctx, create, part, r.options.Progress) })
}

func exportZippedArchive(ctx context.Context, r *Report, w io.Writer, e *experiment.Experiment) error {
	zipped := zip.NewWriter(w)
	create := func(ending string) (io.Writer, error) { return zipped.Create("traces" + ending) }
	if err := r.exportEvents(e, func() error { return otf2.Write(ctx, create, e, r.options.Progress) }); err != nil {
		return err
	}
	return zipped.Close()
}

// exportEvents says what an export lacks.
func (r *Report) exportEvents(e *experiment.Experiment, export func() error) error {
	for _, warning := range summary.NewRun(e, "", "").Warnings(summary.Stacks{}, nil) {
		r.options.Warn(text.Printable(warning.Text))
	}
	err := export()
	switch {
	case err == nil:
		return warnOfUntimed(r, e)
	case !errors.Is(err, timeline.ErrNoEvents):
		return err
	case e.Run.Settings.Flag("PAT_RT_SUMMARY"):
		return fmt.Errorf("-f %s shows single calls, and this run kept only totals; set PAT_RT_SUMMARY=0 and run again", r.format.name)
	case e.Run.Span != nil:
		return errors.New("no call was kept in that span of time; widen -s time")
	}
	return errors.New("the run had no traced call, region or MPI call; trace functions with pat-build -u or -T, and run again")
}

// warnOfUntimed names the functions that have calls which were counted, but not timed.
func warnOfUntimed(r *Report, e *experiment.Experiment) error {
	untimed := map[string]bool{}
	for _, block := range e.Blocks {
		if err := block.Values(func(_ int, values []experiment.Value) error {
			for _, v := range values {
				if c := e.Contexts[v.Context]; v.Metric == experiment.Calls && c.Kind == experiment.KindFunction &&
					e.Contexts[c.Parent].Kind == experiment.KindDetached {
					untimed[e.Functions[c.Ref].Name] = true
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	const mostNamed = 5
	if names := slices.Sorted(maps.Keys(untimed)); len(names) > 0 {
		r.options.Warn("the trace lacks the calls that were counted but not timed, of " +
			text.Printable(text.Few(names, mostNamed, ", and %d more")))
	}
	return nil
}
