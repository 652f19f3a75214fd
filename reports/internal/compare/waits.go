package compare

import (
	"cmp"
	"fmt"
	"slices"

	"pat/reports/internal/document"
)

const waitsNote = "Times are wall seconds off the CPU, summed over a PE's threads and as means over PEs."

var waitLevel = document.Level{Key: "uf", Heading: "Function: Cause"}

// readWaits takes a table of functions, and of causes below them. It is empty where a run has no such times.
func (p *profile) readWaits(t *document.Table) {
	p.waits = map[string]amount{}
	if t.Total == nil {
		return
	}
	p.waited = amount{seconds: t.Total.Number(0)}
	for _, function := range t.Total.Children {
		for _, cause := range function.Children {
			label := function.Label + ": " + cause.Label
			p.waits[label] = p.waits[label].plus(amount{seconds: cause.Number(0)})
		}
	}
}

// notesOnWaits keeps a run whose waits were not measured from passing for one that had none.
func notesOnWaits(runs ...*profile) []string {
	notes := []string{waitsNote}
	for _, p := range runs {
		if len(p.waits) == 0 {
			notes = append(notes, "Run "+p.name+" has no such times: it never waited, or its waits were not measured.")
		}
	}
	return notes
}

// notableWaits lists those that are a part of some run worth a row.
func notableWaits(all bool, runs ...*profile) (labels []string) {
	for _, p := range runs {
		for label, wait := range p.waits {
			if all || wait.seconds > threshold*p.elapsed {
				labels = append(labels, label)
			}
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

// waits shows where time off the CPU has changed, which no sample sees.
func (c comparison) waits() *document.Table {
	c.traced = false // there are no counts
	t := &document.Table{Name: "compare_waits", Title: "Change in Time off the CPU from A to B by Function and Cause",
		Levels: []document.Level{waitLevel}, Columns: changeColumns(), Notes: notesOnWaits(c.a, c.b)}
	row := func(label, level string, a, b amount) *document.Row {
		row := c.row(label, level, a, b)
		row.Remark = cmp.Or(map[string]string{"faster": "waits less", "slower": "waits more"}[row.Remark], row.Remark)
		return row
	}
	t.Total = row("Total", "to", c.a.waited, c.b.waited)
	for _, label := range notableWaits(c.all, c.a, c.b) {
		t.Total.Children = append(t.Total.Children, row(label, waitLevel.Key, c.a.waits[label], c.b.waits[label]))
	}
	sortByChange(t.Total.Children)
	return t
}

// addedWait is a sentence on the wait that grew the most, if that explains much of a longer run; or "".
func (c comparison) addedWait() string {
	const notable = 0.25 // of the added wall time
	labels, added := notableWaits(false, c.b), c.b.elapsed-c.a.elapsed
	if len(labels) == 0 || added <= threshold*c.a.elapsed {
		return ""
	}
	growth := func(label string) float64 { return c.b.waits[label].seconds - c.a.waits[label].seconds }
	worst := slices.MaxFunc(labels, func(x, y string) int { return cmp.Compare(growth(x), growth(y)) })
	// Waits that A has no record of may have been there all the same.
	if unrecorded := c.a.elapsed - c.a.total.seconds; growth(worst) < notable*added || len(c.a.waits) == 0 && unrecorded > growth(worst)/2 {
		return ""
	}
	return fmt.Sprintf(". It waits %s more in %s", document.Duration(growth(worst)), worst)
}

func (s scaling) waits() *document.Table {
	t := &document.Table{Name: "scaling_waits", Title: "Time off the CPU by Function and Cause", Levels: []document.Level{waitLevel},
		Notes: notesOnWaits(s.runs...), Total: &document.Row{Label: "Total", Level: "to"}}
	for _, p := range s.runs {
		t.Columns, t.Total.Cells = append(t.Columns, p.timeColumn()), append(t.Total.Cells, p.waited.seconds)
	}
	for _, label := range notableWaits(s.NoThresholds, s.runs...) {
		row := &document.Row{Label: label, Level: waitLevel.Key}
		for _, p := range s.runs {
			row.Cells = append(row.Cells, p.waits[label].seconds)
		}
		t.Total.Children = append(t.Total.Children, row)
	}
	last := len(s.runs) - 1
	slices.SortStableFunc(t.Total.Children, func(a, b *document.Row) int { return cmp.Compare(b.Number(last), a.Number(last)) })
	return t
}

func appendUnlessEmpty(tables []*document.Table, more ...*document.Table) []*document.Table {
	return append(tables, slices.DeleteFunc(more, func(t *document.Table) bool { return len(t.Total.Children) == 0 })...)
}
