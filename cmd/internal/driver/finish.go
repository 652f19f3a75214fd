package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/experiment/pprof"
	"pat/internal/whole"
	"pat/reports"
	"pat/sampler/convert"
	"pat/sampler/expdir"
)

// Finish does what ends a run: it brings the directory's index, profile and plan up to date, and
// writes the summary if the run asked for one.
func Finish(ctx context.Context, directory string, summary io.Writer) error {
	var failure error
	e, source, err := Open(ctx, directory, OpenOptions{Warn: func(message string) { failure = errors.New(message) }})
	if err != nil {
		return err
	}
	if e.Run.Settings[SummarySetting] == "1" {
		err = writeReport(ctx, summary, e, source, reports.Options{Format: "summary"})
	}
	return errors.Join(failure, err, source.Close())
}

func openDirectory(ctx context.Context, directory string, options OpenOptions) (*experiment.Experiment, *Source, error) {
	settings, err := planSettings(options.PlanKeys)
	if err != nil {
		return nil, nil, err
	}
	source := &Source{Path: directory, Directory: directory, Index: filepath.Join(directory, expdir.Index)}
	e, file, indexErr := readIndex(source.Index)
	source.file, source.quoted = file, []string{source.Index}
	raw, err := convert.List(filepath.Join(directory, expdir.Raw))
	if err == nil {
		err = raw.Denied()
	}
	isKept := indexErr == nil && (err != nil || isCurrent(e, raw, options))
	team := newTeam(directory, raw, options)
	switch {
	case isKept && team.rank > 0:
		return nil, nil, errors.Join(ErrOtherTask, source.Close())
	case isKept:
	case errors.Is(indexErr, ap2.ErrNewer), (err != nil || len(raw.Names()) == 0) && !errors.Is(indexErr, fs.ErrNotExist):
		return nil, nil, indexErr
	case err != nil:
		return nil, nil, err
	default:
		_ = source.Close() // the old index, which was only read
		if team.rank > 0 {
			return nil, nil, team.help(ctx)
		}
		if e, err = source.convert(ctx, team, indexErr, options); err != nil {
			return nil, nil, err
		}
	}
	if source.Index != "" {
		source.writeProfile(e.WithContext(ctx), !isKept, options)
		source.writePlan(e.WithContext(ctx), settings, !isKept, options)
	}
	if err := ctx.Err(); err != nil {
		return nil, nil, errors.Join(err, source.Close())
	}
	return e, source, nil
}

// convert makes the index. Where it cannot be kept, the report still comes, and Index is left empty.
func (s *Source) convert(ctx context.Context, team *team, indexErr error, options OpenOptions) (*experiment.Experiment, error) {
	defer team.disband()
	attempt := func(folder string) (*whole.Draft, *experiment.Experiment, error) {
		d, err := whole.NewDraft(folder, 0o666)
		if err != nil {
			return nil, nil, err
		}
		e, err := convertInto(d, s.Index, func() error { return team.lead(ctx, d) })
		return d, e, err
	}
	d, e, err := attempt(s.Directory)
	var unwritten error
	if errors.Is(indexErr, fs.ErrPermission) && !team.raw.AreOwn() {
		unwritten = indexErr // it may hold source that this user could not put back
	}
	if _, isOfDisk := errors.AsType[*fs.PathError](err); isOfDisk {
		unwritten = err
		d, e, err = attempt(os.TempDir())
	}
	if err != nil {
		return nil, err
	}
	// Only for their arguments are raw files private.
	if s.quoted = []string{filepath.Join(s.Directory, expdir.Raw)}; len(e.Run.Command) > 1 {
		s.quoted[0] = team.raw.First()
	}
	if s.file = d.File; unwritten == nil {
		// A kill may come at any step, and must not leave an old profile or plan beside a new index.
		_ = os.Remove(filepath.Join(s.Directory, expdir.Profile))
		s.removeUneditedPlan()
		d.KeepTo(s.readers(e, s.Directory))
		unwritten = d.Publish(s.Index)
	}
	if unwritten != nil {
		options.Warn(fmt.Sprintf("cannot write %s (%v), so each report converts the raw files again; "+
			"pat-report -f ap2 -o FILE keeps the result elsewhere", s.Index, causeOf(unwritten)))
		s.Index = ""
	}
	return e, nil
}

func causeOf(err error) error {
	if pathErr, found := errors.AsType[*fs.PathError](err); found {
		return pathErr.Err
	}
	return err
}

// writeProfile complains only when the index is new: an old directory may well be read-only.
func (s *Source) writeProfile(e *experiment.Experiment, isNew bool, options OpenOptions) {
	path := filepath.Join(s.Directory, expdir.Profile)
	if exists(path) {
		return
	}
	err := s.publish(e, path, func(w io.Writer) error { return pprof.Write(w, e, pprof.WriteOptions{}) })
	if err != nil && isNew && !errors.Is(err, context.Canceled) {
		options.Warn(fmt.Sprintf("cannot write %s: %v", path, causeOf(err)))
	}
}
