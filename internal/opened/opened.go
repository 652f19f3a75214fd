// Package opened carries an experiment from the commands into package reports.
//
// reports.Experiment is defined as this package's Experiment. A defined type has none of the methods of its
// origin and this one has no exported field, so the data model stays out of what reports promises. The commands,
// which convert raw files and read profiles on their own, say (*reports.Experiment)(opened.New(...)).
package opened

import (
	"io"

	"pat/internal/experiment"
)

// Experiment hides its Parts.
type Experiment struct{ parts Parts }

// Parts is an experiment, and where it lies.
type Parts struct {
	Data *experiment.Experiment
	Path string    // as the user would type it
	Plan string    // its .apa file, if there is one
	File io.Closer // that the blocks are read from; nil when another closes it
}

// New wraps the parts.
func New(parts Parts) *Experiment { return &Experiment{parts} }

// Parts unwraps them.
func (e *Experiment) Parts() Parts { return e.parts }
