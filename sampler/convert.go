package sampler

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"pat/sampler/convert"
	"pat/sampler/expdir"
)

// RawFiles is the raw files of a run, as they were when they were listed.
type RawFiles = convert.Files

// List finds the raw files of an experiment directory. The path of one raw file stands for a run of its processes alone.
func List(path string) (*RawFiles, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() || err != nil && filepath.Ext(path) == expdir.RawExtension {
		return convert.Single(path)
	}
	return convert.List(filepath.Join(path, expdir.Raw))
}

// ConvertOptions control a conversion. The zero value is ready.
type ConvertOptions = convert.Options

// These divide a conversion into partial indexes. RawFiles.NewConverter begins that.
type (
	Converter = convert.Converter
	Range     = convert.Range
	Part      = convert.Part
	Parts     = convert.Parts
)

// Convert reads the raw files of an experiment directory, or one raw file, and writes the run to w as an .ap2 file.
// It changes nothing in the directory. Missing and damaged files become notes in the result.
func Convert(ctx context.Context, w io.Writer, path string, options ConvertOptions) (err error) {
	if options.Files == nil {
		if options.Files, err = List(path); err != nil {
			return err
		}
	}
	return options.Files.Convert(ctx, w, options)
}
