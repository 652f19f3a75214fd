package main

import (
	"cmp"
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

// Option files may name one another, and so multiply what they ask for.
const maxNesting, maxTables = 16, 256

// tables returns what the command line, or an option file, asks for. Its -d, -b, -s and -C override those of what its -O names.
func (j *job) tables(o *commands.ReportOptions, place string, depth int) ([]reports.Table, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("%s: option files name one another over %d deep; one of them must name itself", place, maxNesting)
	}
	var tables []reports.Table
	for _, list := range o.Reports {
		names := strings.Split(list, ",")
		if isFile(list) {
			names = []string{list}
		}
		for _, name := range names {
			if name = strings.TrimSpace(name); isFile(name) {
				more, err := j.readOptionFile(name, depth)
				if err != nil {
					return nil, err
				}
				tables = append(tables, more...)
			} else if name != "" {
				tables = append(tables, reports.Table{Report: name, Place: place})
			}
			if len(tables) > maxTables {
				return nil, fmt.Errorf("%s asks for more than %d reports; divide them among several commands", cmp.Or(place, "-O"), maxTables)
			}
		}
	}
	if len(tables) == 0 {
		tables = []reports.Table{{Place: place}}
	}
	for i := range tables {
		t, over := &tables[i], o.Table
		t.Columns, t.Levels, t.Caption = cmp.Or(over.Columns, t.Columns), cmp.Or(over.Levels, t.Levels),
			cmp.Or(over.Caption, t.Caption)
		t.Settings = slices.Concat(t.Settings, over.Settings)
	}
	return tables, nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir() && !reports.IsReport(name)
}

func (j *job) readOptionFile(path string, depth int) ([]reports.Table, error) {
	if strings.HasSuffix(path, ".apa") {
		return nil, fmt.Errorf("%s holds options for pat-build; run pat-build -O %s", path, text.Quote(path))
	}
	lines, err := text.ReadLines(path)
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s holds no options; write some in it, such as -d ti,tr -b fu", path)
	}
	var file commands.ReportOptions
	command := commands.Report(&file)
	for _, line := range lines {
		if err := parseLine(command, line); err != nil {
			return nil, err
		}
	}
	o := &j.options
	o.Format, o.Output, o.Program = cmp.Or(o.Format, file.Format), cmp.Or(o.Output, file.Output), cmp.Or(o.Program, file.Program)
	o.NoThresholds, o.NoPruning = o.NoThresholds || file.NoThresholds, o.NoPruning || file.NoPruning
	o.NoCounters, o.Verbose = o.NoCounters || file.NoCounters, o.Verbose || file.Verbose
	o.Compare, o.Scaling = o.Compare || file.Compare, o.Scaling || file.Scaling
	return j.tables(&file, path, depth+1)
}
