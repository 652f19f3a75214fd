package write

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"

	"pat/internal/text"
	"pat/reports/internal/document"
)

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
			if step.Label != document.Exclusive || len(path) == 1 {
				names = append(names, stepName(step))
			}
		}
		if len(names) == 0 {
			names = []string{row.Label}
		}
		fmt.Fprintf(output, "%s %.0f\n", strings.Join(names, ";"), amount)
	})
	return output.Flush()
}

// stepName is a label that can stand between the semicolons of a path.
func stepName(row *document.Row) string {
	return strings.ReplaceAll(text.Printable(row.Label), ";", ":")
}
