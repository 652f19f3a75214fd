package reports

import (
	"context"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

// LeavesSourceOut tells whether -s source=no was given.
func (r *Report) LeavesSourceOut() bool { return r.settings["source"] == "no" }

// narrowed returns the part of an experiment that -s asks for.
func (r *Report) narrowed(e *experiment.Experiment) *experiment.Experiment {
	part := *e
	if r.LeavesSourceOut() {
		part.Sources = nil
	}
	return &part
}

// addViews completes the reports that are more than a table of the engine's.
func (r *Report) addViews(ctx context.Context, d *document.Document, engine *table.Engine) (err error) {
	for _, spec := range r.specs {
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
