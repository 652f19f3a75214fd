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
	"pat/reports/internal/document"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
	"pat/reports/internal/write"
)

// LeavesSourceOut tells whether -s source=no was given.
func (r *Report) LeavesSourceOut() bool { return r.settings["source"] == "no" }

// narrowed returns the part of an experiment that -s asks for.
func (r *Report) narrowed(e *experiment.Experiment) (*experiment.Experiment, error) {
	part := *e
	if r.LeavesSourceOut() {
		part.Sources = nil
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

// addViews completes the reports that are more than a table of the engine's.
func (r *Report) addViews(ctx context.Context, d *document.Document, engine *table.Engine) (err error) {
	for i, spec := range r.specs {
		if spec.Preset.Name() == "phases" {
			if d.Tables[i], err = engine.Phases(ctx, spec); err != nil {
				return err
			}
		}
		if spec.Preset.Name() == "source" && !r.format.oneTable {
			if d.Listings, err = engine.Listings(ctx, spec, spec.Least()); err != nil {
				return err
			}
			if len(d.Listings) == 0 {
				d.Warnings = append(d.Warnings, document.Message{Kind: "no-source",
					Text: "No function of that share has source lines to list. Compile with -g and run again, or add -T."})
			}
		}
	}
	return nil
}

func exportTrace(ctx context.Context, r *Report, w io.Writer, e *experiment.Experiment) error {
	for _, warning := range summary.NewRun(e, "", "").Warnings(summary.Stacks{}, nil) {
		r.options.Warn(warning.Text)
	}
	err := write.Trace(ctx, w, e, r.options.Progress)
	switch {
	case err == nil:
		return warnOfUntimed(r, e)
	case !errors.Is(err, write.ErrNoEvents):
		return err
	case e.Run.Settings["PAT_RT_SUMMARY"] != "0":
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
	names := slices.Sorted(maps.Keys(untimed))
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
	}
	if len(names) > 0 {
		r.options.Warn("the trace lacks the calls that were counted but not timed, of " + strings.Join(names, ", "))
	}
	return nil
}
