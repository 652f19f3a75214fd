// Package settings gives the PAT_RT_ variables their meaning, by the tables that the runtime reads too.
package settings

import (
	"cmp"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/paths"
	"pat/internal/text"
)

// Values holds the settings that were given, by their whole names and in the user's spelling. Its methods say what one
// means, or else give the default. They panic at a name that the table lacks.
type Values map[string]string

// Read takes assignments NAME=value as the runtime does: an older name stands for the newer,
// a later value replaces an earlier, and an empty one unsets. Other variables are kept as they are.
func Read(assignments []string) Values {
	v := Values{}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		if known, isKnown := byName()[name]; !isKnown {
			v[name] = value
		} else if v[known.Name] = strings.Trim(value, spaces); v[known.Name] == "" {
			delete(v, known.Name)
		}
	}
	return v
}

// Environment reads this process's environment, and then the assignments.
func Environment(assignments ...string) Values { return Read(append(os.Environ(), assignments...)) }

// Monitored returns a copy that has the defaults of monitor mode.
func (v Values) Monitored() Values {
	monitored := Values{}
	maps.Copy(monitored, v)
	for _, s := range All() {
		if monitored[s.Name] = cmp.Or(v[s.Name], s.monitored); s.monitored == "ignored" {
			delete(monitored, s.Name)
		}
	}
	return monitored
}

// IsSet tells whether a setting was given.
func (v Values) IsSet(name string) bool { return v[lookUp(name).Name] != "" }

// Text reads a TEXT, with a leading ~ expanded, or WORDS in lower case.
func (v Values) Text(name string) string {
	s := lookUp(name)
	value := cmp.Or(v[s.Name], s.preset)
	if s.kind == "WORDS" {
		return strings.ToLower(value)
	}
	return paths.Expand(value)
}

// Number reads any numeric type, as units.def says. A malformed value counts as none.
func (v Values) Number(name string) int64 {
	s, value := lookUp(name), v.Text(name)
	if !s.accepts(value) {
		value = s.preset
	}
	unit := strings.TrimLeft(value, "0123456789. ")
	var factor int64 = 1
	for _, row := range units() {
		if row[0] == s.kind && strings.HasPrefix(strings.ToLower(unit), row[1]) {
			factor, _ = strconv.ParseInt(row[2], 10, 64)
			break
		}
	}
	if unit == value {
		return factor
	}
	whole, fraction, _ := strings.Cut(strings.TrimSpace(strings.TrimSuffix(value, unit)), ".")
	number, _ := strconv.ParseInt(whole, 10, 64)
	number *= factor
	for _, digit := range fraction {
		factor /= 10
		number += factor * int64(digit-'0')
	}
	return number
}

// Flag reads a FLAG.
func (v Values) Flag(name string) bool { return v.Number(name) != 0 }

// Time reads a TIME or MICROSECONDS.
func (v Values) Time(name string) time.Duration { return time.Duration(v.Number(name)) }

// Percent reads a PERCENT, which is infinite when off.
func (v Values) Percent(name string) float64 {
	if hundredths := v.Number(name); hundredths >= 0 {
		return float64(hundredths) / 100
	}
	return math.Inf(1)
}

// Ranks reads RANKS, and sorts them.
func (v Values) Ranks(name string) []text.Range {
	ranges := text.ReadRanges(v.Text(name))
	if ranges == nil {
		return []text.Range{{Last: math.MaxInt}}
	}
	slices.SortFunc(ranges, func(a, b text.Range) int { return cmp.Compare(a.First, b.First) })
	return ranges
}

// The kinds of experiment.
const (
	WithStacks    = "samp_cs_time"
	Flat          = "samp_pc_time"
	Overflows     = "samp_cs_ovfl"
	FlatOverflows = "samp_pc_ovfl"
	Trace         = "trace"
)

// Probes names the setting that pat-run --probes makes.
const Probes = "PAT_RT_PROBES"

// Experiment returns the kind of experiment that was asked for.
func (v Values) Experiment() string { return v.Text("PAT_RT_EXPERIMENT") }

// Callers returns how many callers a sample keeps.
func (v Values) Callers() int {
	if kind := v.Experiment(); (kind == Flat || kind == FlatOverflows) && !v.IsSet("PAT_RT_CALLSTACK") {
		return 0
	}
	return int(v.Number("PAT_RT_CALLSTACK"))
}
