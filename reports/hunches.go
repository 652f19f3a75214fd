package reports

import (
	"context"
	"path/filepath"

	"pat/reports/internal/advice"
	"pat/reports/internal/scan"
	"pat/reports/internal/summary"
)

// Hunches returns remedies that the run makes plausible and that promise nothing, for a trial on this machine.
// Each finding has only a kind and remedies.
func (e *Experiment) Hunches(ctx context.Context) ([]Finding, error) {
	survey := advice.NewSurvey(summary.NewRun(e.data, e.Path, e.Plan))
	if err := scan.Values(ctx, e.data.Blocks, nil, survey); err != nil {
		return nil, err
	}
	return survey.Hunches(ctx)
}

// Binaries returns the paths of the programs and libraries that the run loaded.
func (e *Experiment) Binaries() (paths []string) {
	for _, module := range e.data.Modules {
		if filepath.IsAbs(module.Path) {
			paths = append(paths, module.Path)
		}
	}
	return paths
}
