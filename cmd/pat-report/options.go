package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/commands"
	"pat/internal/text"
	"pat/reports"
)

const optionsVariable = "PAT_REPORT_OPTIONS"

// parse reads the environment's options and then the arguments, which must be seen first to know whether to.
func (j *job) parse(arguments []string) error {
	var first commands.ReportOptions
	if err := commands.Report(&first).Parse(arguments); err != nil {
		return err
	}
	if !first.IgnoreEnvironment && first.Finish == "" {
		if err := parseLine(j.command, text.Line{Place: optionsVariable, Text: os.Getenv(optionsVariable)}); err != nil {
			return err
		}
	}
	return j.command.Parse(arguments)
}

func parseLine(command cli.Command, line text.Line) error {
	words, err := line.Words()
	if err != nil || len(words) == 0 {
		return err
	}
	if err := command.Parse(words); err != nil {
		return fmt.Errorf("%s: %w", line.Place, err)
	}
	if command.Flags.NArg() > 0 {
		return fmt.Errorf("%s: %q is no option; quote a value that holds spaces, and name experiments on the command line",
			line.Place, command.Flags.Arg(0))
	}
	return nil
}

// listing answers -O -h and its like.
func (j *job) listing() string {
	o := j.options
	var lists []string
	for i, values := range [][]string{o.Reports, {o.Table.Columns}, {o.Table.Levels}, o.Table.Settings} {
		if slices.Contains(values, "-h") || slices.Contains(values, "--help") {
			lists = append(lists, reports.Choices([]string{"-O", "-d", "-b", "-s"}[i]))
		}
	}
	return strings.Join(lists, "\n")
}
