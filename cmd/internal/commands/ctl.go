package commands

import "pat/cmd/internal/cli"

// Ctl defines pat-ctl.
func Ctl() cli.Command {
	return cli.Command{
		Name:     "pat-ctl",
		Operands: "status|pause|resume|stop|cancel directory",
		Summary:  "Look at a running experiment, or control its recording. The program itself always runs on.",
		Flags:    cli.NewFlags(),
		Examples: []cli.Example{
			{Line: "pat-ctl status app+pat+8123-0s", Purpose: "Show whether each rank is alive, recording and at work."},
			{Line: "pat-ctl resume app+pat+8123-0s", Purpose: "Start recording now; pause does the reverse."},
			{Line: "pat-ctl stop app+pat+8123-0s", Purpose: "End recording, and keep the data."},
			{Line: "pat-ctl cancel app+pat+8123-0s", Purpose: "End recording, and remove the data."},
			{Line: "srun --overlap --jobid 1234 pat-ctl pause app+pat+8123-0s", Purpose: "Reach all nodes of a job."},
		},
	}
}
