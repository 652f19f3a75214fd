package perf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"pat/internal/whole"
	"pat/sampler/expdir"
)

// Directory is an experiment directory, on which the tasks of a job agree as in the runtime's directory.c.
type Directory struct {
	Path string
	Job  uint64
	task int
}

// Enter finds or makes the job's directory. A name that is taken gets a suffix.
func Enter(preferred string, job uint64, task int) (*Directory, error) {
	const mostSuffixes = 10000
	marker := filepath.Join(expdir.Raw, expdir.Marker(job))
	_ = os.MkdirAll(filepath.Dir(preferred), 0o777) // or else the next step fails
	workshop, remove, err := whole.Workshop(filepath.Dir(preferred))
	draft := filepath.Join(workshop, "draft")
	if err == nil {
		defer remove()
		err = os.MkdirAll(filepath.Join(draft, marker), 0o777)
	}
	for suffix := 0; err == nil && suffix < mostSuffixes; suffix++ {
		d := &Directory{preferred, job, task}
		if suffix > 0 {
			d.Path += fmt.Sprint(".", suffix)
		}
		// This succeeds for one task, and never replaces data.
		if failure := syscall.Rename(draft, d.Path); failure != nil && !errors.Is(failure, os.ErrExist) && failure != syscall.ENOTDIR {
			err = failure
		} else if d.signIn(marker) {
			if err = os.MkdirAll(d.entry(), 0o777); err == nil {
				return d, nil
			}
		}
	}
	err = cmp.Or(err, os.ErrExist)
	return nil, fmt.Errorf("cannot create %s: %w; set PAT_RT_EXPDIR_BASE to a directory that you can write", preferred, err)
}

// signIn fails in another job's directory, and in that of an earlier job with the same identity.
func (d *Directory) signIn(marker string) bool {
	file, err := os.OpenFile(filepath.Join(d.Path, marker, fmt.Sprint("task-", d.task)), os.O_CREATE|os.O_EXCL, 0o666)
	return err == nil && file.Close() == nil
}

// RawFiles returns the folder that Session.Save takes.
func (d *Directory) RawFiles() string { return filepath.Join(d.Path, expdir.Raw) }

func (d *Directory) entry() string { return filepath.Join(d.RawFiles(), expdir.Running(d.task)) }

// Leave is true for the task that leaves last.
func (d *Directory) Leave() bool {
	return os.Remove(d.entry()) == nil && os.Remove(filepath.Dir(d.entry())) == nil
}
