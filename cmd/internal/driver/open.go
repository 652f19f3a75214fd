package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"pat/internal/paths"
	"pat/internal/whole"
	"pat/reports"
	"pat/sampler"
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

// errOtherTask says that this task has done its share of a conversion, and the first task does the rest.
var errOtherTask = errors.New("another task of the launcher completes the conversion")

// Source is an open experiment, and where it is. Its Path is the experiment directory, or else the one file.
type Source struct {
	*reports.Experiment
	Directory string   // the experiment directory, if there is one
	Index     string   // the .ap2 file, if there is one
	quoted    []string // the files that its content comes from, besides code
}

// Open reads whatever a user may give to pat-report: an experiment directory, its index or its xf-files,
// one raw file, any .ap2 file, or a pprof profile. It first brings a directory's results up to date.
func Open(ctx context.Context, operand string, options OpenOptions) (source *Source, err error) {
	defer func() {
		if err == nil {
			source.takeCachedCeilings()
		} else if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; its owner can share it with chmod -R g+rX, or go+rX for all", err)
		}
	}()
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	if directory, found := experimentDirectory(operand); found {
		return openDirectory(ctx, directory, options)
	}
	info, err := os.Stat(operand)
	switch {
	case err != nil && isMember(operand):
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; give an experiment directory, such as app+pat+1234-0s%s",
			operand, experimentsIn(filepath.Dir(operand)))
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is not an experiment directory: it holds neither %s nor %s%s",
			operand, expdir.Raw, expdir.Index, experimentsIn(operand))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; save the experiment to one, and give that", operand)
	}
	if rank, _, _ := sampler.Task(); options.Together && rank > 0 {
		return nil, errOtherTask
	}
	return openFile(ctx, operand, options)
}

// isMember tells the name of a raw file that lies in its node's.
func isMember(path string) bool {
	_, err := sampler.List(path)
	return err == nil
}

// experimentDirectory returns the directory that an operand stands for, if it stands for a whole one.
func experimentDirectory(operand string) (string, bool) {
	if paths.Exists(operand, expdir.Raw) || paths.Exists(operand, expdir.Index) {
		return filepath.Clean(operand), true
	}
	absolute, _ := filepath.Abs(operand) // the operand may be "." inside xf-files
	parent := filepath.Join(operand, "..")
	name := filepath.Base(absolute)
	return parent, (name == expdir.Index || name == expdir.Raw) && paths.Exists(parent, expdir.Raw)
}

// experimentsIn returns a clause that offers the experiments in a folder, or "".
func experimentsIn(folder string) string {
	const mostOffered = 3
	entries, _ := os.ReadDir(folder) // it is only a hint
	var found []string
	for _, entry := range entries {
		if len(found) < mostOffered && entry.IsDir() && strings.Contains(entry.Name(), "+") &&
			paths.Exists(folder, entry.Name(), expdir.Raw) {
			found = append(found, filepath.Join(folder, entry.Name()))
		}
	}
	if len(found) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(found, " or ") + "?"
}

// openFile goes by what a file holds, and by its name only to explain a failure.
func openFile(ctx context.Context, path string, options OpenOptions) (source *Source, err error) {
	source = &Source{quoted: []string{path}}
	raw, rawErr := sampler.List(path)
	if rawErr == nil && len(raw.Names()) > 0 {
		source.quoted[0] = raw.First()
		_, source.Experiment, err = convertToDraft(os.TempDir(), 0o600, path, func(w io.Writer) error {
			return sampler.Convert(ctx, w, path, options.converting(raw))
		})
		return source, err
	}
	switch source.Experiment, err = reports.Open(path); {
	case err == nil && source.IsIndex():
		source.Index = path
	case err != nil && strings.EqualFold(filepath.Ext(path), expdir.RawExtension):
		err = rawErr
	case errors.Is(err, reports.ErrUnknown):
		err = fmt.Errorf("%s is not an experiment directory, an .ap2 or .xf file, or a readable pprof profile%s",
			path, experimentsIn(filepath.Dir(path)))
	}
	return source, err
}

func (o OpenOptions) converting(raw *sampler.RawFiles) sampler.ConvertOptions {
	return sampler.ConvertOptions{Program: o.Program, Progress: o.Progress, Files: raw}
}

// convertToDraft opens what write puts in a new draft, which is closed with the experiment.
func convertToDraft(folder string, perm fs.FileMode, name string,
	write func(io.Writer) error) (*whole.Draft, *reports.Experiment, error) {
	d, err := whole.NewDraft(folder, perm)
	if err != nil {
		return nil, nil, err
	}
	if err := write(d); err != nil {
		return nil, nil, errors.Join(err, d.Close())
	}
	e, err := reports.Read(d, d.Size(), name)
	return d, e, err
}
