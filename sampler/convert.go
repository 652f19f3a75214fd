package sampler

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/sampler/convert"
	"pat/sampler/expdir"
)

// RawFiles is the raw files of a run, as they were when they were listed.
type RawFiles struct {
	Names  []string
	First  string // the path of the one that the run's command is taken from
	Denied error  // why this user may not read that
	AreOwn bool   // the run was this user's
	files  *convert.Files
}

// List finds the raw files of an experiment directory. The path of one raw file stands for a run of that process alone.
func List(path string) (*RawFiles, error) {
	list := convert.Single
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		list, path = convert.List, filepath.Join(path, expdir.Raw)
	}
	files, err := list(path)
	if err != nil {
		return nil, err
	}
	raw := &RawFiles{Names: files.Names(), Denied: files.Denied(), AreOwn: files.AreOwn(), files: files}
	if len(raw.Names) > 0 {
		raw.First = files.First()
	}
	return raw, nil
}

// AreNewer says whether the files hold anything that an experiment does not, given the Origin of its reports.Info.
func (r *RawFiles) AreNewer(origin experiment.Origin) bool { return r.files.AreNewer(origin) }

// ConvertOptions control a conversion. The zero value is ready.
type ConvertOptions struct {
	// Program is where the executable is now, if it has moved since the run.
	Program string
	// Progress, unless nil, is told how far the work has come.
	Progress func(step string, done, total int)
	// NamesOnly takes from each binary just the names in its symbol table, which is far quicker: no lines or loops.
	NamesOnly bool
	// Files, unless nil, is what List gave for the path. A running job may have added files since.
	Files *RawFiles

	// Shares is how many tasks divide the work. All must have the same Files.
	Shares int
	// Share, unless 0, has only that share written, for task 0 to take into the whole.
	Share int
	// Converted gives task 0 the file of another's share, to stay open until the end; or nil, to have it converted here.
	Converted func(share int) *os.File
}

// Convert reads the raw files of an experiment directory, or one raw file, and writes the run to w as an .ap2 file.
// It changes nothing in the directory. Missing and damaged files become notes in the result.
func Convert(ctx context.Context, w io.Writer, path string, options ConvertOptions) (err error) {
	if options.Files == nil {
		if options.Files, err = List(path); err != nil {
			return err
		}
	}
	inner := convert.Options{Program: options.Program, Progress: options.Progress, NamesOnly: options.NamesOnly,
		Shares: options.Shares}
	if options.Share < 0 || options.Share >= max(options.Shares, 1) {
		return fmt.Errorf("there is no share %d of %d; number them from 0", options.Share, options.Shares)
	} else if options.Share > 0 {
		return options.Files.files.ConvertShare(ctx, w, options.Share, inner)
	}
	inner.Converted = func(share int) (e *experiment.Experiment) {
		if share > 0 && options.Converted != nil {
			if file := options.Converted(share); file != nil {
				e, _ = ap2.ReadFile(file) // a damaged one is converted again
			}
		}
		return e
	}
	return options.Files.files.Convert(ctx, w, inner)
}
