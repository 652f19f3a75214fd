package convert

import (
	"context"
	"io"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
)

// Range is some batches in a row, by their numbers.
type Range struct{ First, End int }

// Part is the file that WritePart made of a range.
type Part struct {
	Range
	File  *os.File // it stays open until the index is written
	IsOld bool     // the raw files may have grown since
}

// Parts returns the part that starts at a batch, or nil to have that batch converted. It is asked in order.
type Parts func(first int) *Part

// joining is an index in the making.
type joining struct {
	*Converter
	whole  *experiment.Builder
	writer *ap2.Writer
	totals experiment.Sums
	logs   []experiment.Log
}

func (c *Converter) newJoining(ctx context.Context, w io.Writer) *joining {
	c.interrupted = ctx.Err
	return &joining{Converter: c, whole: experiment.NewBuilder(), writer: ap2.NewWriter(w)}
}

// run makes the parts of a range on all cores. They take turns only to be added.
func (j *joining) run(ctx context.Context, all Range, parts Parts) error {
	j.whole.Processes = make([]experiment.Process, 0, len(j.filesOf(all)))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0) + 1) // one may wait for its turn
	var last turn
	for next := all.First; next < all.End && groupCtx.Err() == nil; {
		some, stored := Range{next, next + 1}, (*Part)(nil)
		if parts != nil {
			if stored = parts(next); stored != nil {
				some = stored.Range
			}
		}
		next, last = some.End, last.next()
		own := last
		group.Go(func() error {
			err := j.makeParts(groupCtx, some, stored, func(part *ap2.Part) error {
				if err := own.await(groupCtx); err != nil {
					return err
				}
				return j.add(groupCtx, part)
			})
			if err == nil {
				close(own.done)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	j.binaries.noteDebugProblems(j.whole)
	return ctx.Err()
}

// makeParts gives at least one part. A stored one that is damaged or stale is converted again.
func (j *joining) makeParts(ctx context.Context, some Range, stored *Part, take func(*ap2.Part) error) error {
	if stored != nil {
		if part := j.readPart(ctx, *stored); part != nil {
			// It is read no more, and the memory that caches it can go to the copy.
			defer unix.Fadvise(int(stored.File.Fd()), 0, 0, unix.FADV_DONTNEED)
			return take(part)
		}
	}
	for _, files := range j.batches[some.First:some.End] {
		for len(files) > 0 {
			part, err := j.convertBatch(ctx, files)
			if err == nil {
				files, err = files[part.Origin.Files:], take(part)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *joining) add(ctx context.Context, part *ap2.Part) error {
	numbering, err := j.whole.Append(part.Experiment)
	if err != nil {
		return err
	}
	numbering.Renumber(part.Totals)
	j.totals.Add(part.Totals...)
	if j.options.Progress != nil {
		defer j.options.Progress("Converting raw files", j.whole.Origin.Files, len(j.files))
	}
	return part.Each(func(block ap2.Packed) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		block = block.In(numbering)
		j.logs = append(j.logs, block.Logs...)
		return j.writer.Add(block)
	})
}

// turn is a place in a queue. The zero value comes before the first.
type turn struct{ before, done chan struct{} }

func (t turn) next() turn { return turn{t.done, make(chan struct{})} }

// await returns once the turn before is done. A failure ends the context, and so frees those who wait.
func (t turn) await(ctx context.Context) error {
	if t.before != nil {
		select {
		case <-t.before:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
