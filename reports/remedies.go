package reports

import (
	"context"

	"pat/reports/internal/document"
	"pat/reports/internal/summary"
)

// The parts of the advice. docs/json.md describes their fields.
type (
	Finding  = document.Finding
	Remedy   = document.Remedy
	Variable = document.Variable
)

// Findings returns the run's advice, as -O advice gives it.
func (e *Experiment) Findings(ctx context.Context) ([]Finding, error) {
	r, err := New(Options{Tables: []Table{{Report: "advice"}}})
	if err != nil {
		return nil, err
	}
	d, err := r.document(ctx, summary.NewRun(e.data, e.Path, e.Plan))
	if err != nil {
		return nil, err
	}
	return d.Findings, nil
}
