package write

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// CSV writes one table and nothing else: the depth, plain numbers, a column for each level, and the remarks.
func CSV(w io.Writer, t *document.Table) error {
	output := csv.NewWriter(w)
	record := append([]string{"Level"}, columnHeadings(t)...)
	positions, isChain := map[string]int{}, map[string]bool{}
	for _, level := range t.Levels {
		if !level.Hidden {
			positions[level.Key], record = len(record), append(record, level.Heading)
			isChain[level.Key] = level.Chain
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
			switch cell := &record[positions[step.Level]]; {
			case !isChain[step.Level]:
				*cell = text.Inert(step.Label)
			case *cell == "":
				*cell = text.Inert(stepName(step))
			default:
				*cell += ";" + stepName(step)
			}
		}
		remarks := row.Remarks()
		if len(row.Rough) > 0 {
			remarks = strings.TrimPrefix(remarks+", estimated: "+strings.Join(row.Rough, " "), ", ")
		}
		record[len(record)-1] = text.Inert(remarks)
		_ = output.Write(record)
	})
	output.Flush()
	return output.Error()
}

// inlineCSV is CrayPat's show_data=csv: numbers keep their percent signs, and one cell holds the path.
func inlineCSV(p *printer, t *document.Table) {
	output := csv.NewWriter(p) // which cannot fail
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
}

func columnHeadings(t *document.Table) (headings []string) {
	for _, column := range t.Columns {
		if t.Keyed {
			column.Heading = column.Key
		}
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
