package commands

import (
	"strings"

	"pat/cmd/internal/cli"
	"pat/reports/jobs"
)

// JobsOptions are the flags of pat-jobs.
type JobsOptions struct {
	jobs.Request
	Format   string
	Output   string
	Collect  uint64
	TimedOut bool
}

// Jobs defines pat-jobs.
func Jobs(options *JobsOptions) cli.Command {
	flags := cli.NewFlags()
	flags.StringSliceVarP(&options.Users, "user", "u", nil, "only these users, as a `list` of names, ids or shell patterns")
	flags.StringSliceVarP(&options.Accounts, "account", "A", nil, "only these accounts, as a `list`")
	flags.StringSliceVarP(&options.Programs, "program", "p", nil, "only these programs, as a `list`")
	flags.StringSliceVarP(&options.Jobs, "job", "j", nil, "only these jobs or steps, as a `list`")
	flags.StringVarP(&options.Since, "since", "S", "", "from this `day` on: a date such as 2026-03-31, or an age such as 7d or 4w")
	flags.StringVarP(&options.Until, "until", "E", "", "up to the end of this `day`")
	flags.BoolVarP(&options.List, "list", "l", false, "list the steps")
	flags.StringSliceVarP(&options.By, "by", "b", nil, "group the steps by a `list` of "+strings.Join(jobs.Keys(), ", "))
	flags.IntVarP(&options.Top, "top", "n", 0, "show this `number` of rows, or 0 for all; 10 in the overview as text or HTML")
	flags.StringVarP(&options.Format, "format", "f", "",
		"the output's `format`: text, csv, json or html; by default, -o's ending or text")
	flags.StringVarP(&options.Output, "output", "o", "", "write to this `file`, and not to standard output")
	flags.Uint64Var(&options.Collect, "collect", 0,
		"record your killed steps of the ended job with this `id`; 0 for runs outside Slurm")
	flags.BoolVar(&options.TimedOut, "timed-out", false, "with --collect: the job reached its time limit")
	return cli.Command{
		Name:      "pat-jobs",
		Operands:  "[directory...]",
		Summary:   "Report on the job records of monitor mode: core-hours, waste, trends, slower programs and slow nodes.",
		Flags:     flags,
		Variables: []cli.Variable{{Name: "PAT_RT_JOB_LOG", Meaning: "the directory, where no operand names one"}},
		Examples: []cli.Example{
			{Line: "pat-jobs --since 12w -o weekly.html /var/log/pat", Purpose: "The overview as a page, with trends."},
			{Line: "pat-jobs -l -u alice -p 'vasp*' /var/log/pat", Purpose: "One user's runs of a program."},
			{Line: "pat-jobs --by account,month -f csv /var/log/pat", Purpose: "Figures for a spreadsheet."},
		},
	}
}
