// Package document is a report with no format yet: what the engine fills in and every writer reads.
// Its JSON form is the published one (docs/json.md), so fields may be added but never changed.
package document

import (
	"encoding/json"
	"slices"
	"strings"

	"pat/internal/text"
)

// Document is one report.
type Document struct {
	Header   Facts     `json:"header"`
	Warnings []Message `json:"warnings"` // what makes the numbers less than trustworthy
	Tables   []*Table  `json:"tables"`
	Listings []Listing `json:"listings,omitempty"`
	Verdict  *Verdict  `json:"verdict,omitempty"`
	Findings []Finding `json:"findings"` // doubts first, then by the seconds that they could save
	Details  Facts     `json:"details"`
	Next     []Step    `json:"next"`

	// A report on many jobs has these in the place of tables.
	Title string  `json:"-"`
	Lists []*List `json:"-"`
}

// Fact is one line of the header or of the details.
type Fact struct {
	Key   string // for programs; a fact without one is not in JSON
	Value any
	Label string // for people; a fact without one is not printed
	Text  string
}

// Facts is an object in JSON.
type Facts []Fact

// MarshalJSON implements json.Marshaler.
func (facts Facts) MarshalJSON() ([]byte, error) {
	values := map[string]any{}
	for _, fact := range facts {
		if fact.Key != "" {
			values[fact.Key] = fact.Value
		}
	}
	return json.Marshal(values)
}

// Message is a warning.
type Message struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	PEs  []int  `json:"pes,omitempty"`
}

// Step is a command that the reader may type next.
type Step struct {
	Purpose string `json:"purpose"`
	Command string `json:"command"`
}

// Table is a tree of rows under a total.
type Table struct {
	Name    string   `json:"name"` // the preset's, if any
	Title   string   `json:"title"`
	Notes   []string `json:"notes"`
	Options string   `json:"options,omitempty"` // what to give pat-report for the same table
	Columns []Column `json:"columns"`
	Levels  []Level  `json:"levels"`
	Total   *Row     `json:"total"`             // nil when there is no data
	Missing string   `json:"missing,omitempty"` // why there is none, and which run would give some

	HideTotal bool   `json:"-"`
	Layout    Layout `json:"-"`
	Leading   int    `json:"-"` // if set, a text has only so many columns, and its rows' Details
	Keyed     bool   `json:"-"` // CSV names its columns by their keys
}

// Layout is how a table stands in a text report.
type Layout string

// The layouts, named as in -s show_data.
const (
	InColumns Layout = "cols"
	InRows    Layout = "rows"
	InCSV     Layout = "csv"
)

// Column describes one cell of every row.
type Column struct {
	Key      string `json:"key"`
	Heading  string `json:"heading"`
	Unit     Unit   `json:"unit"`
	Decimals int    `json:"-"`
	Sampled  bool   `json:"-"` // it counts samples
	About    string `json:"-"` // its meaning, where -d has no such column
}

// Format gives a cell of the column as people read it.
func (c Column) Format(cell any) string {
	switch cell := cell.(type) {
	case string:
		return cell
	case float64:
		if c.Unit == Percent {
			return text.Number(cell, c.Decimals) + "%"
		}
		return text.Number(cell, c.Decimals)
	}
	return "--"
}

// Unit is what a column's numbers count.
type Unit string

// The units.
const (
	Percent     Unit = "percent"
	Seconds     Unit = "seconds"
	Count       Unit = "count"
	Bytes       Unit = "bytes"
	MiBytes     Unit = "MiB"
	MiBPerSec   Unit = "MiB/s"
	GBytes      Unit = "GB"
	GBPerSec    Unit = "GB/s"
	GFLOPS      Unit = "GFLOP/s"
	Nanoseconds Unit = "ns"
	Joules      Unit = "joules"
	Watts       Unit = "watts"
	Ratio       Unit = "ratio"
	Text        Unit = "text"
)

// Level describes one way in which rows are divided.
type Level struct {
	Key      string `json:"key"`
	Heading  string `json:"heading"`
	Selector string `json:"selector,omitempty"`
	Hidden   bool   `json:"hidden,omitempty"`
	Chain    bool   `json:"-"` // its rows stand below one another, as callers do
}

// Title is the heading with the selector, as a table shows it.
func (l Level) Title() string {
	if l.Selector == "" {
		return l.Heading
	}
	return l.Heading + "=" + l.Selector
}

// Row is one line of a table, and the lines below it.
type Row struct {
	Label     string `json:"label"`
	Level     string `json:"level"`               // the key of its level; "to" for the total
	Remark    string `json:"remark,omitempty"`    // such as "inlined"
	Estimated bool   `json:"estimated,omitempty"` // some of its own time was not measured, or it has a Doubt
	Doubt     string `json:"doubt,omitempty"`     // why its counts are not exact
	Cells     []any  `json:"cells"`               // each a float64, a string, or nil when unknown
	Children  []*Row `json:"children,omitempty"`

	Limit   string   `json:"limit,omitempty"`           // of a loop
	Rough   []string `json:"estimated_cells,omitempty"` // the keys of the columns in which it has estimates
	Details []string `json:"-"`                         // lines that stand below it in a text
}

// Mark is what stands before the row's number in a column: ~ for an estimate.
func (r *Row) Mark(key string) string {
	if slices.Contains(r.Rough, key) {
		return "~"
	}
	return ""
}

// Shown gives a cell as people read it.
func (t *Table) Shown(r *Row, column int) string {
	return r.Mark(t.Columns[column].Key) + t.Columns[column].Format(r.Cells[column])
}

// Cell returns a row's cell in the column with a key, or nil.
func (t *Table) Cell(r *Row, key string) any {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Key == key }); i >= 0 {
		return r.Cells[i]
	}
	return nil
}

// Exclusive is the label of the row that holds the own part of the row above, in a call tree.
const Exclusive = "(exclusive)"

// The doubts of a row.
const (
	CountStopped = "count stopped"
	TripsInDoubt = "trips in doubt"
)

// Remarks is what follows the label.
func (r *Row) Remarks() string {
	remarks := r.Remark
	if r.Estimated {
		remarks += ", estimated"
	}
	if r.Doubt != "" {
		remarks += ", " + r.Doubt
	}
	return strings.TrimPrefix(remarks, ", ")
}

// Number returns a cell as a number; an unknown one is 0.
func (r *Row) Number(column int) float64 {
	number, _ := r.Cells[column].(float64)
	return number
}

// Walk visits the rows that are shown, in order. A path leaves out the total, and is valid only during the visit.
func (t *Table) Walk(visit func(row *Row, path []*Row)) {
	var walk func(row *Row, path []*Row)
	walk = func(row *Row, path []*Row) {
		if row != t.Total || !t.HideTotal {
			visit(row, path)
		}
		for _, child := range row.Children {
			walk(child, append(path, child))
		}
	}
	if t.Total != nil {
		walk(t.Total, nil)
	}
}
