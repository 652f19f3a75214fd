package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"
)

// A variant is taken to hang after this many times the slowest plain run, and this much more.
const (
	hangFactor = 4
	hangMargin = 5 * time.Second
)

// timing is a run that ended well.
type timing struct {
	variant *variant
	round   int // 0 for the first run
	seconds float64
}

// measure runs a variant once, and checks its results. If it goes wrong it gets its verdict; only the plain job must not.
func (t *trial) measure(ctx context.Context, v *variant, round int) (seconds float64, err error) {
	restore, err := t.builds.install(v)
	defer func() { err = errors.Join(err, restore()) }()
	if err != nil {
		return 0, err
	}
	words, err := t.wordsFor(v)
	if err != nil {
		return 0, err
	}
	// The check always finds the output under one name, since it may print that name.
	latest, kept := t.path("output"), t.path(v.name+".out")
	defer os.Rename(latest, kept)

	seconds, failure := within(ctx, t.patience(v, t.plainTimes()), func(ctx context.Context) (float64, error) {
		return t.start(ctx, t.command(words, assignments(v.Remedy)), latest)
	})
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case errors.Is(failure, context.DeadlineExceeded):
		v.end(hung, fmt.Sprintf("It was stopped after %s; its output is in %s.",
			roughly(t.patience(v, t.plainTimes()).Seconds()), shown(kept)))
	case failure != nil && v == t.plain:
		return 0, fmt.Errorf("the plain job failed (%w); its output is in %s", failure, shown(kept))
	case failure != nil:
		v.end(failed, fmt.Sprintf("The job failed (%v); its output is in %s.", failure, shown(kept)))
	default:
		t.runs = append(t.runs, timing{v, round, seconds})
		return seconds, t.check(ctx, v, latest)
	}
	t.tidy(ctx, latest)
	return 0, nil
}

// wordsFor returns a variant's command. One that needs pat-run leaves its raw files in the trial's folder.
func (t *trial) wordsFor(v *variant) (words []string, err error) {
	for _, w := range t.job.under(v.Remedy) {
		if w != patRun {
			words = append(words, w.value)
			continue
		}
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		words = append(words, envPath, "PAT_RT_EXPDIR_NAME="+t.path("buffered"), "PAT_RT_EXPDIR_REPLACE=1",
			"PAT_RT_REPORT_METHOD=0", self, "--")
	}
	return words, nil
}

func (t *trial) plainTimes() (seconds []float64) {
	for _, run := range t.runs {
		if run.variant == t.plain {
			seconds = append(seconds, run.seconds)
		}
	}
	return seconds
}

// patience is how long a step of a variant may take, given the times of the plain job's. That has all the time it needs.
func (t *trial) patience(v *variant, plain []float64) time.Duration {
	if v == t.plain {
		return 0
	}
	return time.Duration(hangFactor*slices.Max(plain)*float64(time.Second)) + hangMargin
}

func within(ctx context.Context, limit time.Duration, step func(context.Context) (float64, error)) (float64, error) {
	if limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	return step(ctx)
}

func (t *trial) command(words, assignments []string) *exec.Cmd {
	path := words[0]
	if first := t.job.programs[0]; first.word == 0 && path == t.job.words[0] {
		path = first.path // it may be in the working directory
	}
	command := exec.Command(path, words[1:]...)
	command.Args[0], command.Env = t.job.words[0], append(os.Environ(), assignments...)
	return command
}

// start runs the job to its end.
func (t *trial) start(ctx context.Context, command *exec.Cmd, log string) (seconds float64, err error) {
	input, done, err := t.input.next()
	if err != nil {
		return 0, err
	}
	defer done()
	if input != nil {
		command.Stdin = input
	}
	return logged(ctx, command, log)
}
