package driver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/experiment/pprof"
	"pat/internal/whole"
	"pat/sampler"
	"pat/sampler/convert"
	"pat/sampler/expdir"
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
	quoted    []string // the files that its content comes from, besides code
}

// Close ends the reading of blocks.
func (s *Source) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// Open reads whatever a user may give to pat-report: an experiment directory, its index or its xf-files,
// one raw file, any .ap2 file, or a pprof profile. It first brings a directory's results up to date.
func Open(ctx context.Context, operand string, options OpenOptions) (*experiment.Experiment, *Source, error) {
	e, source, err := openAsStored(ctx, operand, options)
	if err == nil {
		e.SplitWaits()
	} else if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; its owner can share it with chmod -R g+rX, or go+rX for all", err)
	}
	return e, source, err
}

func openAsStored(ctx context.Context, operand string, options OpenOptions) (*experiment.Experiment, *Source, error) {
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	if directory, found := experimentDirectory(operand); found {
		return openDirectory(ctx, directory, options)
	}
	info, err := os.Stat(operand)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fmt.Errorf("%s does not exist; give an experiment directory, such as app+pat+1234-0s%s",
			operand, experimentsIn(filepath.Dir(operand)))
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, fmt.Errorf("%s is not an experiment directory: it holds neither %s nor %s%s",
			operand, expdir.Raw, expdir.Index, experimentsIn(operand))
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is not a regular file; save the experiment to one, and give that", operand)
	}
	if rank, _, _ := sampler.Task(); options.Together && rank > 0 {
		return nil, nil, ErrOtherTask
	}
	return openFile(ctx, operand, options)
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// experimentDirectory returns the directory that an operand stands for, if it stands for a whole one.
func experimentDirectory(operand string) (string, bool) {
	if exists(operand, expdir.Raw) || exists(operand, expdir.Index) {
		return filepath.Clean(operand), true
	}
	absolute, _ := filepath.Abs(operand) // the operand may be "." inside xf-files
	parent := filepath.Join(operand, "..")
	name := filepath.Base(absolute)
	return parent, (name == expdir.Index || name == expdir.Raw) && exists(parent, expdir.Raw)
}

// experimentsIn returns a clause that offers the experiments in a folder, or "".
func experimentsIn(folder string) string {
	const mostOffered = 3
	entries, _ := os.ReadDir(folder) // it is only a hint
	var found []string
	for _, entry := range entries {
		if len(found) < mostOffered && entry.IsDir() && strings.Contains(entry.Name(), "+") &&
			exists(folder, entry.Name(), expdir.Raw) {
			found = append(found, filepath.Join(folder, entry.Name()))
		}
	}
	if len(found) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(found, " or ") + "?"
}

// openFile goes by what a file holds, and by its name only to explain a failure.
func openFile(ctx context.Context, path string, options OpenOptions) (*experiment.Experiment, *Source, error) {
	source := &Source{Path: path, quoted: []string{path}}
	raw, rawErr := convert.Single(path)
	if rawErr == nil {
		d, err := whole.NewDraft(os.TempDir(), 0o600)
		if err != nil {
			return nil, nil, err
		}
		source.file = d.File
		e, err := convertInto(d, path, func() error { return raw.Convert(ctx, d, options.converting()) })
		return e, source, err
	}
	e, file, indexErr := readIndex(path)
	if indexErr == nil {
		source.Index, source.file = path, file
		return e, source, nil
	}
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case extension == expdir.RawExtension:
		return nil, nil, rawErr
	case extension == ".ap2" || !errors.Is(indexErr, ap2.ErrForeign):
		return nil, nil, indexErr
	}
	e, err := ImportProfile(path)
	if errors.Is(err, pprof.ErrNotProfile) {
		err = fmt.Errorf("%s is not an experiment directory, an .ap2 or .xf file, or a readable pprof profile%s",
			path, experimentsIn(filepath.Dir(path)))
	}
	return e, source, err
}

// openRegular opens an entry of an experiment directory, where anything may lie under any name.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; remove it", path)
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func readIndex(path string) (*experiment.Experiment, *os.File, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, nil, err
	}
	e, err := ap2.ReadFile(file)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return e, file, nil
}

func (o OpenOptions) converting() convert.Options {
	return convert.Options{Program: o.Program, Progress: o.Progress}
}

// convertInto reads back what write puts in the draft. If either fails, the draft is closed.
func convertInto(d *whole.Draft, name string, write func() error) (e *experiment.Experiment, err error) {
	if err = write(); err == nil {
		e, err = ap2.Read(d, d.Size(), name)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return e, nil
}

// isCurrent says whether an index holds all that converting again would give.
func isCurrent(e *experiment.Experiment, raw *convert.Files, options OpenOptions) bool {
	wasRunning := slices.ContainsFunc(e.Processes, func(p experiment.Process) bool { return p.Ending == experiment.Running })
	lacksNames := slices.ContainsFunc(e.Notes, func(n experiment.Note) bool { return n.Kind == experiment.ChangedBinary })
	if len(raw.Names()) < e.Origin.Files {
		return !raw.AreNewer(e.Origin)
	}
	return !wasRunning && !(lacksNames && options.Program != "") && !raw.AreNewer(e.Origin)
}
