package commands

import (
	"strings"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/driver"
)

// BuildOptions are the flags of pat-build, as one command line or one line of a file gives them.
type BuildOptions struct {
	OptionFiles, Groups, Functions, FunctionFiles, Loops, Libraries, Directives []string
	Output, Program, Lite                                                       string
	Sample, Trace, User, Force, Restore, DryRun, Verbose                        bool
}

// Build defines pat-build.
func Build(options *BuildOptions) cli.Command {
	flags := cli.NewFlags()
	flags.StringArrayVarP(&options.OptionFiles, "options", "O", nil,
		"read options from a `file`, such as build-options.apa; -O apa builds for sampling")
	flags.BoolVarP(&options.Sample, "sample", "S", false, "build for sampling, which is the default")
	flags.BoolVarP(&options.Trace, "trace", "w", false, "build for tracing; -u, -g, -T, -t, -L and -l imply it")
	flags.BoolVarP(&options.User, "user", "u", false, "trace every function of the program and of its own libraries")
	flags.StringArrayVarP(&options.Groups, "groups", "g", nil,
		"trace a `list` of library groups: "+strings.Join(driver.TraceGroups(), ", "))
	flags.StringArrayVarP(&options.Functions, "functions", "T", nil,
		"trace a `list` of functions: name, /pattern/, or either after ! to leave it out")
	flags.StringArrayVarP(&options.FunctionFiles, "function-file", "t", nil, "trace the functions in a `file`, one a line")
	flags.StringArrayVarP(&options.Loops, "loops", "L", nil,
		"trace a `list` of loops: function, file:line, a loop's name, or all for those of every traced function")
	flags.StringArrayVarP(&options.Libraries, "library", "l", nil,
		"also look for what to trace in the library at this `path`, such as a plug-in that the program opens as it runs")
	flags.StringArrayVarP(&options.Directives, "directive", "D", nil,
		"a `directive`: rtenv=NAME=value embeds a run-time setting; trace-text-size=N leaves out functions under N bytes; "+
			"may-stop=all lets counts stop that cost too much; bursts=NAMES logs the loops of functions that are not traced")
	flags.StringVarP(&options.Output, "output", "o", "", "write to this `file`; program+pat by default")
	flags.StringVarP(&options.Program, "program", "U", "", "the `path` of the program, where no operand names it")
	flags.BoolVarP(&options.Force, "force", "f", false, "replace the output if it exists")
	flags.BoolVar(&options.Restore, "restore", false, "write the plain program that an instrumented one was made from")
	flags.StringVar(&options.Lite, "lite", "",
		"instrument all that the command after -- links, or with none print the shell's settings for that; "+
			"the `mode` is samples (the default), events or loops")
	flags.Lookup("lite").NoOptDefVal = "samples"
	flags.BoolVarP(&options.DryRun, "dry-run", "n", false, "say what would be done, and write nothing")
	flags.BoolVarP(&options.Verbose, "verbose", "v", false, "list all that is traced, and the libraries that are added")
	return cli.Command{
		Name:      "pat-build",
		Operands:  "program [output]",
		Summary:   "Write a copy of a linked program that samples or traces itself.",
		Flags:     flags,
		Variables: []cli.Variable{{Name: optionsVariable, Meaning: "options that are read before the command line"}, systemLibraries},
		Examples: []cli.Example{
			{Line: "pat-build app", Purpose: "Write app+pat, which samples."},
			{Line: "pat-build -O app+pat+8123-0s/build-options.apa", Purpose: "Write app+apa, which traces what was hot."},
			{Line: "pat-build -g mpi -T solve,exchange -L solve app", Purpose: "Trace MPI, two functions, and the loops of one."},
			{Line: "pat-build --lite -- make", Purpose: "Build programs that end each run with a summary."},
			{Line: "pat-build --restore app -f -o app", Purpose: "Make an instrumented program plain again."},
		},
	}
}
