// The tasks of a launcher share only the file system. Each converts its share of the raw files into
// a hidden folder, and task 0 joins the shares. A task shows that it is at work by lengthening a file
// every second. Task 0 converts for itself the share of one that falls silent, so it never waits for ever.

package driver

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"pat/internal/audience"
	"pat/internal/whole"
	"pat/sampler"
	"pat/sampler/expdir"
)

const (
	sharesPrefix   = ".shares-"
	pulsePeriod    = time.Second
	longestSilence = 10 * time.Second
)

// team is the conversion of a directory, as one task sees it. Its Share is the task's rank.
type team struct {
	sampler.ConvertOptions
	directory, folder string
	warn              func(string)
	opened            []*os.File
	listed            map[string]bool
}

func newTeam(directory string, raw *sampler.RawFiles, options OpenOptions) *team {
	t := &team{directory: directory, warn: options.Warn, ConvertOptions: options.converting(raw)}
	if options.Together {
		var job string
		if t.Share, t.Shares, job = sampler.Task(); raw != nil {
			// Tasks that see different files do not meet.
			digest := crc32.ChecksumIEEE([]byte(job + strings.Join(raw.Names(), "/")))
			t.folder = filepath.Join(directory, fmt.Sprintf("%s%08x", sharesPrefix, digest))
		}
	}
	return t
}

func (t *team) sharePath(rank int) string {
	return filepath.Join(t.folder, fmt.Sprintf("%d.ap2", rank))
}
func (t *team) pulsePath(rank int) string {
	return filepath.Join(t.folder, fmt.Sprintf("%d.pulse", rank))
}

// help converts this task's share. It fails only when interrupted: else task 0 does the share, and says what is wrong.
func (t *team) help(ctx context.Context) error {
	index := filepath.Join(t.directory, expdir.Index)
	before, _ := os.Stat(index)
	// Where the number of tasks is unknown, task 0 does it all.
	if t.Shares == 0 || makeFolder(t.folder) != nil {
		return errOtherTask
	}
	_ = os.Remove(t.pulsePath(t.Share)) // that of a killed conversion
	pulse, err := os.OpenFile(t.pulsePath(t.Share), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return errOtherTask
	}
	working, stop := context.WithCancel(ctx)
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
	t.Progress = nil
	_ = whole.Write(t.sharePath(t.Share), 0o600, audience.NoOne, func(w io.Writer) error {
		return sampler.Convert(ctx, w, t.directory, t.ConvertOptions)
	})
	stop()
	if now, err := os.Stat(index); err == nil && !os.SameFile(before, now) {
		t.disband() // task 0 has finished without this share
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errOtherTask
}

func (t *team) lead(ctx context.Context, w io.Writer) error {
	options := t.ConvertOptions
	if t.Shares > 1 && makeFolder(t.folder) == nil {
		began := time.Now()
		options.Converted = func(share int) *os.File { return t.await(ctx, share, began) }
	}
	return sampler.Convert(ctx, w, t.directory, options)
}

// list reads the folder. NFS remembers for 30 s that a look-up has failed, so no name is opened before it is listed.
func (t *team) list() error {
	entries, err := os.ReadDir(t.folder)
	t.listed = map[string]bool{}
	for _, entry := range entries {
		t.listed[filepath.Join(t.folder, entry.Name())] = true
	}
	return err
}

// await returns the share of a task, or nil if there will be none.
func (t *team) await(ctx context.Context, rank int, heard time.Time) *os.File {
	var pulses int64
	for ctx.Err() == nil {
		if !t.listed[t.sharePath(rank)] && t.list() != nil {
			break
		}
		if t.listed[t.sharePath(rank)] {
			if share, err := openRegular(t.sharePath(rank)); err == nil {
				t.opened = append(t.opened, share)
				return share
			}
		} else if t.listed[t.pulsePath(rank)] {
			if pulse, err := os.ReadFile(t.pulsePath(rank)); err == nil && int64(len(pulse)) > pulses {
				pulses, heard = int64(len(pulse)), time.Now()
			}
		}
		if time.Since(heard) > longestSilence {
			t.warn(fmt.Sprintf("task %d gives no sign of life, so task 0 converts its share", rank))
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}

// disband removes the shares, and those that a killed conversion left.
func (t *team) disband() {
	for _, file := range t.opened {
		_ = file.Close() // it was only read
	}
	entries, _ := os.ReadDir(t.directory)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), sharesPrefix) {
			_ = os.RemoveAll(filepath.Join(t.directory, entry.Name())) // else the next conversion does
		}
	}
}
