package reports

import (
	"errors"
	"os"

	"pat/internal/experiment/ap2"
	"pat/internal/opened"
)

// Experiment is one run, ready to be reported on. It has no exported fields; use Open.
type Experiment opened.Experiment

// Open opens an .ap2 file, such as the index.ap2 of an experiment directory. The caller must close it.
func Open(path string) (*Experiment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	e, err := ap2.ReadFile(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	e.SplitWaits()
	return (*Experiment)(opened.New(opened.Parts{Data: e, Path: path, File: file})), nil
}

// Close closes the experiment's file.
func (e *Experiment) Close() error {
	if file := e.parts().File; file != nil {
		return file.Close()
	}
	return nil
}

func (e *Experiment) parts() opened.Parts { return (*opened.Experiment)(e).Parts() }
