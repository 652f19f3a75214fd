package compare

import (
	"cmp"
	"fmt"
	"slices"

	"pat/reports/internal/document"
)

const waitsNote = "Times are wall seconds off the CPU, summed over a PE's threads and as means over PEs."

var waitLevel = document.Level{Key: "uf", Heading: "Function: Cause"}

func waitsOf(p *profile) breakdown {
	waits := p.waits
	waits.least = threshold * p.elapsed
	return waits
}

// readWaits takes a table of functions, and of causes below them. It is empty where a run has no such times.
func (p *profile) readWaits(t *document.Table) {
	if t.Total == nil {
		return
	}
	p.waits = breakdown{total: amount{seconds: t.Total.Number(0)}, parts: map[string]amount{}}
	for _, function := range t.Total.Children {
		for _, cause := range function.Children {
			label := function.Label + ": " + cause.Label
			p.waits.parts[label] = p.waits.parts[label].plus(amount{seconds: cause.Number(0)})
		}
	}
}

// notesOnWaits keeps a run whose waits were not measured from passing for one that had none.
func notesOnWaits(runs ...*profile) []string {
	notes := []string{waitsNote}
	for _, p := range runs {
		if len(p.waits.parts) == 0 {
			notes = append(notes, "Run "+p.name+" has no such times: it never waited, or its waits were not measured.")
		}
	}
	return notes
}

// waits shows where time off the CPU has changed, which no sample sees.
func (c comparison) waits() *document.Table {
	c.traced = false // there are no counts
	t := c.changesIn(&document.Table{Name: "compare_waits", Title: "Change in Time off the CPU from A to B by Function and Cause",
		Levels: []document.Level{waitLevel}, Columns: changeColumns(), Notes: notesOnWaits(c.a, c.b)}, waitsOf)
	for _, row := range append([]*document.Row{t.Total}, t.Total.Children...) {
		row.Remark = cmp.Or(map[string]string{"faster": "waits less", "slower": "waits more"}[row.Remark], row.Remark)
	}
	return t
}

// addedWait is a sentence on the wait that grew the most, if that explains much of a longer run; or "".
func (c comparison) addedWait() string {
	const notable = 0.25 // of the added wall time
	labels, added := notableParts(false, waitsOf, c.b), c.b.elapsed-c.a.elapsed
	if len(labels) == 0 || added <= threshold*c.a.elapsed {
		return ""
	}
	growth := func(label string) float64 { return c.b.waits.parts[label].seconds - c.a.waits.parts[label].seconds }
	worst := slices.MaxFunc(labels, func(x, y string) int { return cmp.Compare(growth(x), growth(y)) })
	// Waits that A has no record of may have been there all the same.
	if unrecorded := c.a.elapsed - c.a.total.seconds; growth(worst) < notable*added || len(c.a.waits.parts) == 0 && unrecorded > growth(worst)/2 {
		return ""
	}
	return fmt.Sprintf(". It waits %s more in %s", document.Duration(growth(worst)), worst)
}

func (s scaling) waits() *document.Table {
	t := &document.Table{Name: "scaling_waits", Title: "Time off the CPU by Function and Cause", Levels: []document.Level{waitLevel},
		Notes: notesOnWaits(s.runs...)}
	for _, p := range s.runs {
		t.Columns = append(t.Columns, p.timeColumn())
	}
	fill(t, s.NoThresholds, waitsOf, s.runs, func(label, level string, in func(*profile) amount) *document.Row {
		row := &document.Row{Label: label, Level: level}
		for _, p := range s.runs {
			row.Cells = append(row.Cells, in(p).seconds)
		}
		return row
	})
	last := len(s.runs) - 1
	slices.SortStableFunc(t.Total.Children, func(a, b *document.Row) int { return cmp.Compare(b.Number(last), a.Number(last)) })
	return t
}
