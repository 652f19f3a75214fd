package commands

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"pat/cmd/internal/cli"
	"pat/internal/paths"
	"pat/internal/text"
	"pat/reports"
)

// A few files that each name the next many times would ask for tables without end, so all are bounded together.
const (
	maxNesting    = 16
	maxFiles      = 256
	maxOptionText = 64 << 10 // bytes, comments aside
	maxRequests   = 256
)

// request is a table, and the option file that asks for it.
type request struct {
	reports.Table
	file string
}

const reportVariable = "PAT_REPORT_OPTIONS"

// ParseReport reads the environment's options and then the arguments, which must be seen first to know whether to.
// It follows -O through option files. After answering -O -h or its like it returns Exit(0).
func ParseReport(arguments []string) (o *ReportOptions, operands []string, err error) {
	o = &ReportOptions{}
	if err := Report(o).Parse(arguments); err != nil || o.Finish != "" {
		return o, nil, err
	}
	line := text.Line{Place: reportVariable}
	if !o.IgnoreEnvironment {
		line.Text = os.Getenv(reportVariable)
	}
	o = &ReportOptions{}
	command := Report(o)
	if err := parseLine(command, line); err != nil {
		return nil, nil, err
	}
	if err := command.Parse(arguments); err != nil {
		return nil, nil, err
	}
	if listing := o.listing(); listing != "" {
		_, err := fmt.Print(listing)
		return nil, nil, cmp.Or[error](err, cli.Exit(0))
	}
	requests, err := (&expansion{options: o}).expand(o, "", 0)
	if o.Merge && (o.Compare || o.Scaling) {
		return nil, nil, errors.New("--merge only converts; compare the experiments afterwards, with no launcher")
	} else if o.Merge {
		o.Format = "ap2" // whatever PAT_REPORT_OPTIONS says
	}
	for _, r := range requests {
		if r.file != "" {
			if err := check(r.Table); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", r.file, err)
			}
		}
		o.Tables = append(o.Tables, r.Table)
	}
	return o, command.Flags.Args(), err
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

func (o *ReportOptions) listing() string {
	var lists []string
	for i, values := range [][]string{o.Reports, {o.Table.Columns}, {o.Table.Levels}, o.Table.Settings} {
		if slices.Contains(values, "-h") || slices.Contains(values, "--help") {
			lists = append(lists, reports.Choices([]string{"-O", "-d", "-b", "-s"}[i]))
		}
	}
	return strings.Join(lists, "\n")
}

func check(t reports.Table) error {
	_, err := reports.New(reports.Options{Tables: []reports.Table{t}})
	return err
}

// expansion follows -O through option files.
type expansion struct {
	options               *ReportOptions // the command's, to which a file adds what concerns no one table
	files, text, requests int            // so far
}

// expand returns what the command line, or a file, asks for. Its -d, -b, -s and -C override those of what its -O names.
func (x *expansion) expand(o *ReportOptions, file string, depth int) (requests []request, err error) {
	for _, list := range o.Reports {
		names := strings.Split(list, ",")
		if isFile(paths.Expand(list)) {
			names = []string{list}
		}
		for _, name := range names {
			if name = paths.Expand(strings.TrimSpace(name)); isFile(name) {
				more, err := x.read(name, depth+1)
				if err != nil {
					return nil, err
				}
				requests = append(requests, more...)
			} else if name != "" {
				requests, x.requests = append(requests, request{reports.Table{Report: name}, file}), x.requests+1
			}
			if x.requests > maxRequests {
				return nil, fmt.Errorf("-O asks for over %d reports; give fewer at a time", maxRequests)
			}
		}
	}
	if len(requests) == 0 {
		requests = []request{{file: file}}
	}
	for i := range requests {
		t, over := &requests[i], o.Table
		t.Columns, t.Levels = cmp.Or(over.Columns, t.Columns), cmp.Or(over.Levels, t.Levels)
		t.Caption, t.Settings = cmp.Or(over.Caption, t.Caption), slices.Concat(t.Settings, over.Settings)
	}
	return requests, nil
}

// isFile lets a predefined report hide a file of its name.
func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir() && check(reports.Table{Report: name}) != nil
}

func (x *expansion) read(path string, depth int) ([]request, error) {
	switch x.files++; {
	case depth > maxNesting:
		return nil, fmt.Errorf("%s: option files name one another over %d deep; one of them must name itself", path, maxNesting)
	case x.files > maxFiles:
		return nil, fmt.Errorf("%s: -O leads to over %d option files; name fewer at a time", path, maxFiles)
	case strings.HasSuffix(path, ".apa"):
		return nil, fmt.Errorf("%s holds options for pat-build; run pat-build -O %s", path, text.Quote(path))
	}
	lines, err := text.ReadLines(path)
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s holds no options; write some in it, such as -d ti,tr -b fu", path)
	}
	var file ReportOptions
	command := Report(&file)
	for _, line := range lines {
		if x.text += len(line.Text); x.text > maxOptionText {
			return nil, fmt.Errorf("%s: the option files hold over %d KiB of options; check the name, or shorten them",
				line.Place, maxOptionText>>10)
		}
		if err := parseLine(command, line); err != nil {
			return nil, err
		}
	}
	o := x.options
	o.Format, o.Output, o.Program = cmp.Or(o.Format, file.Format), cmp.Or(o.Output, file.Output), cmp.Or(o.Program, file.Program)
	o.NoThresholds, o.NoPruning = o.NoThresholds || file.NoThresholds, o.NoPruning || file.NoPruning
	o.NoCounters, o.Verbose = o.NoCounters || file.NoCounters, o.Verbose || file.Verbose
	o.Compare, o.Scaling = o.Compare || file.Compare, o.Scaling || file.Scaling
	return x.expand(&file, path, depth)
}
