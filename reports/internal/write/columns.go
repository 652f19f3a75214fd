package write

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter/pkg/twwarp"
	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// inColumns writes a table as CrayPat does: numbers first, each row pushed right by a bar for each step of its depth.
func (p *printer) inColumns(t *document.Table) {
	if t.Leading > 0 {
		narrow := *t
		narrow.Columns, t = t.Columns[:t.Leading], &narrow
	}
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
	var details [][]string
	t.Walk(func(row *document.Row, path []*document.Row) {
		var texts []string
		for i := range t.Columns {
			texts = append(texts, text.Printable(t.Shown(row, i)))
		}
		details = append(details, row.Details)
		cells, labels, depths = append(cells, texts), append(labels, label(row)), append(depths, len(path))
		labelWidth = max(labelWidth, utf8.RuneCountInString(label(row))+2*len(path))
	})
	pad(cells, t.Columns, func(cell string) int { return twwidth.WidthWithOptions(cell, twwidth.Options{}) })
	line := func(i int) string { return " " + strings.Join(cells[i], " | ") + " " }
	top := len(cells) - len(depths)
	for i := range top {
		p.line("%s| %s", line(i), labels[i])
	}
	first, _, _ := strings.Cut(line(0), "|")
	p.line("%s", strings.Repeat(" ", len(first)-1))
	width := utf8.RuneCountInString(line(0)) + len("| ") + labelWidth
	rule := func(depth int, stroke string) {
		p.line("%s%s", strings.Repeat("|", depth), strings.Repeat(stroke, width-depth))
	}
	previous := 0
	for i, depth := range depths {
		if depth > previous {
			rule(depth, "-")
		} else if depth < previous {
			rule(previous, "=")
		}
		p.line("%s%s| %s", bars(depth), line(top+i), labels[top+i])
		for _, detail := range details[i] {
			p.hanging(bars(depth)+"     ", detail)
		}
		if len(details[i]) > 0 && i+1 < len(depths) {
			p.line("%s", bars(depth))
		}
		previous = depth
	}
	rule(1, "=")
}

// hanging breaks "Label:  words" so that the words stand below one another.
func (p *printer) hanging(margin, detail string) {
	_, words, _ := strings.Cut(detail, " ")
	words = strings.TrimLeft(words, " ")
	label := strings.TrimSuffix(detail, words)
	lines, _ := twwarp.WrapString(text.Printable(words), proseWidth-len(margin+label))
	for _, line := range lines {
		p.line("%s%s%s", margin, label, line)
		label = strings.Repeat(" ", len(label))
	}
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

// pad brings the cells of each column to one width, with text to the left and numbers to the right.
func pad(lines [][]string, columns []document.Column, widthOf func(string) int) {
	for i, column := range columns {
		width := 0
		for _, line := range lines {
			width = max(width, widthOf(line[i]))
		}
		for _, line := range lines {
			if gap := strings.Repeat(" ", width-widthOf(line[i])); column.Unit == document.Text {
				line[i] += gap
			} else {
				line[i] = gap + line[i]
			}
		}
	}
}
