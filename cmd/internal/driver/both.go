package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"pat/internal/paths"
	"pat/internal/probe"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/reports"
	"pat/sampler/expdir"
	"pat/sampler/launcher"
)

// BothPhases samples a job, traces what was hot, and reports.
type BothPhases struct {
	Command []string // a program and its arguments, perhaps after a launcher and its own
	// ReadPlan turns an .apa file into the build that it asks for.
	ReadPlan func(path string) (Build, error)
	Say      func(message string)
	Progress func(step string, done, total int)
}

// Run runs the job twice, and writes the report of the second run.
func (b BothPhases) Run(ctx context.Context, w io.Writer) error {
	at, program, err := ProgramIn(b.Command)
	if err != nil {
		return err
	}
	b.Say(text.Quote(b.Command[at]) + " will run twice: once sampled, to find what is hot, and once traced")
	input, _ := os.Stdin.Seek(0, io.SeekCurrent)
	phase := b.phase
	if IsPython(program) {
		phase = b.pythonPhase
	}
	sampled, err := phase(ctx, at, Build{Program: program, Output: filepath.Base(program) + "+pat"})
	if err != nil {
		return err
	}
	// The job has left conversion to this if it was told to, or ran out of time.
	source, err := Open(ctx, sampled, OpenOptions{Progress: b.Progress, Warn: b.Say})
	if err != nil {
		return err
	}
	source.Close()
	tracing, err := b.ReadPlan(filepath.Join(sampled, expdir.Plan))
	if err != nil {
		return err
	}
	// Input from a file is there for the second run too; a pipe's or a terminal's cannot be.
	_, _ = os.Stdin.Seek(input, io.SeekStart)
	traced, err := phase(ctx, at, tracing)
	if err != nil {
		return err
	}
	source, err = Open(ctx, traced, OpenOptions{Progress: b.Progress, Warn: b.Say})
	if err != nil {
		return err
	}
	defer source.Close()
	return writeReport(ctx, w, source, reports.Options{Progress: b.Progress, Warn: b.Say})
}

func (b BothPhases) build(ctx context.Context, build Build) (*Built, error) {
	earlier, _ := probe.ReadManifest(build.Output)
	if _, err := os.Lstat(build.Output); err == nil && earlier == nil {
		return nil, fmt.Errorf("%s exists, and Pat did not make it; move it away", text.Quote(build.Output))
	}
	build.Overwrite, build.Progress = true, b.Progress
	built, err := build.Instrument(ctx)
	if err != nil {
		return nil, err
	}
	for _, warning := range built.Warnings {
		b.Say("warning: " + warning)
	}
	return built, nil
}

// run starts the words, with a first argument of its own, and calls them by a name.
func (b BothPhases) run(ctx context.Context, name, first string, words []string) error {
	b.Say("running " + name)
	job := exec.CommandContext(ctx, words[0], words[1:]...)
	job.Args[0] = first
	job.Stdin, job.Stdout, job.Stderr = os.Stdin, os.Stdout, os.Stderr
	job.Env = append(os.Environ(), "PAT_RT_EXPDIR_NAME=", "PAT_RT_MIN_TIME=")
	job.Cancel = func() error { return job.Process.Signal(syscall.SIGTERM) }
	if err := job.Run(); err != nil {
		return fmt.Errorf("the run of %s failed (%w); what it measured is kept, for pat-report", name, err)
	}
	return nil
}

// pythonPhase is phase for a command whose word stays, with pat-run before it.
func (b BothPhases) pythonPhase(ctx context.Context, word int, build Build) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	program := filepath.Base(b.Command[word])
	suffix, kind, inner, how := "+pat", "s", []string{self}, ", sampled"
	if build.IsTracing() {
		built, err := b.build(ctx, build)
		if err != nil {
			return "", err
		}
		probes, err := filepath.Abs(built.Output)
		if err != nil {
			return "", err
		}
		suffix, kind, inner, how = "+apa", "t", append(inner, "--probes", probes), ", traced"
	}
	base, name := settings.Environment().Text("PAT_RT_EXPDIR_BASE"), ""
	for number := os.Getpid(); name == "" || paths.Exists(filepath.Join(base, name)); number++ {
		name = strings.TrimSuffix(expdir.Name(program+suffix, number), "s") + kind
	}
	// Not every launcher passes variables on.
	words := slices.Concat(b.Command[:word], []string{"env", "PAT_RT_EXPDIR_BASE=" + base, "PAT_RT_EXPDIR_NAME=" + name},
		inner, b.Command[word:])
	return filepath.Join(base, name), b.run(ctx, text.Quote(b.Command[word])+how, words[0], words)
}

// phase builds the program, runs it in the place of the command's word, and returns the experiment directory.
func (b BothPhases) phase(ctx context.Context, word int, build Build) (string, error) {
	built, err := b.build(ctx, build)
	if err != nil {
		return "", err
	}
	words := slices.Clone(b.Command)
	if words[word], err = filepath.Abs(built.Output); err != nil {
		return "", err
	}
	before := experimentsOf(built.Output)
	// A program may choose what to do, or where its files are, by its name.
	if err := b.run(ctx, text.Quote(built.Output), b.Command[0], words); err != nil {
		return "", err
	}
	made := slices.DeleteFunc(experimentsOf(built.Output), func(path string) bool { return slices.Contains(before, path) })
	if len(made) != 1 {
		return "", fmt.Errorf("the run left %d experiment directories here, not one; take the phases in turn with pat-build", len(made))
	}
	return made[0], nil
}

func experimentsOf(program string) (directories []string) {
	base := filepath.Clean(settings.Environment().Text("PAT_RT_EXPDIR_BASE"))
	entries, _ := os.ReadDir(base)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(program)+"+") {
			directories = append(directories, filepath.Join(base, entry.Name()))
		}
	}
	return directories
}

var wrapperName = regexp.MustCompile(`^(env|time|nice|numactl|taskset|stdbuf)(\.\w+)?$`)

// StartsAnother tells a launcher, or a wrapper such as env, by its path.
func StartsAnother(path string) bool {
	return launcher.IsCommand(path) || wrapperName.MatchString(filepath.Base(path))
}

// ProgramIn finds the word that names the user's program, and its path. A launcher's options may
// have values such as "node" that are also on PATH, so a bare name must be the last resort.
func ProgramIn(command []string) (word int, path string, err error) {
	if !StartsAnother(command[0]) {
		path, _, err = findProgram(command[0])
		return 0, path, err
	}
	var onPath, pythons []int
	for i, name := range command {
		path, libraries, err := findProgram(name)
		if err == nil && IsPython(path) {
			pythons = append(pythons, i)
		}
		if err != nil || libraries == nil || StartsAnother(name) {
			continue
		}
		if strings.Contains(name, "/") || !filepath.IsAbs(path) || usesMPI(libraries) {
			return i, path, nil
		}
		onPath = append(onPath, i)
	}
	if len(pythons) > 0 {
		onPath = pythons[:1]
	}
	if len(onPath) != 1 {
		return 0, "", errors.New("cannot tell which word of the command is the program; give it by its path, as in ./app")
	}
	path, _, err = findProgram(command[onPath[0]])
	return onPath[0], path, err
}
