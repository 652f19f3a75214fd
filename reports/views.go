package reports

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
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
