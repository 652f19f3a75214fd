package commands

import "pat/cmd/internal/cli"

// Help defines pat-help. It has no flags of its own, so that those of the other commands can be its topics.
func Help() cli.Command {
	return cli.Command{
		Name:     "pat-help",
		Operands: "[topic... | search words | next [program] | guide [question [command]] | doctor [program]]",
		Summary:  "Read the manual, learn what to type next, or check this machine.",
		Flags:    cli.NewFlags(),
		Examples: []cli.Example{
			{Line: "pat-help report options", Purpose: "Go to a topic. A prefix will do, and so will a flag, a variable or a report."},
			{Line: "pat-help search imbalance", Purpose: "List the topics that hold a word."},
			{Line: "pat-help next", Purpose: "Print the command to type next in this directory, and why."},
			{Line: "pat-help guide scaling mpirun -n 8 ./app", Purpose: "Print the commands that show why a job does not scale."},
			{Line: "pat-help doctor", Purpose: "Check the compiler, MPI, counters, ptrace and the file system."},
		},
	}
}
