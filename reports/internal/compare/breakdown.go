package compare

import (
	"maps"
	"slices"

	"pat/reports/internal/document"
)

// breakdown is a time that lies outside a run's profile, and its parts.
type breakdown struct {
	total amount
	parts map[string]amount
	least float64 // the seconds above which a part is worth a row
}

// notableParts lists those that are worth a row in some run.
func notableParts(all bool, of func(*profile) breakdown, runs ...*profile) []string {
	labels := map[string]bool{}
	for _, p := range runs {
		for label, part := range of(p).parts {
			if all || part.seconds > of(p).least {
				labels[label] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(labels))
}

// fill gives a table of one level its total, and a row for each notable part.
func fill(t *document.Table, all bool, of func(*profile) breakdown, runs []*profile,
	row func(label, level string, in func(*profile) amount) *document.Row) *document.Table {
	t.Total = row("Total", "to", func(p *profile) amount { return of(p).total })
	for _, label := range notableParts(all, of, runs...) {
		t.Total.Children = append(t.Total.Children, row(label, t.Levels[0].Key, func(p *profile) amount { return of(p).parts[label] }))
	}
	return t
}

// changesIn fills a table with the change from A to B, the greatest first.
func (c comparison) changesIn(t *document.Table, of func(*profile) breakdown) *document.Table {
	fill(t, c.all, of, []*profile{c.a, c.b}, func(label, level string, in func(*profile) amount) *document.Row {
		return c.row(label, level, in(c.a), in(c.b))
	})
	sortByChange(t.Total.Children)
	return t
}

func appendUnlessEmpty(tables []*document.Table, more ...*document.Table) []*document.Table {
	return append(tables, slices.DeleteFunc(more, func(t *document.Table) bool { return len(t.Total.Children) == 0 })...)
}
