package commands

import (
	"fmt"
	"time"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/driver"
	"pat/cmd/internal/trial"
)

// RunOptions are the flags of pat-run.
type RunOptions struct {
	driver.Launch
	Runtime                bool
	Calibrate, Recalibrate bool
	Mode                   string
	BothPhases             bool
	Try                    bool
	Trial                  trial.Options
	Attach                 []string
	Node                   bool
	Duration               time.Duration
}

// Run defines pat-run.
func Run(options *RunOptions) cli.Command {
	flags := cli.NewFlags()
	flags.SetInterspersed(false)
	flags.StringVarP(&options.Sampling, "sample", "s", "",
		"the `kind` of sample: cs,time (with its call stack, the default) or pc,time; cs,ovfl and pc,ovfl also sample on a counter")
	flags.BoolVarP(&options.Trace, "trace", "w", false, "make it a tracing run; to trace the program's own functions, use pat-build")
	flags.StringArrayVarP(&options.Groups, "groups", "g", nil, "trace a `list` of library groups, such as mpi,heap; implies -w")
	flags.BoolVarP(&options.Summary, "report", "r", false, "end the job with a summary on standard error")
	flags.StringVarP(&options.Mode, "mode", "m", "", "a lite `mode`: lite-samples is -r, and lite-events is -r -w")
	flags.BoolVar(&options.BothPhases, "apa", false,
		"run the whole command twice, sampled and then traced, and report; it goes before the launcher")
	flags.StringVar(&options.Probes, "probes", "",
		"trace the libraries and Python extensions that this `program` from pat-build would, in all that the command starts")
	flags.BoolVar(&options.Try, "try", false,
		"run the whole command many times, plain and under each piece of advice, and say what pays; it goes before the launcher")
	flags.StringVar(&options.Trial.Build, "build", "",
		"with --try, also try compiler flags: a shell `command` that builds all again, with $"+trial.FlagsVariable)
	flags.StringVar(&options.Trial.Check, "check", "",
		"with --try, reject a change unless this shell `command` succeeds, and prints what it does after a plain run")
	flags.IntVar(&options.Trial.Rounds, "rounds", trial.DefaultRounds,
		fmt.Sprintf("with --try, the largest `number` of runs for each change; %d", trial.DefaultRounds))
	flags.StringSliceVar(&options.Attach, "attach", nil,
		"sample what is running already: a `list` of pids, programs or experiment directories")
	flags.BoolVar(&options.Node, "node", false, "sample all the processes on this node that you may look into")
	flags.DurationVar(&options.Duration, "duration", 0, "the `time` that --attach or --node lasts, such as 10s; else until Ctrl-C")
	flags.BoolVar(&options.Calibrate, "calibrate", false, "print what this type of node can do, measuring it unless that is cached, and run nothing")
	flags.BoolVar(&options.Recalibrate, "recalibrate", false, "the same, whatever is cached")
	flags.BoolVar(&options.Runtime, "runtime", false, "build the runtime library if need be, print its path, and run nothing")
	return cli.Command{
		Name:     "pat-run",
		Operands: "program [arguments]",
		Summary:  "Run a program as it is, and sample it and all that it starts.",
		Flags:    flags,
		Variables: []cli.Variable{
			{Name: "PAT_RT_*", Meaning: "the settings of the run; pat-help running settings lists them"},
			{Name: "ATP_ENABLED", Meaning: "1 reports where a crash was"},
			{Name: trial.FlagsVariable, Meaning: "set for --build: the compiler flags to add"},
			{Name: trial.OutputVariable, Meaning: "set for --check: the file with the run's output"},
		},
		Examples: []cli.Example{
			{Line: "pat-run ./app input.dat", Purpose: "Sample a serial or threaded program."},
			{Line: "mpirun -n 4 pat-run ./app", Purpose: "Sample each rank: pat-run goes after the launcher."},
			{Line: "pat-run --attach 8123 --duration 10s", Purpose: "Sample a job that is running already."},
			{Line: "pat-run --apa -- mpirun -n 4 ./app", Purpose: "Take a job through both phases."},
			{Line: "pat-run --try -- mpirun -n 4 ./app", Purpose: "Measure what the advice gains."},
			{Line: "mpirun -n 4 pat-run python3 app.py", Purpose: "Sample a Python script, down to its native code."},
		},
	}
}
