package compare

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/summary"
)

// Changes shows what got faster and slower from one run to another.
func Changes(ctx context.Context, before, after summary.Run, options Options) (*document.Document, error) {
	profiles, traced, err := read(ctx, []summary.Run{before, after}, options)
	if err != nil {
		return nil, err
	}
	a, b := profiles[0], profiles[1]
	c := comparison{a: a, b: b, traced: traced, all: options.NoThresholds}
	d := newDocument(profiles)
	d.Header = append(c.headline(), d.Header...)
	if a.hasWall && b.hasWall {
		d.Header = append(d.Header, document.Fact{Label: "Wall clock time",
			Text: text.Number(a.elapsed, 6) + " secs in A, " + text.Number(b.elapsed, 6) + " secs in B"})
	}
	sameBuild := document.Fact{Key: "same_build", Value: false}
	if isSameBuild(before.Modules, after.Modules) {
		sameBuild = document.Fact{Key: "same_build", Value: true, Label: "Build",
			Text: "the same in A and B, so a change comes from the input, the settings or the machine"}
	}
	d.Header = append(d.Header, sameBuild)
	d.Tables = []*document.Table{c.table("compare_functions", document.Level{Key: "fu", Heading: "Function"}, "Calls",
		a.functions, b.functions)}
	loops := c.table("compare_loops", document.Level{Key: "lo", Heading: "Loop"}, "Hits", renameMoved(a.loops, b.loops), b.loops)
	if len(loops.Total.Children) > 0 {
		loops.HideTotal, loops.Notes = true, append(loops.Notes, "A loop's time takes in its inner loops and callees.")
		d.Tables = append(d.Tables, loops)
	}
	d.Tables = appendUnlessEmpty(d.Tables, c.kernels(), c.limits(), c.waits())
	return d, nil
}

// isSameBuild takes it that a program is one build if it has one build id, and no library of one name has two.
func isSameBuild(before, after []experiment.Module) bool {
	programs, libraries := map[string]bool{}, map[string]string{}
	for _, m := range before {
		programs[m.BuildID], libraries[path.Base(m.Path)] = m.Executable && m.BuildID != "", m.BuildID
	}
	same := false
	for _, m := range after {
		if id, isShared := libraries[path.Base(m.Path)]; m.Executable && !programs[m.BuildID] || isShared && id != m.BuildID {
			return false
		}
		same = same || m.Executable
	}
	return same
}

type comparison struct {
	a, b        *profile
	traced, all bool
}

func (c comparison) table(name string, level document.Level, counts string, before, after map[string]amount) *document.Table {
	t := &document.Table{Name: name, Title: "Change in " + timeName(c.traced) + " from A to B by " + level.Heading, Levels: []document.Level{level},
		Columns: changeColumns(),
		Notes:   []string{measureNote(c.traced), "The largest changes come first; one below zero is a gain."},
		Total:   c.row("Total", "to", c.a.total, c.b.total)}
	if c.traced {
		t.Columns = append(t.Columns, countColumns(counts)...)
	} else {
		t.Notes = append(t.Notes,
			"A change within noise is under two standard errors of the sampling; a busy machine adds more.")
	}
	// Less CPU time in all need not make the run faster.
	if remark, isVerdict := map[string]string{"faster": "less CPU time", "slower": "more CPU time"}[t.Total.Remark]; isVerdict && !c.traced {
		t.Total.Remark = remark
	}
	both := maps.Clone(before)
	maps.Copy(both, after)
	for label := range both {
		a, b := before[label], after[label]
		if c.all || a.seconds > threshold*c.a.total.seconds || b.seconds > threshold*c.b.total.seconds {
			t.Total.Children = append(t.Total.Children, c.row(label, level.Key, a, b))
		}
	}
	sortByChange(t.Total.Children)
	return t
}

func changeColumns() []document.Column {
	return []document.Column{seconds("change", "Change"), percent("change%", "Change%"),
		seconds("time_A", "Time A"), seconds("time_B", "Time B")}
}

func countColumns(counts string) []document.Column {
	return []document.Column{{Key: "count_A", Heading: counts + " A", Unit: document.Count, Decimals: 1},
		{Key: "count_B", Heading: counts + " B", Unit: document.Count, Decimals: 1}}
}

func sortByChange(rows []*document.Row) {
	slices.SortFunc(rows, func(x, y *document.Row) int {
		return cmp.Or(cmp.Compare(math.Abs(y.Number(0)), math.Abs(x.Number(0))), cmp.Compare(x.Label, y.Label))
	})
}

func (c comparison) row(label, level string, a, b amount) *document.Row {
	change := b.seconds - a.seconds
	row := &document.Row{Label: label, Level: level, Cells: []any{change, ratio(100*change, a.seconds), a.seconds, b.seconds}}
	if c.traced {
		row.Cells = append(row.Cells, a.calls, b.calls)
	}
	switch noise := noise(a, b); {
	case noise > 0 && math.Abs(change) <= noise:
		row.Remark = "within noise"
	case a == amount{}:
		row.Remark = "only in B"
	case b == amount{}:
		row.Remark = "only in A"
	case math.Abs(change) < threshold*a.seconds:
	case change < 0:
		row.Remark = "faster"
	case change > 0:
		row.Remark = "slower"
	}
	return row
}

// noise is two standard errors of the difference.
func noise(a, b amount) float64 { return 2 * math.Sqrt(a.variance+b.variance) }

var loopPlace = regexp.MustCompile(`\.(li\.\d+|at\.0x[0-9a-f]+)$`)

// renameMoved gives a loop that an edit has moved its new name: that of the otherwise unmatched loop
// with the same number in the same function.
func renameMoved(before, after map[string]amount) map[string]amount {
	moved := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, stayed := before[name]; !stayed {
			moved[loopPlace.ReplaceAllString(name, "")] = name
		}
	}
	renamed := map[string]amount{}
	for name, amount := range before {
		if _, stayed := after[name]; !stayed {
			name = cmp.Or(moved[loopPlace.ReplaceAllString(name, "")], name)
		}
		renamed[name] = renamed[name].plus(amount)
	}
	return renamed
}
