package table

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// key is a choice for -s. In its name LEVEL stands for any level and ITEM for any column.
type key struct {
	name    string
	values  string // what it takes: words between bars, the default first, or a description in capitals
	about   string
	apply   func(s *Spec, subject string, value word) error // nil for a key that is only looked up
	general bool                                            // concerns the report, and not a table
}

var keys = []*key{
	// This comes before LEVEL, which would take it for the level "so".
	{name: "source", values: "yes|no", about: "no leaves your source and its instructions out of a report or an .ap2 file", general: true},
	{name: "LEVEL", values: "SELECTOR",
		about: "change a level's selector, as in pe=ALL; pe and th are added to a table without them",
		apply: (*Spec).setSelector},
	{name: "sort_by_LEVEL", values: "no|yes", about: "order a level's rows by name or number, not by size"},
	{name: "aggr_LEVEL", values: "sum|avg|max|select0",
		about: "how a level's rows make up the row above; select0 takes the first"},
	{name: "filter_input", values: "CONDITION", about: "read only some PEs, as in 'pe<10' or 'pe%2==0 && pe!=4'",
		apply: (*Spec).setFilter},
	{name: "time", values: "FROM..TO", about: "take only the samples between two times, as in 140s..150s, 2m.. or ..500ms",
		apply: checkSpan},
	{name: "min_ITEM_pct", values: "NUMBER", about: "change the threshold on a share, as in min_sa_pct=5",
		apply: (*Spec).setThreshold},
	{name: "percent", values: "absolute|relative|largest", about: "shares are of the total, the row above, or the largest row"},
	{name: "total", values: "show|hide", about: "the Total row",
		apply: func(s *Spec, _ string, value word) error { s.hideTotal = value.text == "hide"; return nil }},
	{name: "show_data", values: "cols|rows|csv", about: "in a text report: columns, a line for each number, or CSV"},
	{name: "show_ca", values: "fu,so,li,lo", about: "what callers and call trees show: function, source file, line, loops",
		apply: (*Spec).setFrameParts},
	{name: "max_depth", values: "COUNT", about: "the most steps of callers or of a call tree; 0 for all",
		apply: func(s *Spec, _ string, value word) (err error) {
			s.show.depth, err = strconv.Atoi(value.text)
			return err
		}},
	{name: "messages", values: "all|sent|collective",
		about: "take only point-to-point and one-sided calls, or only collectives"},
	{name: "overhead", values: "exclude|include", about: "show the measured cost of the probes as a row"},
	{name: "traced_functions", values: "hide|show", about: "add a table of every function with counted calls", general: true},
	{name: "instructions", values: "no|yes", about: "with -O source: list the instructions of each hot loop"},
	{name: "labels", values: "no|yes", about: "with -f pprof: label each sample with its rank and thread", general: true},
	{name: "scaling", values: "strong|weak", about: "with --scaling: whether the problem stays the same or grows",
		general: true},
	{name: "apa_max_count", values: "COUNT", about: "the most functions that the .apa file traces (200)", general: true},
	{name: "apa_min_pct", values: "NUMBER", about: "the least share of a function that it traces (1)", general: true},
	{name: "apa_max_cum_pct", values: "NUMBER", about: "the share after which it takes no more functions (90)", general: true},
	{name: "apa_min_size", values: "COUNT", about: "the least size in bytes of a function that it traces (0)", general: true},
}

// unusedKeys are CrayPat's, and mean nothing to Pat.
var unusedKeys = strings.Fields("missing_dopt regions mpi_cvar content ap2")

// match returns the level or column that a name holds in place of the key's capitals.
func (k *key) match(name string) (subject string, ok bool) {
	for _, hole := range []string{"LEVEL", "ITEM"} {
		if prefix, suffix, open := strings.Cut(k.name, hole); open {
			lower := strings.ToLower(name)
			if len(lower) != len(name) || len(name) < len(prefix+suffix) || !strings.HasPrefix(lower, prefix) ||
				!strings.HasSuffix(lower, suffix) {
				return "", false
			}
			name = name[len(prefix) : len(name)-len(suffix)]
			if d, _ := findDivision(name); hole == "LEVEL" && d != nil && d.key() != "to" {
				return d.key(), true
			}
			if i, _ := findItem(name); hole == "ITEM" && i != nil {
				return i.key(), true
			}
			return "", false
		}
	}
	return "", strings.EqualFold(name, k.name)
}

