package monitor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"pat/internal/paths"
	"pat/reports/jobs"
	"pat/sampler/control"
)

// nodeFolders are where runtime/job/monitor.c puts the spool of a step that has a log.
var nodeFolders = []string{"/tmp", "/dev/shm", os.Getenv("TMPDIR")}

const (
	// The epilogs of a job's nodes start together, so a step that gets no new part for this long will get none.
	epilogSpread = 5 * time.Second
	// Whoever took a step, or was to add to it outside Slurm, has given up after this long.
	abandonment = 2 * longestLinger
)

type collection struct {
	job      uint64
	timedOut bool
	recorded int
	err      error
}

// Collect records the caller's steps that a job left, and removes their raw data: those on this node whose log is the
// folder, and those in the folder's own spool. The job must be over. Job 0 stands for runs outside Slurm, of which it
// takes those that died on this node. It also takes any job's steps that had ended, and found their log stalled.
func Collect(ctx context.Context, folder string, job uint64, timedOut bool) (recorded int, err error) {
	c := &collection{job: job, timedOut: timedOut}
	own := c.left(folder)
	steps := slices.DeleteFunc(slices.Clone(own), isJoined)
	for _, node := range nodeFolders {
		if !filepath.IsAbs(node) || paths.AreSame(node, folder) {
			continue
		}
		// Another user's folder of that name is not this log's concern.
		for _, directory := range (&collection{job: job}).left(node) {
			if !isJoined(directory) && isLog(folder, readSpooled(directory).log) {
				steps = append(steps, directory)
			}
		}
	}
	logs := []string{folder}
	for _, directory := range steps {
		directory, isOurs := take(directory)
		if !isOurs {
			continue
		}
		s := readSpooled(directory)
		if !s.needsOtherNodes() || s.handIn() != nil {
			c.record(ctx, directory)
			continue
		}
		logs = append(logs, s.log)
		for _, whole := range takeComplete(s.sharedName()) {
			c.record(ctx, whole)
		}
	}
	for _, log := range slices.Compact(logs) {
		for _, joined := range (&collection{job: job}).left(log) {
			if !isJoined(joined) {
				continue
			}
			// One that is taken may be in the hands of another node's epilog.
			quiet := epilogSpread
			if isTaken(joined) {
				quiet += time.Duration(readSpooled(joined).size) * patiencePerRank
			}
			for ctx.Err() == nil && idleFor(joined) < quiet {
				time.Sleep(100 * time.Millisecond)
			}
			if directory, isOurs := take(joined); isOurs {
				c.record(ctx, directory)
			}
		}
	}
	return c.recorded, errors.Join(c.err, ctx.Err())
}

// isLog looks at no other log than the folder, since that one may be stalled.
func isLog(folder, log string) bool {
	absolute, _ := filepath.Abs(folder)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return log != "" && slices.Contains([]string{absolute, resolved}, filepath.Clean(log))
}

// idleFor is the time since a step was last renamed or given a part. It has no end for one that is gone.
func idleFor(directory string) time.Duration {
	var status unix.Stat_t
	_ = unix.Stat(directory, &status) // then it dates from 1970
	return time.Since(time.Unix(status.Ctim.Unix())).Abs()
}

// left returns the steps of a folder's spool that no one else will end.
func (c *collection) left(folder string) []string {
	private, err := openOwnFolder(spoolIn(folder))
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			c.err = errors.Join(c.err, err)
		}
		return nil
	}
	defer private.Close()
	return slices.DeleteFunc(stepsIn(spoolIn(folder), ""), func(directory string) bool {
		switch {
		case isTaken(directory) && idleFor(directory) > abandonment:
			return false
		case !c.owns(directory):
			return true
		case isJoined(directory):
			return c.job == 0 && idleFor(directory) < abandonment
		}
		return c.job == 0 && !isTaken(directory) && !hasDiedHere(directory)
	})
}

func (c *collection) owns(directory string) bool {
	return strings.HasPrefix(filepath.Base(directory), fmt.Sprintf("%d-", c.job))
}

func hasDiedHere(directory string) bool {
	processes, _ := control.UnfinishedIn(directory) // none, if it has just ended by itself
	return (len(processes) > 0 || idleFor(directory) > abandonment) &&
		!slices.ContainsFunc(processes, func(p control.Unfinished) bool { return p.IsRunning || !p.IsLocal })
}

func (c *collection) record(ctx context.Context, directory string) {
	m, err := measureSpooled(ctx, directory)
	if ctx.Err() != nil {
		return
	}
	if m != nil {
		if c.timedOut && c.owns(directory) && m.Ending == jobs.Killed {
			m.Ending = jobs.TimedOut
		}
		if err = m.keep(); err == nil && m.log() != "" {
			c.recorded++
		}
	}
	c.err = errors.Join(c.err, err, os.RemoveAll(directory))
}
