package write

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"pat/internal/text"
	"pat/internal/version"
	"pat/reports/internal/document"
)

// Schema is the version of the JSON form. It changes only when a field is removed or changes its meaning.
const Schema = 1

// JSON writes a document as one object on one line.
func JSON(w io.Writer, d *document.Document) error {
	whole := *d
	whole.Warnings = append([]document.Message{}, d.Warnings...)
	whole.Findings = append([]document.Finding{}, d.Findings...)
	whole.Tables = append([]*document.Table{}, d.Tables...)
	whole.Next = append([]document.Step{}, d.Next...)
	return json.NewEncoder(w).Encode(struct {
		Schema  int    `json:"schema"`
		Version string `json:"pat_version"`
		document.Document
	}{Schema, version.Number, whole})
}

// CSV writes one table and nothing else: the depth, plain numbers, a column for each level, and the remarks.
func CSV(w io.Writer, t *document.Table) error {
	output := csv.NewWriter(w)
	record := append([]string{"Level"}, columnHeadings(t)...)
	positions := map[string]int{}
	for _, level := range t.Levels {
		if !level.Hidden {
			positions[level.Key], record = len(record), append(record, level.Heading)
		}
	}
	record = append(record, "Remarks")
	_ = output.Write(record) // the writer keeps its first error
	t.Walk(func(row *document.Row, path []*document.Row) {
		clear(record)
		record[0] = strconv.Itoa(len(path))
		for i, column := range t.Columns {
			record[1+i] = plainCell(row.Cells[i], column)
		}
		if len(path) == 0 && len(positions) > 0 {
			record[1+len(t.Columns)] = row.Label
		}
		for _, step := range path {
			if cell := &record[positions[step.Level]]; *cell == "" {
				*cell = text.Inert(step.Label)
			} else {
				*cell += ";" + text.Printable(step.Label)
			}
		}
		record[len(record)-1] = text.Inert(row.Remarks())
		_ = output.Write(record)
	})
	output.Flush()
	return output.Error()
}

// inlineCSV is CrayPat's show_data=csv: numbers keep their percent signs, and one cell holds the path.
func inlineCSV(w io.Writer, t *document.Table) error {
	output := csv.NewWriter(w)
	var levels []string
	for _, level := range t.Levels {
		levels = append(levels, level.Title())
	}
	_ = output.Write(append(append([]string{"Level"}, columnHeadings(t)...), text.Inert(strings.Join(levels, "/"))))
	t.Walk(func(row *document.Row, path []*document.Row) {
		record := []string{strconv.Itoa(len(path))}
		for i, column := range t.Columns {
			cell := plainCell(row.Cells[i], column)
			if cell != "" && column.Unit == document.Percent {
				cell += "%"
			}
			record = append(record, cell)
		}
		_ = output.Write(append(record, text.Inert(joinLabels(row, path, "/"))))
	})
	output.Flush()
	return output.Error()
}

func columnHeadings(t *document.Table) (headings []string) {
	for _, column := range t.Columns {
		headings = append(headings, text.Inert(column.Heading))
	}
	return headings
}

func plainCell(cell any, column document.Column) string {
	switch cell := cell.(type) {
	case string:
		return text.Inert(cell)
	case float64:
		return strconv.FormatFloat(cell, 'f', column.Decimals, 64)
	}
	return ""
}

// Folded writes a line for each innermost row, as flame graph tools read: its path, and its first number that is
// not a percentage. Seconds become microseconds.
func Folded(w io.Writer, t *document.Table) error {
	column, factor := 0, 1.0
	for column < len(t.Columns)-1 && (t.Columns[column].Unit == document.Percent || t.Columns[column].Unit == document.Text) {
		column++
	}
	if t.Columns[column].Unit == document.Seconds {
		factor = 1e6
	}
	output := bufio.NewWriter(w)
	t.Walk(func(row *document.Row, path []*document.Row) {
		amount := math.Round(row.Number(column) * factor)
		if len(row.Children) > 0 || amount <= 0 {
			return
		}
		var names []string
		for _, step := range path {
			if step.Label != "(exclusive)" || len(path) == 1 {
				names = append(names, strings.ReplaceAll(text.Printable(step.Label), ";", ":"))
			}
		}
		if len(names) == 0 {
			names = []string{row.Label}
		}
		fmt.Fprintf(output, "%s %.0f\n", strings.Join(names, ";"), amount)
	})
	return output.Flush()
}
