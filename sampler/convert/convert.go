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
	"runtime"

	"golang.org/x/sync/errgroup"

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
	if options.Share < 0 || options.Share >= max(options.Shares, 1) {
		return fmt.Errorf("there is no share %d of %d; number them from 0", options.Share, options.Shares)
	}
	c := &conversion{f, options, f.jobSize(), f.batches(), newBinaries(f.folder, options), experiment.NewBuilder(), ap2.NewWriter(w), nil, nil, ctx.Err}
	defer c.binaries.close()
	if options.Share > 0 {
		return c.convertShare(ctx, options.Share)
	}
	if err := c.run(ctx, 0, max(options.Shares, 1)); err != nil {
		return err
	}
	if len(c.whole.Processes) == 0 {
		return c.nothingReadable()
	}
	c.whole.Run.PEs = max(c.whole.Run.PEs, f.files[len(f.files)-1].pe+1)
	if !f.isSingle {
		noteMissingRanks(c.whole, f.files)
	}
	if err := c.replay(ctx); err != nil {
		return err
	}
	c.whole.Notes = tidyNotes(c.whole.Notes)
	c.whole.MaskSecrets()
	for i, label := range c.whole.Labels {
		c.whole.Labels[i] = secret.InName(label)
	}
	keepHotAssemblies(c.whole.Loops, c.samples)
	c.whole.Sources = keepSources(c.whole.Experiment, c.samples, f.owner())
	return c.writer.Finish(c.whole.Experiment)
}

func (c *conversion) convertShare(ctx context.Context, share int) error {
	c.whole.Run = experiment.Run{Mode: experiment.Sampled, PEs: 1}
	c.options.Converted = nil
	if err := c.run(ctx, share, share+1); err != nil {
		return err
	}
	for _, batch := range c.share(share) {
		c.whole.Run.PEs = max(c.whole.Run.PEs, batch[len(batch)-1].pe+1)
	}
	c.whole.MaskSecrets()
	return c.writer.Finish(c.whole.Experiment)
}

type conversion struct {
	*Files
	options     Options
	pes         int
	batches     [][]rawFile
	binaries    *binaries
	whole       *experiment.Builder
	writer      *ap2.Writer
	samples     []int64 // by context, over all ranks
	logs        []experiment.Log
	interrupted func() error // logs are read on after the batches' context has ended
}

func (c *conversion) share(share int) [][]rawFile {
	shares := max(c.options.Shares, 1)
	return c.batches[share*len(c.batches)/shares : (share+1)*len(c.batches)/shares]
}

// piece makes a part of the experiment.
type piece func(context.Context) (*experiment.Experiment, error)

// pieces returns a share as another task has converted it, or else its batches.
func (c *conversion) pieces(share int) (pieces []piece) {
	batches := c.share(share)
	if share > 0 && c.options.Converted != nil && len(batches) > 0 {
		if file := c.options.Converted(share); file != nil {
			if part, err := ap2.ReadFile(file); err == nil { // a damaged one is converted again
				return []piece{func(context.Context) (*experiment.Experiment, error) { return part, nil }}
			}
		}
	}
	for _, files := range batches {
		pieces = append(pieces, func(ctx context.Context) (*experiment.Experiment, error) { return c.convertBatch(ctx, files) })
	}
	return pieces
}

// run makes and compresses the pieces of some shares in parallel. They take turns only to be appended, and to be written.
func (c *conversion) run(ctx context.Context, firstShare, endShare int) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0) + 2) // some wait for their turn
	var appending, writing turn
	for share := firstShare; share < endShare && groupCtx.Err() == nil; share++ {
		for _, makePart := range c.pieces(share) { // after a failure each returns at once
			appending, writing = appending.next(), writing.next()
			appending, writing := appending, writing
			group.Go(func() error { return c.add(groupCtx, makePart, appending, writing) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	c.binaries.noteDebugProblems(c.whole)
	return ctx.Err()
}

func (c *conversion) add(ctx context.Context, makePart piece, appending, writing turn) error {
	part, err := makePart(ctx)
	if err != nil {
		return err
	}
	var blocks []experiment.Block
	var done, contexts int
	if err := appending.take(ctx, func() (err error) {
		blocks, err = c.whole.Append(part)
		done, contexts = c.whole.Origin.Files, len(c.whole.Contexts)
		return err
	}); err != nil {
		return err
	}
	samples, err := experiment.SumByContext(experiment.Samples, blocks, contexts)
	if err != nil {
		return err
	}
	packed := make([]ap2.Packed, len(blocks))
	for i, block := range blocks {
		if packed[i], err = ap2.Pack(block); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	return writing.take(ctx, func() error {
		for id, earlier := range c.samples { // the parts come in order, so this one knows all their contexts
			samples[id] += earlier
		}
		c.samples = samples
		for _, block := range packed {
			if err := c.writer.Add(block); err != nil {
				return err
			}
			c.logs = append(c.logs, block.Logs...)
		}
		if c.options.Progress != nil {
			c.options.Progress("Converting raw files", done, len(c.files))
		}
		return nil
	})
}

// turn is a place in a queue. The zero value comes before the first.
type turn struct{ before, done chan struct{} }

func (t turn) next() turn { return turn{t.done, make(chan struct{})} }

// take does the work after that of the turn before. A failure ends the context, and so frees those who wait.
func (t turn) take(ctx context.Context, work func() error) error {
	if t.before != nil {
		select {
		case <-t.before:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := work(); err != nil {
		return err
	}
	close(t.done)
	return nil
}

func (c *conversion) nothingReadable() error {
	if len(c.whole.Notes) == 0 {
		return fmt.Errorf("%s holds no raw files; look for a warning from Pat in the job's output, and run it again", c.folder)
	}
	return fmt.Errorf("no raw file in %s can be used. %s", c.folder, c.whole.Notes[0].Text)
}
