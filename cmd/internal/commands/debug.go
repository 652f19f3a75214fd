package commands

import (
	"time"

	"pat/cmd/internal/cli"
)

// DebugOptions are the flags of pat-debug.
type DebugOptions struct {
	Ranks, Job, Launcher, Batch string
	Wait                        time.Duration
	Compare                     bool
	At, Values                  []string
	Epsilon                     float64
	Error                       string
	Role, Meeting               string
}

// Debug defines pat-debug.
func Debug(options *DebugOptions) cli.Command {
	flags := cli.NewFlags()
	flags.StringVarP(&options.Ranks, "ranks", "r", "", "debug only this `set` of ranks, such as 0-2,5")
	flags.StringVarP(&options.Batch, "batch", "b", "", "carry out the commands in a `file`, and quit")
	flags.DurationVar(&options.Wait, "wait", 10*time.Second, "the `time` to wait for running ranks while others are stopped; 10s by default")
	flags.StringVarP(&options.Job, "job", "j", "", "attach to the processes of the Slurm job with this `id`")
	flags.StringVar(&options.Launcher, "launcher", "", "attach on the nodes where this `command` starts a task")
	flags.BoolVar(&options.Compare, "compare", false, "start two commands, a and b, to compare their values")
	flags.StringArrayVar(&options.At, "at", nil, "compare at each hit of this `breakpoint`; may be repeated")
	flags.StringArrayVar(&options.Values, "value", nil, "compare this scalar, array or other `expression`; may be repeated")
	flags.Float64Var(&options.Epsilon, "epsilon", 0, "let floating-point values differ by this `number`; 0 by default")
	flags.StringVar(&options.Error, "error", "relative", "the `kind` of error that epsilon bounds: relative, the default, or absolute")
	flags.StringVar(&options.Role, "role", "", "what the prompt has started this process as")
	flags.StringVar(&options.Meeting, "meeting", "", "where it finds the prompt")
	flags.Lookup("role").Hidden, flags.Lookup("meeting").Hidden = true, true
	return cli.Command{
		Name:     "pat-debug",
		Operands: "[pid|program|directory... | -- command...]",
		Summary:  "Run gdb on the ranks of a job and merge its answers, or find where two builds first differ.",
		Flags:    flags,
		Examples: []cli.Example{
			{Line: "pat-debug -- mpirun -n 4 ./app", Purpose: "Start a job, and stop each rank in main."},
			{Line: "pat-debug -r 0,2 8123", Purpose: "Attach to two ranks of the launcher with this pid."},
			{Line: "pat-debug --compare --at solve.c:40 --value u ./old ./new", Purpose: "Find the first hit and index at which u differs."},
		},
	}
}
