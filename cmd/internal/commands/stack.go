package commands

import (
	"time"

	"pat/cmd/internal/cli"
	"pat/sampler/stacks"
)

// StackOptions are the flags of pat-stack.
type StackOptions struct {
	stacks.Look
	Job    string
	Output string
	Crash  string
}

// Stack defines pat-stack.
func Stack(options *StackOptions) cli.Command {
	flags := cli.NewFlags()
	flags.StringVarP(&options.Job, "job", "j", "", "look at the processes of the Slurm job with this `id`")
	flags.IntVarP(&options.Snapshots, "snapshots", "n", 3, "look this `number` of times, to tell stuck from slow; 3 by default")
	flags.DurationVarP(&options.Interval, "interval", "i", 500*time.Millisecond,
		"the `time` between snapshots, with its unit; 500ms by default")
	flags.BoolVarP(&options.Whole, "no-pruning", "P", false, "show the insides of MPI and other system libraries, and their threads")
	flags.StringVarP(&options.Output, "output", "o", "", "also write to a `file`: a graph if it ends in .dot, else the text")
	flags.StringVar(&options.Crash, "crash", "", "what the runtime runs when a rank fails, with the `file` of that rank's stack")
	flags.Lookup("crash").Hidden = true
	return cli.Command{
		Name:     "pat-stack",
		Operands: "[pid|program|directory...]",
		Summary:  "Show where each rank of a running job is, the odd ones first, and leave it running.",
		Flags:    flags,
		Examples: []cli.Example{
			{Line: "pat-stack 8123", Purpose: "Look at the ranks that mpirun or srun, with this pid, has on this node."},
			{Line: "pat-stack -n 10 -i 2s -o hang.dot app", Purpose: "Watch the processes of a program for longer, and draw them."},
			{Line: "srun --overlap --jobid 77 --ntasks-per-node 1 pat-stack -j 77", Purpose: "Merge the stacks from all nodes of a job."},
		},
	}
}
