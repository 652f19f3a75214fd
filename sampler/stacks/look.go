package stacks

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"pat/internal/proc"
	"pat/sampler/remote"
)

// Look says how running processes are looked at.
type Look struct {
	Snapshots int
	Interval  time.Duration
	Whole     bool // keep the insides of system libraries, and their own threads
	Progress  func(step string, done, total int)
}

// At takes the stacks of processes on this node.
func (l Look) At(ctx context.Context, targets []Target) (*Job, error) {
	job := &Job{Snapshots: l.Snapshots, Interval: l.Interval}
	host, _ := os.Hostname()
	for _, target := range targets {
		job.Processes = append(job.Processes, Process{Target: target, Host: host, Program: filepath.Base(proc.Program(target.PID))})
	}
	var modules remote.Modules
	defer modules.Close()
	names := newNamer(l.Whole)
	for snapshot, pause := 0, time.Duration(0); snapshot < l.Snapshots; snapshot, pause = snapshot+1, l.Interval {
		l.Progress("Taking snapshots", snapshot, l.Snapshots)
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
		// Names come afterwards, so that the stacks of all ranks are close in time.
		threads := make([][]remote.Thread, len(targets))
		var group errgroup.Group
		group.SetLimit(16)
		for i := range job.Processes {
			group.Go(func() (err error) {
				if threads[i], err = modules.Snapshot(targets[i].PID); err != nil {
					job.Processes[i].Problem = err.Error()
				}
				return nil
			})
		}
		_ = group.Wait()
		for i := range job.Processes {
			nameGenerated(targets[i].PID, threads[i])
			job.Processes[i].add(threads[i], names)
			if len(threads[i]) > 0 && threads[i][0].HasUnreadPython {
				job.Notes = []string{unreadPython}
			}
		}
	}
	job.Binaries = names.binaries()
	return job, nil
}

// nameGenerated looks at the innermost frames alone, since a stack is not followed through generated code.
func nameGenerated(pid int, threads []remote.Thread) {
	var names *remote.PerfMap
	for _, thread := range threads {
		if frames := thread.Stack.Frames; len(frames) > 0 && frames[0].Module == nil {
			if names == nil {
				names = remote.NewPerfMap(pid)
				names.Read()
			}
			frames[0].Name = names.Name(uint64(frames[0].Address))
		}
	}
}

func (p *Process) add(threads []remote.Thread, names *namer) {
	if len(threads) == 0 {
		return
	}
	p.Idle, p.State = 0, ""
	for i, thread := range threads {
		stack, isUsers := names.name(thread.Stack, thread.Python)
		if thread.InKernel {
			p.State = "in an uninterruptible wait"
		}
		switch {
		case i == 0:
			p.Main = append(p.Main, stack)
		case isUsers || names.whole:
			p.Others = append(p.Others, stack)
		default:
			p.Idle++
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}
