package compare

import (
	"maps"
	"regexp"
	"slices"

	"pat/reports/internal/document"
)

var loopNumber = regexp.MustCompile(`\.LOOP\.\d+`)

// sameLoop holds the ways to know a loop again, the surest first. Other flags change its number, and an edit its line.
var sameLoop = []func(name string) string{
	func(name string) string { return loopNumber.ReplaceAllString(name, "") },
	func(name string) string { return loopPlace.ReplaceAllString(name, "") },
}

// pairLoops takes rows in the order of their times, so that the hottest of a loop's versions find each other.
func pairLoops(before, after []*document.Row) map[*document.Row]*document.Row {
	earlier := map[*document.Row]*document.Row{}
	for _, key := range sameLoop {
		waiting := map[string][]*document.Row{}
		taken := slices.Collect(maps.Values(earlier))
		for _, a := range before {
			if !slices.Contains(taken, a) {
				waiting[key(a.Label)] = append(waiting[key(a.Label)], a)
			}
		}
		for _, b := range after {
			if same := waiting[key(b.Label)]; earlier[b] == nil && len(same) > 0 {
				earlier[b], waiting[key(b.Label)] = same[0], same[1:]
			}
		}
	}
	return earlier
}

// limits sets the limits of the loops that both runs have side by side.
func (c comparison) limits() *document.Table {
	a, b := c.a.limits, c.b.limits
	t := &document.Table{Name: "compare_limits", Title: "Change in What Limits Each Loop from A to B", HideTotal: true,
		Levels: []document.Level{{Key: "lo", Heading: "Loop"}},
		Notes: []string{"Times leave out inner loops, and ~ marks an estimate. " +
			"Where the vectors or the unrolling changed, so did the work of a trip."}}
	sides := []struct {
		name string
		*document.Table
	}{{"A", a}, {"B", b}}
	shown := []document.Column{seconds("ti", "Time"), {Key: "ns_per_trip", Heading: "ns/ Trip", Unit: document.Nanoseconds, Decimals: 2},
		{Key: "limit", Heading: "Limit", Unit: document.Text}}
	for _, column := range shown {
		for _, side := range sides {
			own := column
			own.Key, own.Heading = column.Key+"_"+side.name, column.Heading+" "+side.name
			t.Columns = append(t.Columns, own)
		}
	}
	t.Total = &document.Row{Label: "Total", Level: "to", Cells: make([]any, len(t.Columns))}
	if a.Total == nil || b.Total == nil {
		return t
	}
	earlier := pairLoops(a.Total.Children, b.Total.Children)
	for _, now := range b.Total.Children {
		then := earlier[now]
		if then == nil || !c.all && max(then.Number(0), now.Number(0)) <= 100*threshold {
			continue
		}
		row := &document.Row{Label: now.Label, Level: "lo", Remark: now.Remark}
		for _, column := range shown {
			for i, r := range []*document.Row{then, now} {
				if row.Cells = append(row.Cells, sides[i].Cell(r, column.Key)); r.Mark(column.Key) != "" {
					row.Rough = append(row.Rough, column.Key+"_"+sides[i].name)
				}
			}
		}
		t.Total.Children = append(t.Total.Children, row)
	}
	return t
}