func (k *key) with(subject string) string {
	return strings.NewReplacer("LEVEL", subject, "ITEM", subject).Replace(k.name)
}

// check returns the value in its usual spelling.
func (k *key) check(value word) (word, error) {
	var err error
	switch choices := strings.Split(k.values, "|"); {
	case len(choices) > 1:
		if !slices.Contains(choices, strings.ToLower(value.text)) {
			return value, value.errorf("%q is not one of %s%s", value.text, strings.Join(choices, ", "),
				text.DidYouMean(value.text, choices))
		}
		value.text = strings.ToLower(value.text)
	case k.values == "NUMBER":
		_, err = value.number()
		value.text = strings.TrimSuffix(value.text, "%")
	case k.values == "COUNT":
		if _, bad := strconv.ParseUint(value.text, 10, 31); bad != nil {
			err = value.errorf("%q must be a whole number, 0 or more", value.text)
		}
	}
	return value, err
}

func (s *Spec) parseSettings(list string) error {
	words := split("-s", list)
	for i := 0; i < len(words); i++ {
		w := words[i]
		name, _, found := w.cut("=")
		// A shell takes the quotes off show_ca='fu,so,li'.
		for ; found && strings.HasSuffix(name.text, "show_ca") && i+1 < len(words) &&
			!strings.Contains(words[i+1].text, "="); i++ {
			w.text = list[w.at : words[i+1].at+len(words[i+1].text)]
		}
		if err := s.parseSetting(w); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spec) parseSetting(w word) error {
	name, value, found := w.cut("=")
	if strings.HasPrefix(name.text, "table.") {
		name = name.part(len("table."), len(name.text))
	}
	if slices.Contains(unusedKeys, name.text) {
		s.warnUnused("the key " + name.text)
		return nil
	}
	var names []string
	for _, k := range keys {
		subject, ok := k.match(name.text)
		if !ok {
			names = append(names, k.with("pe"), k.with("th"), k.with("sa"))
			continue
		}
		if !found || value.text == "" {
			return value.errorf("%s needs a value: %s=%s", name.text, name.text, k.values)
		}
		value, err := k.check(value)
		if err == nil && k.apply != nil {
			err = k.apply(s, subject, value)
		}
		// Selectors and thresholds show in -b and -d, so Options need not repeat them.
		if k.name != "LEVEL" && k.name != "min_ITEM_pct" && k.name != "total" {
			s.settings[k.with(subject)] = value.text
		}
		return err
	}
	return name.unknown("key", names)
}

// Settings returns the values of the keys of -s that were given.
func (s *Spec) Settings() map[string]string { return s.settings }

func (s *Spec) layout() document.Layout {
	return cmp.Or(document.Layout(s.settings["show_data"]), document.InColumns)
}

func (s *Spec) setSelector(name string, value word) error {
	selector, err := parseSelector(value)
	d, _ := findDivision(name)
	for i, l := range s.levels {
		if l.division == d || l.key() == "pe.th" && (d.byPE() || d.byThread()) {
			s.levels[i].selector = selector
			return err
		}
	}
	if name == "pe" || name == "th" {
		s.levels = append(s.levels, level{d, selector})
	}
	return err
}

func (s *Spec) setThreshold(name string, value word) error {
	threshold, err := value.number()
	for i, c := range s.columns {
		if c.form == shareForm && (c.key() == name || name == "sa" && c.key() == "ti" || name == c.sampled) {
			s.columns[i].limited, s.columns[i].threshold = true, threshold
		}
	}
	return err
}

func (s *Spec) setFrameParts(_ string, value word) error {
	s.show = frameParts{depth: s.show.depth}
	for more := true; more; {
		var part word
		switch part, value, more = value.cut(","); strings.ToLower(part.text) {
		case "fu":
		case "so":
			s.show.source = true
		case "li":
			s.show.line = true
		case "lo":
			s.show.loops = true
		default:
			return part.errorf("%q is not one of fu, so, li, lo", part.text)
		}
	}
	return nil
}
