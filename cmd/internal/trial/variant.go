package trial

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"pat/reports"
)

// suggestion is a remedy, and what the profile said of it.
type suggestion struct {
	reports.Remedy
	kind     string  // of its finding or hunch
	promised float64 // a share of the run; 0 for a hunch
}

// variant is one way to run the job.
type variant struct {
	suggestion
	name       string            // in the report, and of its files
	built      map[string]string // where the copy is of each file that its build changed
	plain, own []float64         // the logarithms of the times in each of its rounds
	rounds     int               // that it has taken part in
	verdict    verdict
	saving     estimate
	reason     string // for a verdict that is no measurement
}

func (v *variant) needsBuild() bool { return len(v.Flags) > 0 }

func (v *variant) record(plain, seconds float64, rounds int) {
	v.plain, v.own = append(v.plain, math.Log(plain)), append(v.own, math.Log(seconds))
	v.verdict, v.saving = judge(v.plain, v.own, rounds)
}

func (v *variant) end(verdict verdict, reason string) { v.verdict, v.reason = verdict, reason }

// summary is all that a suggestion changes, on one line.
func (s suggestion) summary() string { return strings.TrimSpace(s.Export() + " " + s.Words()) }

func withVerdict(verdict verdict, all []*variant) []*variant {
	return slices.DeleteFunc(slices.Clone(all), func(v *variant) bool { return v.verdict != verdict })
}

// choose makes a variant of each different suggestion, the largest promise first.
func (t *trial) choose(suggestions []suggestion) {
	slices.SortStableFunc(suggestions, func(a, b suggestion) int { return cmp.Compare(b.promised, a.promised) })
	for _, s := range suggestions {
		if t.job.has(s.Remedy) || slices.ContainsFunc(t.variants, func(v *variant) bool { return v.summary() == s.summary() }) {
			continue
		}
		v := &variant{suggestion: s, name: strconv.Itoa(len(t.variants) + 1), verdict: open}
		switch {
		case v.needsBuild() && t.Build == "":
			v.end(untried, "It takes a new build; add --build.")
		case len(v.Launcher) > 0 && t.job.launcher == none:
			v.end(untried, "These are options for the launcher, which is not in the command.")
		case len(withVerdict(open, t.variants)) == mostVariants:
			v.end(untried, fmt.Sprintf("A trial takes %d changes at most.", mostVariants))
		}
		t.variants = append(t.variants, v)
	}
}

// isInForce tells whether the environment has a setting already.
func isInForce(v reports.Variable) bool {
	old := os.Getenv(v.Name)
	return strings.EqualFold(old, v.Value) || v.IsList() && strings.HasPrefix(old+":", v.Value+":")
}

// combine joins the winners, the best first, but for rivals of a better one. It returns nil if that leaves under two.
func combine(winners []*variant) *variant {
	all := &variant{name: "all", verdict: open}
	var members []*variant
	var names []string
	for _, v := range winners {
		if slices.ContainsFunc(members, v.isRivalOf) {
			continue
		}
		members, names = append(members, v), append(names, v.name)
		for _, setting := range v.Settings {
			at := slices.IndexFunc(all.Settings, func(s reports.Variable) bool { return s.Name == setting.Name })
			if at < 0 {
				all.Settings = append(all.Settings, setting)
			} else if all.Settings[at] != setting {
				all.Settings[at].Value += ":" + setting.Value
			}
		}
		// Of two flags that disagree the later holds, so those of the better variant go last.
		others := slices.DeleteFunc(slices.Clone(v.Flags), func(flag string) bool { return slices.Contains(all.Flags, flag) })
		all.Flags, all.Launcher = append(others, all.Flags...), append(all.Launcher, v.Launcher...)
		all.MayChangeResults = all.MayChangeResults || v.MayChangeResults
	}
	// One winner may hold all that the others do.
	if len(members) < 2 || slices.ContainsFunc(members, func(v *variant) bool { return v.summary() == all.summary() }) {
		return nil
	}
	slices.Sort(names)
	all.Title = strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1] + " together"
	return all
}

// isRivalOf holds for two values of one variable. A list can take both, unless they cure one thing, as two allocators do.
func (v *variant) isRivalOf(other *variant) bool {
	for _, a := range v.Settings {
		for _, b := range other.Settings {
			if a.Name == b.Name && a.Value != b.Value && (!a.IsList() || v.kind == other.kind) {
				return true
			}
		}
	}
	return len(v.Launcher) > 0 && len(other.Launcher) > 0
}
