// Pat-stack shows where the ranks of a job are.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/commands"
	"pat/internal/experiment"
	"pat/sampler/stacks"
)

func main() {
	var options commands.StackOptions
	command := commands.Stack(&options)
	command.Main(func(ctx context.Context) error {
		if err := command.Parse(os.Args[1:]); err != nil {
			return err
		}
		if options.Crash != "" {
			// The job is ending, and neither that nor a terminal that it does not own may stop the report.
			signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGPIPE, syscall.SIGTTOU)
			return stacks.ReportCrash(options.Crash, os.Stderr)
		}
		if _, err := experiment.UserLibraries(); err != nil {
			command.Warn(err.Error())
		}
		job, err := look(ctx, command.Flags.Args(), options)
		if job == nil {
			return err
		}
		if problems, hasStacks := job.Problems(); !hasStacks {
			return errors.New("cannot read " + strings.Join(problems, "\ncannot read "))
		}
		return write(job, options.Output, command.Warn)
	})
}

func look(ctx context.Context, operands []string, options commands.StackOptions) (*stacks.Job, error) {
	const mostSnapshots = 1000
	switch {
	case len(operands) == 0 && options.Job == "":
		return nil, errors.New("name a launcher's pid, ranks' pids, a program or an experiment directory, as in: pat-stack 8123")
	case options.Snapshots < 1 || options.Snapshots > mostSnapshots:
		return nil, fmt.Errorf("-n %d is out of range; give a number of snapshots from 1 to %d", options.Snapshots, mostSnapshots)
	case options.Interval < 0:
		return nil, fmt.Errorf("-i %v is negative; give a time such as 2s", options.Interval)
	}
	var progress cli.Progress
	defer progress.Clear()
	return stacks.Together(ctx, func() (*stacks.Job, error) {
		targets, err := stacks.Find(operands, options.Job)
		if errors.Is(err, stacks.ErrNoProcess) && len(operands) == 1 {
			if job := stacks.Saved(operands[0], options.Whole); job != nil {
				return job, nil
			}
		}
		if err != nil {
			return nil, err
		}
		options.Progress = progress.Show
		return options.At(ctx, targets)
	})
}

func write(job *stacks.Job, path string, warn func(string)) error {
	if err := cli.Guard(os.Stdout, job.Readers, warn); err != nil {
		return err
	}
	content := job.Text()
	if _, err := os.Stdout.Write(content); err != nil || path == "" || path == "-" {
		return err
	}
	if strings.EqualFold(filepath.Ext(path), ".dot") {
		content = job.Dot(true)
	}
	return cli.WriteOutput(path, func(w io.Writer) error {
		if err := cli.Guard(w, job.Readers, warn); err != nil {
			return err
		}
		_, err := w.Write(content)
		return err
	})
}
