package manual

import (
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/yuin/goldmark/ast"
)

const (
	gap = "  "
	// narrowestColumn is the least width in which prose still reads well.
	narrowestColumn = 20
)

func (l Layout) cells(row ast.Node, t *Topic) (cells []string) {
	for _, cell := range children(row) {
		cells = append(cells, l.inline(cell, t))
	}
	return cells
}

// table lays out rows, of which the first is the heading, in columns if they fit and else one after another.
func (l Layout) table(rows [][]string) (lines []string) {
	widths, fits := l.columnWidths(rows)
	if !fits {
		for _, row := range rows[1:] {
			lines = append(lines, l.record(rows[0], row)...)
		}
		return lines
	}
	var rules []string
	for _, width := range widths {
		rules = append(rules, strings.Repeat("-", width))
	}
	for _, row := range slices.Insert(rows, 1, rules) {
		var rowLines []string
		start := 0
		for column, cell := range row {
			for i, part := range (Layout{Width: widths[column]}).Wrap(cell) {
				if i == len(rowLines) {
					rowLines = append(rowLines, "")
				}
				rowLines[i] += strings.Repeat(" ", start-twwidth.Width(rowLines[i])) + part
			}
			start += widths[column] + len(gap)
		}
		lines = append(lines, rowLines...)
	}
	return lines
}

// columnWidths narrows the widest columns until the table fits.
func (l Layout) columnWidths(rows [][]string) (widths []int, fits bool) {
	widths, least := make([]int, len(rows[0])), make([]int, len(rows[0]))
	excess := len(gap)*(len(widths)-1) - l.Width
	for column := range widths {
		for _, row := range rows {
			widths[column] = max(widths[column], twwidth.Width(row[column]))
			least[column] = max(least[column], narrowestColumn, widest(strings.Fields(row[column])))
		}
		excess += widths[column]
	}
	for ; excess > 0; excess-- {
		chosen := -1
		for column, width := range widths {
			if width > least[column] && (chosen < 0 || width > widths[chosen]) {
				chosen = column
			}
		}
		if chosen < 0 {
			return nil, false
		}
		widths[chosen]--
	}
	return widths, true
}

// record lays out one row: its first cell, and the others below it.
func (l Layout) record(headings, cells []string) []string {
	lines := l.Wrap(cells[0])
	for column := 1; column < len(cells); column++ {
		cell := cells[column]
		if cell != "" && len(cells) > 2 {
			cell = headings[column] + ": " + cell
		}
		lines = append(lines, l.Hang("    ", cell)...)
	}
	return lines
}

func widest(lines []string) (width int) {
	for _, line := range lines {
		width = max(width, twwidth.Width(line))
	}
	return width
}
