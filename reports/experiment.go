package reports

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/experiment/pprof"
	"pat/reports/apa"
)

// Experiment is one run, ready to be reported on. Open and Read make one.
type Experiment struct {
	Path string // what reports call it, as a user would type it
	Plan string // its .apa file, if it has one, for reports to name as the next step

	data    *experiment.Experiment                 // with the waits split from the collectives
	brief   []experiment.Block                     // that add up to the same as those of data
	totals  *atomic.Pointer[experiment.Experiment] // of data, once they have been asked for
	file    io.Closer
	content *io.SectionReader // of the file
}

// Reasons why a file does not open, for errors.Is.
var (
	ErrNewer   = ap2.ErrNewer        // a later release wrote it
	ErrUnknown = pprof.ErrNotProfile // it is neither an .ap2 file nor a profile
)

// Open opens an .ap2 file, such as the index.ap2 of an experiment directory, or a pprof profile.
// It goes by what the file holds, and by its name only to explain a failure. The caller must close the experiment.
func Open(path string) (*Experiment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	size, _ := file.Seek(0, io.SeekEnd) // what cannot seek is refused as empty
	e, err := Read(file, size, path)
	if !errors.Is(err, ap2.ErrForeign) || strings.EqualFold(filepath.Ext(path), ".ap2") {
		return e, err
	}
	data, err := importProfile(path)
	if err != nil {
		return nil, err
	}
	return newExperiment(data, data.Blocks, path), nil
}

// Read opens an .ap2 file that has no path, such as one that sampler.Convert has just written.
// If r is an io.Closer, it is closed with the experiment, or at once if this fails.
func Read(r io.ReaderAt, size int64, name string) (*Experiment, error) {
	file, isCloser := r.(io.Closer)
	if !isCloser {
		file = io.NopCloser(nil)
	}
	data, brief, err := ap2.ReadWithTotals(r, size, name)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	e := newExperiment(data, brief, name)
	e.file, e.content = file, io.NewSectionReader(r, 0, size)
	return e, nil
}

func newExperiment(data *experiment.Experiment, brief []experiment.Block, path string) *Experiment {
	count := len(data.Blocks)
	data.Blocks = slices.Concat(data.Blocks, brief)
	data.SplitWaits()
	data.Blocks, brief = data.Blocks[:count:count], data.Blocks[count:]
	return &Experiment{Path: path, data: data, brief: brief, totals: new(atomic.Pointer[experiment.Experiment])}
}

// Close closes the experiment's file. It does nothing for nil.
func (e *Experiment) Close() error {
	if e == nil || e.file == nil {
		return nil
	}
	return e.file.Close()
}

// IsIndex tells an .ap2 file from a profile.
func (e *Experiment) IsIndex() bool { return e.file != nil }

// WriteProfile writes the profile.pb.gz of an experiment directory.
func (e *Experiment) WriteProfile(ctx context.Context, w io.Writer) error {
	totals, err := e.totalsOf(ctx)
	if err != nil {
		return err
	}
	return pprof.Write(w, totals, pprof.WriteOptions{})
}

// totalsOf reads the values once for both the profile and the plan.
func (e *Experiment) totalsOf(ctx context.Context) (totals *experiment.Experiment, err error) {
	if totals = e.totals.Load(); totals == nil {
		brief := *e.data
		brief.Blocks = e.brief
		if totals, err = brief.WithContext(ctx).Totals(); err == nil {
			e.totals.Store(totals)
		}
	}
	return totals, err
}

// WritePlan writes the build-options.apa of a sampled run: what pat-build is to trace in the second phase.
func (e *Experiment) WritePlan(ctx context.Context, w io.Writer, settings apa.Settings) error {
	totals, err := e.totalsOf(ctx)
	if err != nil {
		return err
	}
	plan, err := apa.Choose(totals, settings)
	if err != nil {
		return err
	}
	return plan.Write(w)
}
