package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"

	"path/filepath"

	"pat/internal/experiment"
	"pat/internal/python"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/rewrite"
	"pat/sampler"
)

// Build is the making of an instrumented program.
type Build struct {
	Program   string
	Output    string // by default the program's name and "+pat", in the working directory
	Overwrite bool
	DryRun    bool

	Trace    bool // groups and targets imply it
	Groups   []string
	Targets  rewrite.Targets
	Settings map[string]string // for the runtime, by their whole names
	Progress func(step string, done, total int)
}

// Built says what a Build did.
type Built struct {
	*rewrite.Result
	Output  string
	Tracing bool
	UsesMPI bool
	// LendsProbes is set for a Python of which only libraries are traced. It is for pat-run --probes.
	LendsProbes bool
	Groups      []string
	Runtime     []string // the libraries that were added
}

// Instrument writes the instrumented program.
func (b Build) Instrument(ctx context.Context) (*Built, error) {
	program, output, err := b.open("+pat")
	if err != nil {
		return nil, err
	}
	defer program.Close()
	runtime, err := sampler.RuntimeFor(ctx, program.Machine())
	if err != nil {
		return nil, err
	}
	libraries, groups := program.Libraries(), slices.Compact(slices.Sorted(slices.Values(b.Groups)))
	built := &Built{Output: output, Tracing: b.IsTracing(), UsesMPI: usesMPI(libraries), Groups: groups,
		Runtime: runtimeLibraries(runtime, groups, libraries)}
	request := rewrite.Request{Output: output, Runtime: built.Runtime, Settings: b.settings(groups),
		Quiet: b.takesThePlace(), DryRun: b.DryRun, Progress: b.Progress}
	if built.Tracing {
		if _, err := experiment.UserLibraries(); err != nil {
			return nil, err
		}
		request.Targets = &b.Targets
		request.Targets.IsSystemLibrary = experiment.IsSystemLibrary
		request.Targets.WrappingGroup = func(path string) string { return wrappingGroup(path, groups) }
		request.Targets.NoTwins = settings.Read(request.Settings).Text("PAT_RT_BURSTS") == "0"
		request.Targets.TimeAll = math.IsInf(settings.Environment(request.Settings...).Percent("PAT_RT_OVERHEAD_LIMIT"), 1)
	}
	if built.Result, err = program.Instrument(ctx, request); err != nil {
		return nil, err
	}
	isInInterpreter := func(t rewrite.Traced) bool { return python.IsInterpreter(t.Original) && len(t.Functions) > 1 } // main is one
	built.LendsProbes = built.Tracing && python.IsInterpreter(b.Program) && !slices.ContainsFunc(built.Traced, isInInterpreter)
	return built, nil
}

// Restore writes the plain program that an instrumented one was made from, by default under its name and "+orig".
func (b Build) Restore() (*Built, error) {
	program, output, err := b.open("+orig")
	if err != nil {
		return nil, err
	}
	defer program.Close()
	built := &Built{Output: output, Result: &rewrite.Result{}}
	if !b.DryRun {
		built.Result, err = program.Restore(output)
	}
	return built, err
}

// takesThePlace tells a program that is instrumented under its own name, as in lite mode. It may be installed and
// used for years by people who never asked for a profile.
func (b Build) takesThePlace() bool { return filepath.Clean(b.Output) == filepath.Clean(b.Program) }

// IsTracing tells a tracing build from a sampling one.
func (b Build) IsTracing() bool {
	return b.Trace || b.Targets.User || len(b.Groups)+len(b.Targets.Functions)+len(b.Targets.Loops) > 0
}

func (b Build) settings(groups []string) (list []string) {
	values := map[string]string{}
	maps.Copy(values, b.Settings)
	if b.IsTracing() {
		values["PAT_RT_EXPERIMENT"] = settings.Trace
	}
	if len(groups) > 0 {
		values["PAT_RT_GROUPS"] = strings.Join(groups, ",")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, name+"="+values[name])
	}
	return list
}

func (b Build) open(suffix string) (program *rewrite.Program, output string, err error) {
	path, err := findInput(b.Program)
	if err != nil {
		return nil, "", err
	}
	if python.IsScript(path) {
		return nil, "", fmt.Errorf("%s is a Python script, which needs no build; sample it with pat-run %s, "+
			"or trace its extensions with pat-run --apa %[2]s", text.Quote(b.Program), ScriptLine(b.Program))
	}
	if program, err = rewrite.Open(path); err != nil {
		return nil, "", err
	}
	output = cmp.Or(b.Output, strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), "+pat"), "+apa")+suffix)
	if old, err := os.Lstat(output); err == nil && !b.Overwrite {
		problem := text.Quote(output) + " exists; add -f to replace it, or name another output with -o"
		if input, err := os.Stat(path); err == nil && input.ModTime().After(old.ModTime()) {
			problem += ". It is older than " + text.Quote(path) + ", so a run of it would not measure your changes"
		}
		return nil, "", cmp.Or(program.Close(), errors.New(problem))
	}
	return program, output, nil
}

// findInput looks in the working directory and then, for a bare name, on PATH.
func findInput(name string) (string, error) {
	if info, err := os.Stat(name); err == nil && !info.IsDir() || strings.Contains(name, "/") {
		return name, nil
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	neighbours, _ := filepath.Glob("*")
	hint := text.DidYouMean(name, slices.DeleteFunc(neighbours, func(other string) bool { return other == name }))
	return "", fmt.Errorf("there is no program %s in the working directory or on PATH%s",
		text.Quote(name), cmp.Or(hint, "; give its path"))
}
