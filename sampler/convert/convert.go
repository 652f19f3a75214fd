// Package convert turns the raw files of a run into an experiment.
//
// The files are cut into batches. Each becomes a small experiment of its own, on any core or in any
// task of a launcher, and these are appended to the whole in order. So only the tables and a few
// batches are ever in memory, and the result does not depend on who did which part.
package convert

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/secret"
)

// Options control a conversion. The zero value is ready.
type Options struct {
	// Program is where the executable is now, if it has moved since the run.
	Program string
	// Progress, unless nil, is told how far the work has come.
	Progress func(step string, done, total int)
	// NamesOnly takes from each binary just the names in its symbol table, which is far quicker: no lines or loops.
	NamesOnly bool
	// Files, unless nil, is what sampler.List gave for the path. A running job may have added files since.
	Files *Files

	// Shares is how many tasks divide the work. All must have the same Files.
	Shares int
	// Share, unless 0, has only that share written, for task 0 to take into the whole.
	Share int
	// Converted gives task 0 the file of another's share, to stay open until the end; or nil, to have it converted here.
	Converted func(share int) *os.File
}

// Convert writes the whole run as an index, or else the share that the options name.
func (f *Files) Convert(ctx context.Context, w io.Writer, options Options) error {
	shares := max(options.Shares, 1)
	if options.Share < 0 || options.Share >= shares {
		return fmt.Errorf("there is no share %d of %d; number them from 0", options.Share, options.Shares)
	}
	c := f.NewConverter(options)
	defer c.Close()
	if options.Share > 0 {
		return c.WritePart(ctx, w, c.Shares(options.Share, options.Share+1, shares), nil)
	}
	share := 1
	return c.WriteIndex(ctx, w, func(first int) *Part {
		for ; share < shares && options.Converted != nil; share++ {
			if some := c.Shares(share, share+1, shares); some.First > first {
				break
			} else if some.First == first && some.End > first {
				if file := options.Converted(share); file != nil {
					return &Part{Range: some, File: file}
				}
			}
		}
		return nil
	})
}

// Converter writes any number of parts and indexes of one run, and looks each address up once for them all.
type Converter struct {
	*Files
	options  Options
	pes      int
	batches  [][]rawFile
	binaries *binaries
	// interrupted is that of the present call. Logs are read on after the batches' context has ended.
	interrupted func() error
}

// NewConverter heeds none of the options for shares.
func (f *Files) NewConverter(options Options) *Converter {
	return &Converter{Files: f, options: options, pes: f.jobSize(), batches: f.batches(), binaries: newBinaries(f.folder, options)}
}

// Close closes the binaries.
func (c *Converter) Close() { c.binaries.close() }

// Shares returns the batches of some of so many equal shares.
func (c *Converter) Shares(first, end, all int) Range {
	return Range{first * len(c.batches) / all, min(end, all) * len(c.batches) / all}
}

// filesOf relies on the batches being cut from the one list.
func (c *Converter) filesOf(some Range) []rawFile {
	count := 0
	for _, batch := range c.batches[some.First:some.End] {
		count += len(batch)
	}
	if count == 0 {
		return nil
	}
	return c.batches[some.First][:count]
}

// WritePart writes a partial index of some batches, from any smaller parts of them.
func (c *Converter) WritePart(ctx context.Context, w io.Writer, some Range, parts Parts) error {
	return ap2.WritePart(w, func(w io.Writer) error { return c.newJoining(ctx, w).writePart(ctx, some, parts) })
}

func (j *joining) writePart(ctx context.Context, some Range, parts Parts) error {
	j.whole.Run = experiment.Run{Mode: experiment.Sampled, PEs: 1}
	if err := j.run(ctx, some, parts); err != nil {
		return err
	}
	if files := j.filesOf(some); len(files) > 0 {
		j.whole.Run.PEs = max(j.whole.Run.PEs, files[len(files)-1].pe+1)
	}
	j.whole.MaskSecrets()
	if err := j.writer.AddTotals(j.totals.Take()); err != nil {
		return err
	}
	return j.writer.Finish(j.whole.Experiment)
}

// WriteIndex writes the whole run. Which parts it is given makes no difference to the bytes.
func (c *Converter) WriteIndex(ctx context.Context, w io.Writer, parts Parts) error {
	j := c.newJoining(ctx, w)
	whole := j.whole
	if err := j.run(ctx, Range{0, len(c.batches)}, parts); err != nil {
		return err
	}
	for _, problem := range c.problems {
		whole.Note(experiment.DamagedFile, problem.Error()+".")
	}
	if len(whole.Processes) == 0 {
		return j.nothingReadable()
	}
	whole.Run.PEs = max(whole.Run.PEs, c.files[len(c.files)-1].pe+1)
	if !c.isSingle {
		noteMissingRanks(whole, c.files)
	}
	if err := j.replay(ctx); err != nil {
		return err
	}
	whole.Notes = tidyNotes(whole.Notes)
	whole.MaskSecrets()
	for i, label := range whole.Labels {
		whole.Labels[i] = secret.InName(label)
	}
	totals := j.totals.Take()
	samples, err := experiment.SumByContext(experiment.Samples, []experiment.Block{experiment.MemoryBlock{{Values: totals}}}, len(whole.Contexts))
	if err = cmp.Or(err, j.writer.AddTotals(totals)); err != nil {
		return err
	}
	labelKokkosFunctions(whole.Experiment)
	keepHotAssemblies(whole.Loops, samples)
	whole.Sources = keepSources(whole.Experiment, samples, c.owner())
	return j.writer.Finish(whole.Experiment)
}

func (c *joining) nothingReadable() error {
	if len(c.whole.Notes) == 0 {
		return fmt.Errorf("%s holds no raw files; look for a warning from Pat in the job's output, and run it again", c.folder)
	}
	return fmt.Errorf("no raw file in %s can be used. %s", c.folder, c.whole.Notes[0].Text)
}
