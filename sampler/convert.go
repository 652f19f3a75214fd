package sampler

import (
	"context"
	"io"
	"path/filepath"

	"pat/sampler/convert"
	"pat/sampler/expdir"
)

// ConvertOptions control a conversion. The zero value is ready.
type ConvertOptions struct {
	// Program is where the executable is now, if it has moved since the run.
	Program string
	// Progress, unless nil, is told how far the work has come.
	Progress func(step string, done, total int)
}

// Convert reads the raw files of an experiment directory, and writes the run to w as an .ap2 file.
// It changes nothing in the directory. Missing and damaged files become notes in the result.
func Convert(ctx context.Context, w io.Writer, directory string, options ConvertOptions) error {
	files, err := convert.List(filepath.Join(directory, expdir.Raw))
	if err != nil {
		return err
	}
	return files.Convert(ctx, w, convert.Options{Program: options.Program, Progress: options.Progress})
}
