package page

import (
	"fmt"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// Several makes the page of a comparison or of a scaling study.
func Several(d *document.Document) *Page {
	v := &view{ID: "runs", Title: "Runs", Search: true}
	p := &Page{Title: "Comparison", Views: []*view{v}}
	if t := d.Tables[0]; t.Name == "scaling_program" {
		p.Title = "Scaling"
		v.add(block{ID: "speedup", Title: "Speed-up", Bars: speedUps(t), Notes: []string{"The tick marks ideal scaling."}})
	} else {
		v.add(block{ID: "change", Title: headline(t.Total), Bars: beforeAndAfter(t.Total), Notes: t.Notes[:1]})
	}
	v.add(block{ID: "facts", Facts: d.Header})
	v.addWarnings(d)
	v.SearchAt = len(v.Blocks)
	for _, t := range d.Tables {
		v.add(tableBlock(t, "table-"+t.Name))
	}
	return p
}

// The columns of the tables of package compare.
const (
	changePercent, timeA, timeB = 1, 2, 3
	cores, speedUp              = 0, 3
)

func headline(total *document.Row) string {
	change := total.Number(changePercent)
	switch {
	case total.Remark == "faster":
		return fmt.Sprintf("B takes %s%% less time than A", text.Number(-change, 1))
	case total.Remark == "slower":
		return fmt.Sprintf("B takes %s%% more time than A", text.Number(change, 1))
	case total.Remark == "within noise":
		return fmt.Sprintf("The change of %s%% from A to B is within the noise of sampling", text.Number(change, 1))
	}
	return "A and B take about the same time"
}

func beforeAndAfter(total *document.Row) *bars {
	a, b := total.Number(timeA), total.Number(timeB)
	return &bars{Longest: max(a, b), Rows: []bar{
		{Label: "Run A", Text: document.Duration(a), Parts: []part{{"other", "A", a}}},
		{Label: "Run B", Text: document.Duration(b), Parts: []part{{"user", "B", b}}}}}
}

func speedUps(t *document.Table) *bars {
	b, runs := &bars{}, t.Total.Children
	for _, run := range runs {
		gain, ideal := run.Number(speedUp), run.Number(cores)/runs[0].Number(cores)
		b.Rows = append(b.Rows, bar{Label: run.Label + ", " + text.Counted(int(run.Number(cores)), "core"),
			Text: text.Number(gain, 2) + "×", Parts: []part{{"user", "Speed-up", gain}}, Tick: ideal})
		b.Longest = max(b.Longest, gain, ideal)
	}
	return b
}
