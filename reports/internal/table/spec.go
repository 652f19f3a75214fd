// Package table is the one engine behind every table. A Spec says what to show, in the grammar of
// -d, -b and -s; Compute fills in any number of them from one reading of the values.
//
// To add a column, a level, a key or a predefined report, add a row to items (columns.go),
// divisions (levels.go), keys (settings.go) or presets (presets.go).
package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pat/internal/text"
)

// Request asks for a table in the user's words. What it gives overrides the preset.
type Request struct {
	Preset       *Preset // nil for a table of the user's own
	Columns      string
	Levels       string
	Settings     []string
	Title        string
	NoThresholds bool
	NoCounters   bool
}

// Spec is a request that has been checked. It holds nothing of any experiment.
type Spec struct {
	Preset   *Preset
	Warnings []string

	title      string
	altered    bool // the preset's note may not hold
	ownColumns bool
	columns    []column
	levels     []level
	settings   map[string]string
	hideTotal  bool
	show       frameParts
	filter     formula
	counters   bool
}

// custom supplies what a table of the user's own leaves out.
var custom = &Preset{columns: timeColumns, levels: "gr,fu,pe=HIDE"}

// Parse checks a request.
func Parse(r Request) (*Spec, error) {
	preset := cmp.Or(r.Preset, custom)
	s := &Spec{Preset: preset, title: cmp.Or(r.Title, preset.title), settings: map[string]string{}, counters: !r.NoCounters}
	s.altered, s.ownColumns = r.Columns != "" || r.Levels != "", r.Columns != ""
	if err := s.parseColumns(cmp.Or(r.Columns, preset.columns)); err != nil {
		return nil, err
	}
	if err := s.parseLevels(cmp.Or(r.Levels, preset.levels)); err != nil {
		return nil, err
	}
	for _, list := range append([]string{preset.settings}, r.Settings...) {
		if err := s.parseSettings(list); err != nil {
			return nil, err
		}
	}
	for i := range s.columns {
		if c := &s.columns[i]; r.NoThresholds && c.threshold > 0 {
			c.limited, c.threshold = false, 0
		}
	}
	if s.title == "" {
		s.title = s.ownTitle()
	}
	return s, nil
}

// MustParse is for the tables that Pat itself asks for.
func MustParse(columns, levels string, settings ...string) *Spec {
	s, err := Parse(Request{Columns: columns, Levels: levels, Settings: settings})
	if err != nil {
		panic(err)
	}
	return s
}

func (s *Spec) warnUnused(what string) {
	s.Warnings = append(s.Warnings, "Pat has no use for "+what+", and goes on without it")
}

func (s *Spec) ownTitle() string {
	var headings []string
	for _, l := range s.levels {
		if !l.hidden {
			headings = append(headings, l.heading)
		}
	}
	if len(headings) == 0 {
		return "Totals"
	}
	return "Profile by " + strings.Join(headings, ", ")
}

// Options gives the table as words for a shell.
func (s *Spec) Options() string {
	var columns, levels []string
	for _, c := range s.columns {
		columns = append(columns, c.String())
	}
	for _, l := range s.levels {
		levels = append(levels, strings.TrimSuffix(l.key()+"="+l.source, "="))
	}
	options := fmt.Sprintf("-d %s -b %s", text.Quote(strings.Join(columns, ",")),
		text.Quote(cmp.Or(strings.Join(levels, ","), "to")))
	if s.Preset.view {
		options = "-O " + s.Preset.Name() + " " + options
	}
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		if !slices.ContainsFunc(keys, func(k *key) bool { return k.general && k.name == name }) {
			options += " -s " + text.Quote(name+"="+s.settings[name])
		}
	}
	if s.hideTotal {
		options += " -s total=hide"
	}
	return options
}

// Same tells whether two specs give one table.
func (s *Spec) Same(other *Spec) bool {
	return s.Preset == other.Preset && s.title == other.title && s.Options() == other.Options() &&
		maps.Equal(s.settings, other.settings)
}

// Named is Parse with a preset that Pat itself asks for.
func Named(name string, r Request) (*Spec, error) {
	r.Preset, _ = findPreset(name)
	return Parse(r)
}
