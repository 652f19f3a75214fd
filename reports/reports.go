// Package reports turns experiments into tables, advice and exports, as pat-report does.
//
// It takes the words of that command's options, which docs/tables.md describes. A program that wants the numbers asks
// for the format "json", which docs/json.md describes.
package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/table"
)

// Table asks for tables in the words of the command line. What it gives overrides the predefined report.
type Table struct {
	Report   string   // -O: one name; without it and -d and -b, the default report
	Columns  string   // -d
	Levels   string   // -b
	Settings []string // -s
	Caption  string   // -C
}

// Options says what to report, and how. The zero value gives the default report as text.
type Options struct {
	Tables       []Table
	Format       string                             // -f: one of Formats
	NoThresholds bool                               // -T
	NoPruning    bool                               // -P
	NoCounters   bool                               // -H
	Verbose      bool                               // -v
	Progress     func(step string, done, total int) // may be called from several goroutines at once
	Warn         func(message string)               // for what has no place in the output
	// Save stores a file that a report makes beside its output, such as a placement of ranks. Without it there are none.
	Save func(name string, content []byte) error
}

// Report is a set of options that have been checked, ready for any number of experiments.
type Report struct {
	options  Options
	format   format
	specs    []*table.Spec
	defaults *table.Request  // what to apply to the tables of the default report, if that is asked for
	analyses map[string]bool // the reports that are no tables of the engine
	settings map[string]string
}

// The limits are far above what anyone types, and bound the work that a damaged option file can cause.
const (
	maxTables = 256
	maxWords  = 64 << 10 // bytes, for one table
)

// New checks the options.
func New(options Options) (*Report, error) {
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	r := &Report{options: options, analyses: map[string]bool{}, settings: map[string]string{}}
	var err error
	if r.format, err = findFormat(options.Format, options.Warn); err != nil {
		return nil, err
	}
	if _, err := experiment.UserLibraries(); err != nil {
		return nil, err
	}
	if len(options.Tables) == 0 {
		options.Tables = []Table{{}}
	}
	if len(options.Tables) > maxTables {
		return nil, fmt.Errorf("-O asks for %d reports; give at most %d at a time", len(options.Tables), maxTables)
	}
	var warnings []string
	for _, t := range options.Tables {
		if err := r.add(t, &warnings); err != nil {
			return nil, err
		}
	}
	for _, warning := range slices.Compact(slices.Sorted(slices.Values(warnings))) {
		options.Warn(warning)
	}
	if r.format.export != nil && r.settings["filter_input"] != "" {
		options.Warn(fmt.Sprintf("-f %s holds every PE, so -s filter_input does nothing", r.format.name))
	}
	isSource := func(s *table.Spec) bool { return s.Preset.Name() == "source" }
	if r.settings["instructions"] == "yes" && !r.format.page && !slices.ContainsFunc(r.specs, isSource) {
		options.Warn("-s instructions=yes does nothing without -O source")
	}
	if r.format.oneTable && (r.analyses[table.Advice] || r.analyses[table.RankOrder] && len(r.specs) > 0) {
		return nil, fmt.Errorf("-f %s holds one table and nothing else; use -f json", r.format.name)
	}
	if len(r.specs) > 1 && r.format.oneTable {
		return nil, fmt.Errorf("-f %s holds one table, and -O asks for %d; name one, such as %s, or use -f json",
			r.format.name, len(r.specs), cmp.Or(r.specs[0].Preset.Name(), "profile"))
	}
	return r, nil
}

func (r *Report) add(t Table, warnings *[]string) (err error) {
	if size := len(t.Report + t.Columns + t.Levels + t.Caption + strings.Join(t.Settings, "")); size > maxWords {
		return fmt.Errorf("the options of one table take %d bytes, over the limit of %d; "+
			"shorten them with patterns, or ranges such as 'pe>=8 && pe<16'", size, maxWords)
	}
	request := table.Request{Columns: t.Columns, Levels: t.Levels, Settings: t.Settings, Title: t.Caption,
		NoThresholds: r.options.NoThresholds || r.format.stacks, NoCounters: r.options.NoCounters}
	if r.format.stacks {
		request.Settings = append([]string{"aggr_pe=sum,aggr_th=sum"}, t.Settings...)
	}
	var presets []*table.Preset
	switch {
	case table.Analysis(t.Report) != "":
		r.analyses[table.Analysis(t.Report)], presets = true, []*table.Preset{}
	case t.Report != "":
		if presets, err = table.Presets(t.Report, !r.format.oneTable && t.Columns+t.Levels == ""); err != nil {
			return err
		}
		if presets == nil {
			*warnings = append(*warnings, fmt.Sprintf("Pat has no report %s, and goes on without it", t.Report))
		}
	case r.format.stacks:
		request.Columns, request.Levels = cmp.Or(t.Columns, "sa"), cmp.Or(t.Levels, "ct")
		presets = []*table.Preset{nil}
	case t.Columns+t.Levels != "":
		presets = []*table.Preset{nil}
	}
	spec, err := table.Parse(request)
	if err != nil {
		return err
	}
	maps.Copy(r.settings, spec.Settings())
	*warnings = append(*warnings, spec.Warnings...)
	if presets == nil {
		r.defaults = &request
	}
	for _, request.Preset = range presets {
		if spec, err = table.Parse(request); err != nil {
			return err
		}
		// A predefined table that two reports hold, such as program_usage, is given once.
		if request.Preset == nil || !slices.ContainsFunc(r.specs, spec.Same) {
			r.specs = append(r.specs, spec)
		}
	}
	return nil
}

// Settings returns the keys of -s that were given, such as "time", with their values in the usual spelling.
// It leaves out those that only change a table's selectors, thresholds or total.
func (r *Report) Settings() map[string]string { return maps.Clone(r.settings) }
