package commands

import "pat/cmd/internal/cli"

// Ctl defines pat-ctl.
func Ctl() cli.Command {
	return cli.Command{
		Name:     "pat-ctl",
		Operands: "status|pause|resume|stop|cancel directory",
		Summary:  "Look at a running experiment, or steer its recording. The program itself always runs on.",
		Flags:    cli.NewFlags(),
		Examples: []cli.Example{
			{Line: "pat-ctl status app+pat+8123-0s", Purpose: "Show whether each rank is alive, recording and at work, and its data's size."},
			{Line: "pat-ctl resume app+pat+8123-0s", Purpose: "Start recording now, in a run that is paused or waiting; pause does the reverse."},
			{Line: "pat-ctl stop app+pat+8123-0s", Purpose: "End recording, and keep the data."},
			{Line: "pat-ctl cancel app+pat+8123-0s", Purpose: "End recording, and remove the data."},
			{Line: "srun --overlap --jobid 1234 pat-ctl pause app+pat+8123-0s", Purpose: "Reach the ranks on all nodes of a job."},
		},
	}
}
