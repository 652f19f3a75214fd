// The tasks of a launcher share only the file system. Each converts its share of the raw files into parts in a hidden
// folder. The first of each few tasks joins their parts, the first of each few of those does the same, and so on up to
// task 0, which writes the index.
//
// A task shows that it is at work by lengthening a file every second, and renames that when it is done. Whatever one
// leaves undone or unjoined passes up the tree, so no task waits for ever, and task 0 converts what is missing.

package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"pat/sampler"
	"pat/sampler/expdir"
)

const (
	pulsePeriod    = time.Second
	longestSilence = 10 * time.Second
	tasksInJoin    = 8
	batchesInPart  = 16 // the most work that a kill takes from a task
)

// team is the conversion of a directory, as one task sees it.
type team struct {
	rank, size int
	options    OpenOptions
	raw        *sampler.RawFiles
	*sampler.Converter
	parts *partsFolder
	began time.Time
}

func newTeam(directory string, raw *sampler.RawFiles, options OpenOptions) *team {
	t := &team{size: 1, options: options, raw: raw, parts: &partsFolder{directory: directory}}
	if options.Together {
		t.rank, t.size, t.parts.launch = sampler.Task()
	}
	return t
}

// gather returns the function that ends this task's part in the team.
func (t *team) gather() (leave func()) {
	options := t.options.converting(t.raw)
	if t.rank > 0 {
		options.Progress = nil
	}
	t.Converter, t.began = t.raw.NewConverter(options), time.Now()
	t.parts.choose(t.raw, t.options.Program)
	return func() { t.parts.close(); t.Close() }
}

// help does the work of a task other than 0. It fails only when interrupted: else task 0 says what is wrong.
func (t *team) help(ctx context.Context) error {
	index := filepath.Join(t.parts.directory, expdir.Index)
	before, _ := os.Stat(index)
	defer t.gather()()
	// Where the number of tasks is unknown, task 0 does it all.
	if t.size == 0 || makeFolder(t.parts.path) != nil {
		return errOtherTask
	}
	stop, err := t.beat(ctx)
	if err != nil {
		return errOtherTask
	}
	t.work(ctx)
	stop()
	if now, err := os.Stat(index); err == nil && !os.SameFile(before, now) {
		t.parts.removeAll() // task 0 has finished without this one
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errOtherTask
}

// lead writes the index, with the parts of any earlier conversion that was cut short.
func (t *team) lead(ctx context.Context, w io.Writer) error {
	if t.size > 1 && makeFolder(t.parts.path) == nil {
		t.work(ctx)
		t.size = 1 // it may have to write the index a second time, elsewhere
	}
	_ = t.parts.list() // mostly there is no such folder
	return t.WriteIndex(ctx, w, t.parts.opener(t.Shares(0, 1, 1)))
}

// work converts the task's share, and joins those of the tasks below it. Task 0 leaves the last join to the index.
func (t *team) work(ctx context.Context) {
	_ = t.parts.list() // without it, more is converted
	share, all := t.Shares(t.rank, t.rank+1, t.size), t.Shares(0, 1, 1)
	t.parts.adopt(share, all, func(old *sampler.Part) bool { return t.IsSound(ctx, *old) })
	for _, gap := range t.parts.gaps(share, all) {
		for first := gap.First; first < gap.End; first += batchesInPart {
			if t.write(ctx, sampler.Range{First: first, End: min(first+batchesInPart, gap.End)}, nil) != nil {
				break
			}
		}
	}
	for span := 1; span < t.size && t.rank%(span*tasksInJoin) == 0; span *= tasksInJoin {
		t.await(ctx, t.othersOf(t.rank, span))
		if some := t.Shares(t.rank, t.rank+span*tasksInJoin, t.size); span*tasksInJoin < t.size && t.parts.list() == nil {
			t.join(ctx, some)
		}
	}
}

func (t *team) write(ctx context.Context, some sampler.Range, parts sampler.Parts) error {
	return t.parts.write(some, func(w io.Writer) error { return t.WritePart(ctx, w, some, parts) })
}

func (t *team) join(ctx context.Context, some sampler.Range) {
	if within := t.parts.within(some); len(within) > 1 && len(t.parts.gaps(some, some)) == 0 {
		err := t.write(ctx, some, t.parts.opener(some))
		if t.parts.close(); err == nil {
			t.parts.remove(within, some)
		}
	}
}

// awaited is a task that stands for so many.
type awaited struct {
	rank, span int
	pulses     int
	heard      time.Time
}

// othersOf returns the tasks of a join but its first.
func (t *team) othersOf(first, span int) (others []*awaited) {
	for rank := first + span; rank < min(first+span*tasksInJoin, t.size); rank += span {
		others = append(others, &awaited{rank: rank, span: span, heard: t.began})
	}
	return others
}

// await watches all the tasks at once, so that those of a failed node cost one silence and not one each.
func (t *team) await(ctx context.Context, tasks []*awaited) {
	const longestPause = 500 * time.Millisecond // thousands of tasks must not keep a server busy
	for began := time.Now(); len(tasks) > 0 && ctx.Err() == nil && t.parts.list() == nil; {
		var left []*awaited
		for i := 0; i < len(tasks); i++ {
			switch task := tasks[i]; {
			case t.parts.has(t.signOf(task.rank, "done")):
			case t.isAlive(task):
				left = append(left, task)
			default:
				t.options.Warn(fmt.Sprintf("task %d gives no sign of life, so task 0 converts its share", task.rank))
				for below := 1; below < task.span; below *= tasksInJoin {
					tasks = append(tasks, t.othersOf(task.rank, below)...)
				}
			}
		}
		if tasks = left; len(tasks) > 0 {
			time.Sleep(min(5*time.Millisecond+time.Since(began)/20, longestPause))
		}
	}
}

func (t *team) isAlive(task *awaited) bool {
	if name := t.signOf(task.rank, "pulse"); t.parts.has(name) {
		// One that is gone since the listing has just been renamed.
		if pulse, err := os.ReadFile(t.parts.pathOf(name)); errors.Is(err, fs.ErrNotExist) || len(pulse) > task.pulses {
			task.pulses, task.heard = len(pulse), time.Now()
		}
	}
	return time.Since(task.heard) <= longestSilence
}

func (t *team) signOf(rank int, state string) string {
	return fmt.Sprintf("task.%d.%s.%s", rank, t.parts.launch, state)
}

// beat shows this task's life until it is stopped.
func (t *team) beat(ctx context.Context) (stop func(), err error) {
	path, done := t.parts.pathOf(t.signOf(t.rank, "pulse")), t.parts.pathOf(t.signOf(t.rank, "done"))
	_, _ = os.Remove(path), os.Remove(done) // two launches may go by one name
	pulse, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	working, cancel := context.WithCancel(ctx)
	go func() {
		defer pulse.Close()
		for working.Err() == nil {
			_, _ = pulse.WriteString(".")
			_ = pulse.Sync() // other nodes must see it
			select {
			case <-working.Done():
			case <-time.After(pulsePeriod):
			}
		}
	}()
	return func() {
		cancel()
		_ = os.Rename(path, done) // else it is taken for silent
	}, nil
}
