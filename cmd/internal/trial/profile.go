package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"pat/cmd/internal/driver"
	"pat/internal/paths"
	"pat/sampler/expdir"
)

// profile samples the job and, if it can, traces it for the limits of its loops. It returns what either suggests.
func (t *trial) profile(ctx context.Context) ([]suggestion, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	sampled, err := t.experiment(ctx, "sampled", t.job, self, "--")
	if err != nil {
		return nil, err
	}
	defer sampled.Close()
	t.job.family = sampled.Info().Launcher
	for _, path := range append(sampled.Binaries(), t.job.programs[0].path) {
		path, _ = filepath.Abs(path)
		if path, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(t.builds.binaries, path) {
			t.builds.binaries = append(t.builds.binaries, path)
		}
	}
	suggestions, err := t.suggestionsOf(ctx, sampled)
	if err != nil {
		return nil, err
	}
	more, err := t.trace(ctx, sampled)
	if err != nil && ctx.Err() == nil {
		t.Say(fmt.Sprintf("warning: loops are not judged, since %v", err))
	}
	// The traced run knows better what a remedy promises.
	suggestions = slices.DeleteFunc(suggestions, func(s suggestion) bool {
		return slices.ContainsFunc(more, func(m suggestion) bool { return m.promised > 0 && m.summary() == s.summary() })
	})
	return append(more, suggestions...), ctx.Err()
}

func (t *trial) trace(ctx context.Context, sampled *driver.Source) ([]suggestion, error) {
	build, err := t.ReadPlan(filepath.Join(sampled.Directory, expdir.Plan))
	if err != nil {
		return nil, err
	}
	program := t.job.programs[0]
	planned, _ := os.Stat(build.Program)
	if named, _ := os.Stat(program.path); len(t.job.programs) > 1 || !os.SameFile(planned, named) {
		return nil, errors.New("the command is not that of one compiled program")
	}
	build.Output, build.Progress = t.path(filepath.Base(program.path)+"+apa"), t.Progress
	if _, err := build.Instrument(ctx); err != nil {
		return nil, err
	}
	job := t.job
	job.words = slices.Clone(job.words)
	job.words[program.word], program.path = build.Output, build.Output
	job.programs = append(job.programs[:0:0], program)
	traced, err := t.experiment(ctx, "traced", job)
	if err != nil {
		return nil, err
	}
	defer traced.Close()
	return t.suggestionsOf(ctx, traced)
}

const intervalSetting = "PAT_RT_SAMPLING_INTERVAL"

// intervalFor gives the short job of a trial samples enough for the rules. It is in microseconds.
func intervalFor(seconds float64) string {
	const shortest, usual, samples = 1000, 10_000, 10_000
	return strconv.Itoa(min(max(int(1e6*seconds/samples), shortest), usual))
}

// experiment runs a job with some words before each program, and opens what it measured.
func (t *trial) experiment(ctx context.Context, name string, job job, prefix ...string) (*driver.Source, error) {
	settings := []string{"PAT_RT_EXPDIR_NAME=" + t.path(name), "PAT_RT_MIN_TIME=",
		intervalSetting + "=" + cmp.Or(os.Getenv(intervalSetting), intervalFor(t.plainTimes()[0]))}
	if job.programs[0].word > 0 {
		prefix = slices.Concat([]string{envPath}, settings, prefix)
	}
	log := t.path(name + ".out")
	_, err := t.start(ctx, t.command(valuesOf(job.with(nil, literal(prefix...))), settings), log)
	if t.tidy(ctx, log); err != nil {
		return nil, fmt.Errorf("the %s run failed (%w); its output is in %s", name, err, shown(log))
	}
	source, err := t.open(ctx, name)
	if err == nil {
		t.profiled = source.Directory
	}
	return source, err
}

// open opens the experiment of a name. Each launch by a script leaves one more, and the longest of those is taken.
func (t *trial) open(ctx context.Context, name string) (*driver.Source, error) {
	options := driver.OpenOptions{Progress: t.Progress, Warn: t.Say}
	chosen, err := driver.Open(ctx, t.path(name), options)
	for step := 1; err == nil && paths.Exists(t.folder, fmt.Sprintf("%s.%d", name, step)); step++ {
		other, err := driver.Open(ctx, t.path(fmt.Sprintf("%s.%d", name, step)), options)
		if err != nil {
			return nil, errors.Join(err, chosen.Close())
		}
		if chosen.Info().Launcher == "" || other.Info().MostCPU > chosen.Info().MostCPU {
			chosen, other = other, chosen
		}
		_ = other.Close() // it was only read
	}
	return chosen, err
}

func (t *trial) suggestionsOf(ctx context.Context, source *driver.Source) (all []suggestion, err error) {
	findings, err := source.Findings(ctx)
	if err != nil {
		return nil, err
	}
	hunches, err := source.Hunches(ctx)
	for _, f := range append(findings, hunches...) {
		t.wasBusy = t.wasBusy || f.Kind == "busy-machine"
		if f.Kind == "few-samples" && !source.Info().Traced {
			t.Say("warning: the job is too short for advice on its code; give it a larger input")
		}
		for _, remedy := range f.Remedies {
			s := suggestion{Remedy: remedy, kind: f.Kind}
			if f.Seconds > 0 {
				s.promised = f.Percent / 100 * remedy.Seconds / f.Seconds
			}
			if filepath.Ext(source.Directory) != "" { // it is one step of a script
				s.promised = min(s.promised, remedy.Seconds/t.plainTimes()[0])
			}
			all = append(all, s)
		}
	}
	return all, err
}
