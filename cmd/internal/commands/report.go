package commands

import (
	"strings"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/driver"
	"pat/reports"
)

// ReportOptions are the flags of pat-report.
type ReportOptions struct {
	driver.Reporting
	Table             reports.Table // -d, -b, -s and -C
	Reports           []string
	IgnoreEnvironment bool
	Merge             bool
	Finish            string
}

// Report defines pat-report.
func Report(options *ReportOptions) cli.Command {
	flags := cli.NewFlags()
	flags.StringArrayVarP(&options.Reports, "report", "O", nil,
		"predefined reports or option files, as a `list`; -O -h lists the reports")
	flags.StringVarP(&options.Table.Columns, "columns", "d", "", "the columns, as a `list`; -d -h lists them")
	flags.StringVarP(&options.Table.Levels, "levels", "b", "", "the levels of rows, as a `list`; -b -h lists them")
	flags.StringArrayVarP(&options.Table.Settings, "set", "s", nil, "settings, as a list of `key=value`; -s -h lists them")
	flags.BoolVarP(&options.NoThresholds, "no-thresholds", "T", false, "show the small rows too")
	flags.BoolVarP(&options.NoPruning, "no-pruning", "P", false, "show the functions inside system libraries")
	flags.BoolVarP(&options.NoCounters, "no-counters", "H", false, "leave out the counters")
	flags.BoolVarP(&options.Verbose, "verbose", "v", false, "show the -d, -b and -s of each table, and every warning")
	flags.StringVarP(&options.Table.Caption, "caption", "C", "", "the table's `title`")
	flags.StringVarP(&options.Format, "format", "f", "",
		"the output's `format`: "+strings.Join(reports.Formats(), ", ")+"; the first is text")
	flags.StringVarP(&options.Output, "output", "o", "", "write to this `file`, and not to standard output")
	flags.StringVarP(&options.Program, "program", "i", "", "the `path` of the executable, if it has moved since the run")
	flags.BoolVar(&options.Compare, "compare", false, "show what got faster and slower from the first of two runs to the second")
	flags.BoolVar(&options.Scaling, "scaling", false, "show the speed-up over several runs, and the functions that stop scaling")
	flags.BoolVar(&options.Merge, "merge", false, "only convert; under a launcher, its tasks divide the work")
	flags.BoolVarP(&options.IgnoreEnvironment, "ignore-environment", "z", false, "ignore the options in PAT_REPORT_OPTIONS")
	flags.StringVar(&options.Finish, "finish", "", "what the runtime starts at the end of a run")
	flags.Lookup("finish").Hidden = true
	return cli.Command{
		Name:     "pat-report",
		Operands: "experiment...",
		Summary:  "Print tables from an experiment directory, an .ap2 or .xf file, or a pprof profile.",
		Flags:    flags,
		Variables: []cli.Variable{
			{Name: "PAT_REPORT_OPTIONS", Meaning: "options that are read before the command line"}, systemLibraries,
		},
		Examples: []cli.Example{
			{Line: "pat-report app+pat+8123-0s", Purpose: "Where the time went, and the command to type next."},
			{Line: "pat-report -O ca+src,load_balance app+pat+8123-0s",
				Purpose: "Who calls the hot functions, and how the ranks differ."},
			{Line: "pat-report -d ti%@1,ti,tr -b fu,pe=[mmm] -f csv exp.ap2", Purpose: "A table of your own, for a script."},
			{Line: "pat-report --compare before.ap2 after.ap2", Purpose: "What a change did."},
		},
	}
}
