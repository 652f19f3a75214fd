package write

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// inColumns writes a table as CrayPat does: numbers first, each row pushed right by a bar for each step of its depth.
func (p *printer) inColumns(t *document.Table) error {
	cells := headings(t)
	var labels []string
	labelWidth := 0
	for i := range cells {
		if labels = append(labels, ""); i < len(t.Levels) {
			labels[i] = strings.Repeat(" ", i) + t.Levels[i].Title()
		}
		labelWidth = max(labelWidth, utf8.RuneCountInString(labels[i]))
	}
	var depths []int
	t.Walk(func(row *document.Row, path []*document.Row) {
		var texts []string
		for i, column := range t.Columns {
			texts = append(texts, text.Printable(column.Format(row.Cells[i])))
		}
		cells, labels, depths = append(cells, texts), append(labels, label(row)), append(depths, len(path))
		labelWidth = max(labelWidth, utf8.RuneCountInString(label(row))+2*len(path))
	})
	lines, err := align(cells, t.Columns)
	if err != nil {
		return err
	}
	top := len(cells) - len(depths)
	for i, line := range lines[:top] {
		p.line("%s| %s", line, labels[i])
	}
	first, _, _ := strings.Cut(lines[0], "|")
	p.line("%s", strings.Repeat(" ", len(first)-1))
	width := utf8.RuneCountInString(lines[0]) + len("| ") + labelWidth
	rule := func(depth int, mark string) {
		p.line("%s%s", strings.Repeat("|", depth), strings.Repeat(mark, width-depth))
	}
	previous := 0
	for i, depth := range depths {
		if depth > previous {
			rule(depth, "-")
		} else if depth < previous {
			rule(previous, "=")
		}
		p.line("%s%s| %s", bars(depth), lines[top+i], labels[top+i])
		previous = depth
	}
	rule(1, "=")
	return nil
}

// headings gives each word of a column's heading a line, and leaves a line for each level.
func headings(t *document.Table) (lines [][]string) {
	grow := func(count int) {
		for len(lines) < count {
			lines = append(lines, make([]string, len(t.Columns)))
		}
	}
	grow(len(t.Levels))
	for i, column := range t.Columns {
		words := strings.Fields(text.Printable(column.Heading))
		grow(len(words))
		for line, word := range words {
			lines[line][i] = word
		}
	}
	return lines
}

// bars gives "|" and "||", then "3||", "4|||" and so on.
func bars(depth int) string {
	digits := ""
	if depth >= 3 {
		digits = fmt.Sprint(depth)
	}
	return digits + strings.Repeat("|", depth-len(digits))
}

// align returns a line for each row of cells, all of one width.
func align(cells [][]string, columns []document.Column) ([]string, error) {
	var alignment tw.Alignment
	for _, column := range columns {
		if alignment = append(alignment, tw.AlignRight); column.Unit == document.Text {
			alignment[len(alignment)-1] = tw.AlignLeft
		}
	}
	var output strings.Builder
	table := tablewriter.NewTable(&output,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{Borders: tw.BorderNone,
			Symbols: tw.NewSymbols(tw.StyleASCII)})),
		tablewriter.WithRowAlignmentConfig(tw.CellAlignment{PerColumn: alignment}),
		tablewriter.WithRowAutoWrap(tw.WrapNone), tablewriter.WithTrimSpace(tw.Off), tablewriter.WithTrimLine(tw.Off),
		tablewriter.WithEastAsian(tw.Off))
	if err := table.Bulk(cells); err != nil {
		return nil, err
	}
	if err := table.Render(); err != nil {
		return nil, err
	}
	return strings.Split(output.String(), "\n")[:len(cells)], nil
}
