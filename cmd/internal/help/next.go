package help

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"pat/cmd/internal/commands"
	"pat/internal/python"
	"pat/internal/text"
	"pat/rewrite"
	"pat/sampler/expdir"
)

// next goes on from the newest thing that the user has. So it follows a rebuilt program or an edited plan, and keeps no state.
func next(ctx context.Context, s *screen, operands []string) ([]string, error) {
	program, err := programOperand("next", operands)
	if err != nil {
		return nil, err
	}
	items, err := survey(program...)
	if err != nil {
		return nil, err
	}
	if len(program) > 0 {
		named, _ := inspect(program[0])
		items = slices.DeleteFunc(items, func(i item) bool {
			return i.family() != named.family() && !(named.isScript && i.lendsProbes())
		})
	}
	if len(items) == 0 {
		return layOut(s.layout(), []step{say("There is no program or experiment in this directory. Go to where your " +
			"executable is, or name it: pat-help next path/to/app. For an example to try, see pat-help tutorial.")}), nil
	}
	steps := stepsFrom(ctx, items[0], items[1:])
	if newest := items[0]; newest.isProgram() && !newest.lendsProbes() {
		if i := slices.IndexFunc(items, func(i item) bool { return i.isProgram() && !i.lendsProbes() && i.family() != newest.family() }); i >= 0 {
			steps = append(steps, say("That is the newest program here. For another, name it: pat-help next "+operand(items[i].path)))
		}
	}
	return layOut(s.layout(), steps), nil
}

// programOperand returns the path of the one program that an action may be given, or nothing.
func programOperand(action string, operands []string) ([]string, error) {
	if len(operands) == 0 {
		return nil, nil
	}
	if len(operands) > 1 {
		return nil, errors.New(action + " takes one program at most, as in: pat-help " + action + " ./app")
	}
	onPath, _ := exec.LookPath(operands[0])
	for _, path := range []string{operands[0], onPath} {
		if found, isItem := inspect(path); isItem && found.isProgram() {
			return []string{path}, nil
		}
	}
	return nil, fmt.Errorf("%s is not a compiled program or a Python script; give its path, or nothing", text.Quote(operands[0]))
}

func stepsFrom(ctx context.Context, newest item, older []item) []step {
	name := operand(newest.path)
	if newest.isScript {
		return []step{sampleScript(ctx, newest, older)}
	} else if newest.lendsProbes() {
		return []step{traceScript(ctx, newest, older)}
	}
	switch newest.stage {
	case plainProgram:
		return []step{buildSampling(newest)}
	case samplingProgram:
		return adviseRun(ctx, newest, older, name+" samples itself. Run it to find what is hot")
	case tracingProgram:
		return adviseRun(ctx, newest, older, name+" traces itself. Run it for exact calls and times")
	case plan:
		return []step{buildTracing(newest.path, name+" is a plan for tracing. Build the program that it describes:")}
	case copiedIndex:
		return []step{say(name+" holds an experiment. Read its report:", "pat-report "+name)}
	}
	return afterRun(newest, older)
}

func buildSampling(program item) step {
	name := operand(program.path)
	if python.IsInterpreter(program.path) {
		return say(name+" is Python, which needs no build. Sample your script with it:", "pat-run "+name+" app.py")
	}
	if program.isStatic {
		return say(name+" is linked statically, so it can be sampled but not traced. Run it so, with your usual arguments:",
			"pat-run "+runnable(program.path))
	}
	opened, err := rewrite.Open(program.path)
	if err != nil {
		return say("pat-build cannot take " + err.Error() + ".")
	}
	opened.Close()
	output := filepath.Base(program.path) + "+pat"
	if isInstrumented(output) {
		return say(name+" has been built again since "+operand(output)+" was made from it. Make that anew:", "pat-build -f "+name)
	}
	return say(name+" is a plain program. First make a copy that samples itself, "+operand(output)+":", "pat-build "+name)
}

func buildTracing(plan, why string) step {
	request, err := commands.ParseBuild([]string{"-O", plan})
	if err != nil {
		return say("The plan for tracing needs fixing: " + err.Error() + ".")
	}
	if program, _ := inspect(request.Program); program.isStatic {
		return say("To trace what was hot, link the program without -static.")
	}
	if isInstrumented(request.Output) {
		return say(why, "pat-build -f -O "+operand(plan))
	}
	return say(why, "pat-build -O "+operand(plan))
}

// isInstrumented tells whether Pat made a file, and so whether -f may be advised for it.
func isInstrumented(path string) bool {
	found, _ := inspect(path)
	return found.original != ""
}

func adviseRun(ctx context.Context, program item, older []item, why string) []step {
	steps := []step{runProgram(ctx, program, older, why)}
	if program.dropsShortRuns {
		steps = append(steps, say("In lite mode a very short serial run leaves nothing. To keep it, set PAT_RT_MIN_TIME=0."))
	}
	return steps
}

// runProgram repeats the ranks and arguments of the program's last run, if there is one.
func runProgram(ctx context.Context, program item, older []item, why string) step {
	for _, earlier := range older {
		if e := earlier.index(); e != nil && earlier.family() == program.family() {
			return say(why+", on the ranks and arguments of "+operand(earlier.path)+":", startLine(ctx, program.path, e))
		}
	}
	usual := "arguments"
	if mpiOf(program.path) != nil {
		usual = "ranks and arguments"
	}
	return say(why+", with your usual "+usual+":", startLine(ctx, program.path, nil))
}

func afterRun(run item, older []item) []step {
	name, e := operand(run.path), run.index()
	if e == nil || e.Running {
		return []step{say(name+" is a run that is still going, or has not been converted. See which, and report on what it has:",
			"pat-ctl status "+name, "pat-report "+name)}
	}
	if ran, _ := inspect(e.Program); ran.stage == samplingProgram && ran.isOutdated() {
		return []step{say(name+" measured the old build of "+operand(ran.original)+", which has changed since "+
			operand(ran.path)+" was made from it. Make that anew, and run it again:",
			"pat-build -f -o "+operand(ran.path)+" "+operand(ran.original))}
	}
	steps := []step{say(name+" is a traced run, so both phases are done. Read its calls and times:", "pat-report "+name)}
	if !e.Traced {
		steps = []step{say(name+" is a sampled run. Read where its time went:", "pat-report "+name)}
	}
	if e.Status != 0 {
		steps = append(steps, say(fmt.Sprintf("It ended with exit status %d. If it lacked its arguments or input, "+
			"run it again with them before you go on.", e.Status)))
	}
	family := run.family()
	for _, earlier := range older {
		if earlier.stage == run.stage && earlier.family() == family {
			steps = append(steps, say("See what has changed since the run before:",
				"pat-report --compare "+operand(earlier.path)+" "+name))
			break
		}
	}
	if run.stage == sampledRun {
		return append(steps, buildTracing(filepath.Join(run.path, expdir.Plan), "Then build the program that traces what was hot:"))
	}
	return append(steps, say("When you have changed and rebuilt the program, ask again."))
}
