package page

import (
	"fmt"

	"pat/reports/internal/table"
)

// bars is a picture of horizontal bars, each perhaps in parts.
type bars struct {
	Rows    []bar
	Longest float64
	Legend  []tone
	Named   bool // the labels are long
}

type bar struct {
	Label, Text string
	Link        string // the table in which the label has a row
	Parts       []part
	Tick        float64
}

type part struct {
	Class, Name string
	Size        float64
}

// chart is a picture that charts.js draws: one layer at a time as a heat map, or the one row of each as a stack.
type chart struct {
	Kind    string   `json:"kind"` // heat or stack
	Rows    []string `json:"rows"`
	Columns []string `json:"columns"`
	Ticks   []string `json:"ticks,omitempty"` // labels for the edges of the columns, where those are a scale
	Across  string   `json:"across"`          // stands between the names of a row and a column
	Square  bool     `json:"square,omitempty"`
	Layers  []layer  `json:"layers"`
}

type layer struct {
	tone
	Unit   string      `json:"unit"`
	Values [][]float64 `json:"values"`
}

// binNames gives "PE 3" or "PEs 0–156".
func binNames(bins table.Bins) (names []string) {
	for bin := range bins.Count() {
		if first, last := bins.Range(bin); first == last {
			names = append(names, fmt.Sprint("PE ", first))
		} else {
			names = append(names, fmt.Sprintf("PEs %d–%d", first, last))
		}
	}
	return names
}
