// Package scan reads an experiment's blocks. Unpacking them costs more than most of what is then done with
// the values, so all who need them share one reading.
package scan

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"pat/internal/experiment"
)

// Progress is told how far a reading has come. It may be nil.
type Progress func(step string, done, total int)

func (p Progress) show(step string, done, total int) {
	if p != nil {
		p(step, done, total)
	}
}

// Reader adds up some of the blocks. Each PE lies in one block, so readers never share one.
type Reader interface {
	// Take is given each process of a block in turn. The values are shared, and valid only during the call.
	Take(block, process int, values []experiment.Value)
	EndBlock()
}

// Consumer makes a reader for each goroutine of a reading, before any starts, and merges them itself afterwards.
type Consumer interface {
	NewReader() Reader
}

// maxReaders bounds the memory on a node with many cores, since each reader has its own sums.
const maxReaders = 8

// Values reads the blocks in parallel, once for all the consumers. Each makes at least one reader.
func Values(ctx context.Context, blocks []experiment.Block, progress Progress, consumers ...Consumer) error {
	crews := make([][]Reader, max(min(runtime.GOMAXPROCS(0), maxReaders, len(blocks)), 1))
	for i := range crews {
		for _, consumer := range consumers {
			crews[i] = append(crews[i], consumer.NewReader())
		}
	}
	var done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for i, readers := range crews {
		group.Go(func() error {
			// A fixed division of the blocks makes rounding the same from run to run.
			for block := i; block < len(blocks); block += len(crews) {
				if err := cmp.Or(read(blocks, block, readers), ctx.Err()); err != nil {
					return err
				}
				progress.show("Reading values", int(done.Add(1)), len(blocks))
			}
			return nil
		})
	}
	return group.Wait()
}

func read(blocks []experiment.Block, block int, readers []Reader) error {
	err := blocks[block].Values(func(process int, values []experiment.Value) error {
		for _, r := range readers {
			r.Take(block, process, values)
		}
		return nil
	})
	for _, r := range readers {
		r.EndBlock()
	}
	return err
}

// InOrder reads one block after another, for work that is too light to divide or that must keep its order.
func InOrder(ctx context.Context, blocks []experiment.Block, progress Progress, step string,
	read func(experiment.Block) error) error {
	for i, block := range blocks {
		if err := cmp.Or(read(block), ctx.Err()); err != nil {
			return err
		}
		progress.show(step, i+1, len(blocks))
	}
	return nil
}
