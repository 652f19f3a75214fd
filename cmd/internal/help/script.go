package help

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"pat/cmd/internal/driver"
	"pat/internal/python"
	"pat/internal/secret"
	"pat/internal/text"
	"pat/reports"
)

var (
	usesMPI = regexp.MustCompile(`(?m)^\s*(from|import)\s.*\bmpi4py\b`)
	isMain  = regexp.MustCompile(`(?m)\A#!|^if\s+__name__\s*==`)
	// These build or test a program, and are none.
	isChore = regexp.MustCompile(`^(setup|conftest|conf|__init__|test_.*|.*_test)\.py$`)
)

func holds(script string, pattern *regexp.Regexp) bool {
	const largest = 16 << 20
	if info, err := os.Stat(script); err != nil || info.Size() > largest {
		return false
	}
	content, _ := os.ReadFile(script)
	return pattern.Match(content)
}

// withLikelyScripts keeps the scripts that were named or have been profiled. Where there are none, and no compiled
// program, it keeps those that can be run, or else all: a folder of C often has a script for its plots.
func withLikelyScripts(items []item, named []string) []item {
	if !slices.ContainsFunc(items, func(i item) bool { return i.isScript }) {
		return items
	}
	var families []string
	for _, i := range items {
		if i.isRun() {
			families = append(families, i.family())
		}
	}
	isKnown := func(i item) bool {
		return i.isScript && (slices.Contains(named, i.path) || slices.Contains(families, i.family()))
	}
	isCandidate := func(i item) bool { return i.isScript && !isChore.MatchString(filepath.Base(i.path)) }
	isRunnable := func(i item) bool { return isCandidate(i) && holds(i.path, isMain) }
	keep := isCandidate
	if slices.ContainsFunc(items, func(i item) bool { return isKnown(i) || i.stage == plainProgram && !i.isScript }) {
		keep = isKnown
	} else if slices.ContainsFunc(items, isRunnable) {
		keep = isRunnable
	}
	return slices.DeleteFunc(items, func(i item) bool { return i.isScript && !keep(i) })
}

// scriptOf returns the script that a run was of, or "".
func scriptOf(e *reports.Info) string {
	if at := slices.IndexFunc(e.Command, python.IsScript); at >= 0 && python.IsInterpreter(e.Original) {
		return e.Command[at]
	}
	return ""
}

// scriptJob returns how a script is started: as in its last run, or else as seems likely.
func scriptJob(ctx context.Context, script item, older []item) (launcher, command string) {
	for _, earlier := range older {
		if e := earlier.index(); e != nil && earlier.family() == script.family() {
			return launcherFor(ctx, nil, e), secret.Hint(e.Command)
		}
	}
	if holds(script.path, usesMPI) {
		launcher = launcherFor(ctx, &mpis[len(mpis)-1], nil)
	}
	return launcher, driver.ScriptLine(script.path)
}

func sampleScript(ctx context.Context, script item, older []item) step {
	launcher, command := scriptJob(ctx, script, older)
	return say(operand(script.path)+" is a Python script, which needs no build. Sample it, with your usual interpreter and arguments:",
		launcher+"pat-run "+command)
}

// traceScript goes on from a copy of the interpreter that holds a plan's probes.
func traceScript(ctx context.Context, program item, older []item) step {
	launcher, command := "", "python3 app.py"
	for _, earlier := range older {
		if e := earlier.index(); e != nil && e.Original == program.original {
			launcher, command = launcherFor(ctx, nil, e), secret.Hint(e.Command)
			break
		}
	}
	return say(operand(program.path)+" holds probes for Python's extensions. Run your script with them, for exact calls and times:",
		launcher+"pat-run --probes "+text.Quote(program.path)+" "+command)
}

func (i item) lendsProbes() bool {
	return i.stage == tracingProgram && python.IsInterpreter(i.original)
}
