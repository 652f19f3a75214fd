package jobs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/cmd/internal/steer"
	"pat/internal/convert"
	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/text"
	"pat/internal/xf"
)

// spoolPrefix and a user's id name the private folder that runtime/monitor.c makes. It holds an experiment
// directory for each running step, whose name starts with the Slurm job's id, or 0, and a hyphen.
const spoolPrefix = ".pat-spool-"

// IsSpooled tells whether a directory is that of a monitored step.
func IsSpooled(directory string) bool {
	return strings.HasPrefix(filepath.Base(filepath.Dir(directory)), spoolPrefix)
}

// Finish ends a step whose last rank is exiting: it writes the record and the digest, and removes the raw data.
func Finish(ctx context.Context, directory string, digest io.Writer) error {
	// A small step then ends before the first collection, which would add a sixth to its cost.
	debug.SetGCPercent(300)
	// A task that starts only now then gets a directory of its own.
	taken := directory + ".ending"
	if os.Rename(directory, taken) != nil {
		taken = directory
	}
	m, err := measureSpooled(ctx, taken)
	if ctx.Err() != nil {
		return nil // the job is being killed, and its epilog will find the data
	}
	defer os.RemoveAll(taken)
	if m == nil {
		if err != nil {
			fmt.Fprintf(digest, "Pat has no digest of this step: %s\n", text.Printable(err.Error()))
		}
		return nil
	}
	if err := m.keep(); err != nil {
		m.notes = slices.Insert(m.notes, 0, fmt.Sprintf("No job record was written: %v", err))
	}
	if m.run.Settings["PAT_RT_REPORT_SUMMARY"] == "0" {
		return nil
	}
	_, err = io.WriteString(digest, m.digest())
	return err
}

// Collect records the steps that a job left in the caller's spool under a folder, and removes their raw data.
// The job must be over. Job 0 stands for runs outside Slurm, of which it takes those that died on this node.
func Collect(ctx context.Context, folder string, job uint64, timedOut bool) (recorded int, err error) {
	spool := filepath.Join(folder, spoolPrefix+strconv.Itoa(os.Geteuid()))
	private, err := openOwnFolder(spool)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer private.Close()
	names, err := private.Readdirnames(0)
	for _, name := range names {
		directory := filepath.Join(spool, name)
		if !strings.HasPrefix(name, fmt.Sprintf("%d-", job)) || job == 0 && !hasDiedHere(directory) {
			continue
		}
		// Every node of the job runs the epilog, and the rename succeeds for one.
		taken := filepath.Join(spool, "collecting-"+name)
		if os.Rename(directory, taken) != nil {
			continue
		}
		m, failure := measureSpooled(ctx, taken)
		if ctx.Err() != nil {
			return recorded, errors.Join(ctx.Err(), os.Rename(taken, directory))
		}
		if m != nil {
			if timedOut && m.Ending == Killed {
				m.Ending = TimedOut
			}
			if failure = m.keep(); failure == nil && m.log() != "" {
				recorded++
			}
		}
		err = errors.Join(err, failure, os.RemoveAll(taken))
	}
	return recorded, err
}

func hasDiedHere(directory string) bool {
	processes, _ := steer.UnfinishedIn(directory) // none, if it has just ended by itself
	return len(processes) > 0 &&
		!slices.ContainsFunc(processes, func(p steer.Unfinished) bool { return p.IsRunning || !p.IsLocal })
}

// measureSpooled returns nil for a step that is too slight to keep.
func measureSpooled(ctx context.Context, directory string) (*measured, error) {
	raw, err := convert.List(filepath.Join(directory, xf.Folder))
	if err != nil || len(raw.Names()) == 0 {
		return nil, err
	}
	// In memory, since the disk may be full.
	var index bytes.Buffer
	if err := raw.Convert(ctx, &index, convert.Options{NamesOnly: true}); err != nil {
		return nil, err
	}
	e, err := ap2.Read(bytes.NewReader(index.Bytes()), int64(index.Len()), directory)
	if err != nil || isSlight(e) {
		return nil, err
	}
	e.SplitWaits()
	return measure(ctx, e)
}

func isSlight(e *experiment.Experiment) bool {
	setting := strings.ToLower(strings.ReplaceAll(e.Run.Settings["PAT_RT_MIN_TIME"], " ", ""))
	least, err := time.ParseDuration(setting)
	if err != nil {
		if least, err = time.ParseDuration(setting + "s"); err != nil {
			least = time.Second
		}
	}
	busy := map[int]time.Duration{}
	for _, p := range e.Processes {
		if busy[p.PE] += p.User + p.System; busy[p.PE] >= least {
			return false
		}
	}
	return !e.Run.UsesMPI || e.Run.PEs == 1
}
