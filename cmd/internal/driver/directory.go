package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"pat/internal/paths"
	"pat/reports"
	"pat/sampler"
	"pat/sampler/expdir"
)

// openDirectory brings an experiment directory's index, profile and plan up to date.
func openDirectory(ctx context.Context, directory string, options OpenOptions) (*Source, error) {
	settings, err := planSettings(options.PlanKeys)
	if err != nil {
		return nil, err
	}
	index := filepath.Join(directory, expdir.Index)
	e, indexErr := OpenIndex(directory)
	source := &Source{Experiment: e, Directory: directory, Index: index, quoted: []string{index}}
	raw, err := sampler.List(directory)
	if err == nil {
		err = raw.Denied()
	}
	isKept := indexErr == nil && (err != nil || isCurrent(source.Info(), raw, options))
	team := newTeam(directory, raw, options)
	switch {
	case isKept && team.rank > 0:
		return nil, errors.Join(errOtherTask, source.Close())
	case isKept:
		team.parts.removeAll() // a kill may have come just after the index
	case errors.Is(indexErr, reports.ErrNewer), (err != nil || len(raw.Names()) == 0) && !errors.Is(indexErr, fs.ErrNotExist):
		return nil, indexErr
	case err != nil:
		return nil, err
	default:
		_ = source.Close() // the old index, which was only read
		if team.rank > 0 {
			return nil, team.help(ctx)
		}
		if err = source.convert(ctx, team, indexErr, options); err != nil {
			return nil, err
		}
		if indexErr == nil && e.Info().Ceilings != nil && e.Info().Origin.Job == source.Info().Origin.Job {
			source.keepCeilings(e.Info().Ceilings) // no raw file has them
		}
	}
	if source.Path = directory; source.Index != "" {
		if !paths.Exists(directory, expdir.Profile) {
			source.keep(expdir.Profile, !isKept, options, func(w io.Writer) error { return source.WriteProfile(ctx, w) })
		}
		source.keepPlan(ctx, settings, !isKept, options)
	}
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return source, nil
}

// openRegular opens an entry of an experiment directory, where anything may lie under any name.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; remove it", path)
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// OpenIndex opens the index of an experiment directory as it is, and converts nothing.
func OpenIndex(directory string) (*reports.Experiment, error) {
	file, err := openRegular(filepath.Join(directory, expdir.Index))
	if err != nil {
		return nil, err
	}
	size, _ := file.Seek(0, io.SeekEnd) // a regular file can always seek
	return reports.Read(file, size, file.Name())
}

// isCurrent says whether an index holds all that converting again would give.
func isCurrent(index reports.Info, raw *sampler.RawFiles, options OpenOptions) bool {
	couldGain := len(raw.Names()) >= index.Origin.Files && (index.Running || index.LacksNames && options.Program != "")
	return !couldGain && !raw.AreNewer(index.Origin)
}

// convert makes the index. Where it cannot be kept, the report still comes, and Index is left empty.
func (s *Source) convert(ctx context.Context, team *team, indexErr error, options OpenOptions) error {
	defer team.gather()()
	lead := func(w io.Writer) error { return team.lead(ctx, w) }
	d, e, err := convertToDraft(s.Directory, 0o666, s.Index, lead)
	if (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && len(team.parts.names) > 0 {
		team.parts.removeAll() // they take as much room as the index
		d, e, err = convertToDraft(s.Directory, 0o666, s.Index, lead)
	}
	var unwritten error
	if errors.Is(indexErr, fs.ErrPermission) && !team.raw.AreOwn() {
		unwritten = indexErr // it may hold source that this user could not put back
	}
	if _, isOfDisk := errors.AsType[*fs.PathError](err); isOfDisk {
		unwritten = err
		d, e, err = convertToDraft(os.TempDir(), 0o666, s.Index, lead)
	}
	if err != nil {
		return err
	}
	defer team.parts.removeAll()
	// Only for their arguments are raw files private.
	if s.quoted = []string{filepath.Join(s.Directory, expdir.Raw)}; len(e.Info().Command) > 1 {
		s.quoted[0] = team.raw.First()
	}
	if s.Experiment = e; unwritten == nil {
		// A kill may come at any step, and must not leave an old profile or plan beside a new index.
		_ = os.Remove(filepath.Join(s.Directory, expdir.Profile))
		s.removeUneditedPlan()
		d.KeepTo(s.readers(s.Directory))
		unwritten = d.Publish(s.Index)
	}
	if unwritten != nil {
		options.Warn(fmt.Sprintf("cannot write %s (%v), so each report converts the raw files again; "+
			"pat-report -f ap2 -o FILE keeps the result elsewhere", s.Index, paths.Cause(unwritten)))
		s.Index = ""
	}
	return nil
}

// keep writes a result. It complains only of one that is expected: an old directory may well be read-only.
func (s *Source) keep(name string, isExpected bool, options OpenOptions, write func(io.Writer) error) {
	path := filepath.Join(s.Directory, name)
	if err := s.publish(path, write); err != nil && isExpected && !errors.Is(err, context.Canceled) {
		options.Warn(fmt.Sprintf("cannot write %s: %v", path, paths.Cause(err)))
	}
}
