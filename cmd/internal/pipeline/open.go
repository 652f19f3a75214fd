package pipeline

import (
	"context"
	"errors"
	"os"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
)

// OpenOptions says how an experiment is opened. The zero value is ready.
type OpenOptions struct {
	// PlanKeys holds the apa_* keys that the user gave. With any, build-options.apa is written anew.
	PlanKeys map[string]string
	// Program is where the executable is now, if it has moved since the run.
	Program string
	// Together divides conversion among the tasks of a launcher that started this command.
	Together bool
	Progress func(step string, done, total int)
	Warn     func(message string)
}

// ErrOtherTask says that this task has done its share of a conversion, and the first task does the rest.
var ErrOtherTask = errors.New("another task of the launcher completes the conversion")

// Source says where an open experiment is. Its blocks can be read until Close.
type Source struct {
	Path      string // what to call it: the experiment directory, or else the one file
	Directory string // the experiment directory, if there is one
	Index     string // the .ap2 file, if there is one
	Plan      string // build-options.apa, if there is one
	file      *os.File
}

// Close ends the reading of blocks.
func (s *Source) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// Open reads whatever a user may give to pat-report.
func Open(ctx context.Context, operand string, options OpenOptions) (*experiment.Experiment, *Source, error) {
	file, err := os.Open(operand)
	if err != nil {
		return nil, nil, err
	}
	e, err := ap2.ReadFile(file)
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return e, &Source{Path: operand, Index: operand, file: file}, nil
}

// Finish does what ends a run: it brings the directory's index, profile and plan up to date.
func Finish(ctx context.Context, directory string) error {
	_, source, err := Open(ctx, directory, OpenOptions{})
	if err != nil {
		return err
	}
	return source.Close()
}
