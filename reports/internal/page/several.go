package page

import (
	"slices"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// Several makes the page of a comparison or of a scaling study.
func Several(d *document.Document) *Page {
	v := &view{ID: "runs", Title: "Runs", Search: true}
	p := &Page{Title: "Comparison", Views: []*view{v}}
	if t := d.Tables[0]; t.Name == "scaling_program" {
		p.Title = "Scaling"
		v.add(block{ID: "speedup", Title: "Speed-up", Bars: speedUps(t), Notes: []string{"It is of wall time. The tick marks ideal scaling."}})
	} else {
		v.add(block{ID: "change", Title: factOf(d, "headline").Text, Bars: beforeAndAfter(d)})
	}
	v.add(block{ID: "facts", Facts: d.Header})
	v.addWarnings(d)
	v.SearchAt = len(v.Blocks)
	for _, t := range d.Tables {
		v.add(tableBlock(t, "table-"+t.Name))
	}
	return p
}

// The columns of the table of speed-ups.
const cores, speedUp = 0, 3

func factOf(d *document.Document, key string) document.Fact {
	if i := slices.IndexFunc(d.Header, func(f document.Fact) bool { return f.Key == key }); i >= 0 {
		return d.Header[i]
	}
	return document.Fact{}
}

// beforeAndAfter draws the wall times, where they are known.
func beforeAndAfter(d *document.Document) *bars {
	runs, _ := factOf(d, "runs").Value.([]map[string]any)
	if factOf(d, "wall_change%").Value == nil {
		return nil
	}
	a, b := runs[0]["elapsed"].(float64), runs[1]["elapsed"].(float64)
	return &bars{Longest: max(a, b), Rows: []bar{
		{Label: "Run A", Text: document.Duration(a), Parts: []part{{"other", "Wall time of A", a}}},
		{Label: "Run B", Text: document.Duration(b), Parts: []part{{"user", "Wall time of B", b}}}}}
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
