package reports

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/summary"
	"pat/reports/internal/timeline"
	"pat/reports/internal/write"
)

func exportTrace(ctx context.Context, r *Report, w io.Writer, e *experiment.Experiment) error {
	for _, warning := range summary.NewRun(e, "", "").Warnings(summary.Stacks{}, nil) {
		r.options.Warn(text.Printable(warning.Text))
	}
	err := write.Trace(ctx, w, e, r.options.Progress)
	switch {
	case err == nil:
		return warnOfUntimed(r, e)
	case !errors.Is(err, timeline.ErrNoEvents):
		return err
	case e.Run.Settings.Flag("PAT_RT_SUMMARY"):
		return errors.New("-f trace shows single calls, and this run kept only totals; set PAT_RT_SUMMARY=0 and run again")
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
