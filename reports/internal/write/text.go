// Package write puts a document into each format.
package write

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwarp"

	"pat/internal/text"
	"pat/internal/version"
	"pat/reports/internal/document"
)

const (
	proseWidth = 100
	// maxAlike is how many warnings of one kind a report shows unless it is verbose.
	maxAlike = 3
)

// printer collects a text report, so that only one write can fail.
type printer struct {
	bytes.Buffer
	verbose bool
	compact bool            // no blank lines between facts
	said    map[string]bool // a note stands before the first table that it concerns
}

// line keeps whatever came from the user's program from controlling the terminal.
func (p *printer) line(format string, arguments ...any) {
	p.WriteString(text.Printable(fmt.Sprintf(format, arguments...)) + "\n")
}

func (p *printer) paragraph(words string) {
	lines, _ := twwarp.WrapString(text.Printable(words), proseWidth)
	for _, line := range lines {
		p.line("  %s", line)
	}
}

// Text writes a report for people, in CrayPat's layout. Verbose adds each table's options, and every warning.
func Text(w io.Writer, d *document.Document, verbose bool) error {
	return (&printer{verbose: verbose}).write(w, d)
}

// Brief writes the same layout in fewer lines.
func Brief(w io.Writer, d *document.Document) error {
	return (&printer{compact: true}).write(w, d)
}

func (p *printer) write(w io.Writer, d *document.Document) error {
	p.said = map[string]bool{}
	p.line("%s", version.String())
	p.facts(d.Header)
	p.warnings(d.Warnings)
	if len(d.Tables) == 0 {
		p.advice(d)
	}
	for i, t := range d.Tables {
		if p.table(i+1, t); i == 0 {
			p.advice(d)
		}
	}
	p.listings(d.Listings)
	if len(d.Details) > 0 {
		p.line("")
		p.line("%[1]s  Additional details  %[1]s", strings.Repeat("=", 25))
		p.facts(d.Details)
	}
	for _, step := range d.Next {
		p.line("")
		p.line("%s:", step.Purpose)
		p.line("  %s", step.Command)
	}
	_, err := p.WriteTo(w)
	return err
}

func (p *printer) facts(facts document.Facts) {
	for _, fact := range facts {
		if fact.Label == "" {
			continue
		}
		if !p.compact {
			p.line("")
		}
		if first, rest, _ := strings.Cut(fact.Text, "  "); strings.HasPrefix(fact.Label, "Number") {
			p.line("%s", strings.TrimSpace(fmt.Sprintf("%-27s%4s  %s", fact.Label+":", first, rest)))
		} else {
			p.line("%s:  %s", fact.Label, fact.Text)
		}
	}
}

func (p *printer) warnings(warnings []document.Message) {
	all, shown := map[string]int{}, map[string]int{}
	for _, warning := range warnings {
		all[warning.Kind]++
	}
	for _, warning := range warnings {
		if shown[warning.Kind]++; shown[warning.Kind] <= maxAlike || p.verbose {
			p.line("")
			p.line("WARNING:  %s", warning.Text)
		} else if shown[warning.Kind] == maxAlike+1 {
			p.line("          ... and %d more of this kind; -v shows all.", all[warning.Kind]-maxAlike)
		}
	}
}

func (p *printer) table(number int, t *document.Table) {
	options := p.verbose && t.Options != ""
	notes := slices.DeleteFunc(slices.Clone(t.Notes), func(note string) bool { return p.said[note] && !p.verbose })
	if len(notes) > 0 || options {
		p.line("")
		p.line("Notes for table %d:", number)
	}
	if len(notes) > 0 {
		p.line("")
	}
	for _, note := range notes {
		p.paragraph(note)
		p.said[note] = true
	}
	if options {
		p.line("")
		if t.Name != "" {
			p.line("  Table option:")
			p.line("    -O %s", t.Name)
		}
		p.line("  Options that give this table:")
		p.line("    %s", t.Options)
	}
	p.line("")
	p.line("Table %d:  %s", number, t.Title)
	p.line("")
	switch {
	case t.Total == nil:
		p.line("  No data. %s", t.Missing)
	case t.Layout == document.InCSV:
		inlineCSV(p, t)
	case t.Layout == document.InRows:
		p.inRows(t)
	default:
		p.inColumns(t)
	}
}

func label(row *document.Row) string {
	if remarks := row.Remarks(); remarks != "" {
		return row.Label + " (" + remarks + ")"
	}
	return row.Label
}

// inRows gives each number a line, for tables with many columns.
func (p *printer) inRows(t *document.Table) {
	const width = 78
	t.Walk(func(row *document.Row, path []*document.Row) {
		p.line("%s", strings.Repeat("=", width))
		p.line("  %s", joinLabels(row, path, " / "))
		p.line("%s", strings.Repeat("-", width))
		for i, column := range t.Columns {
			unit := ""
			if column.Unit == document.Seconds && row.Cells[i] != nil {
				unit = " secs"
			}
			p.line("  %-36s %22s%s", column.Heading, t.Shown(row, i), unit)
		}
	})
	p.line("%s", strings.Repeat("=", width))
}

func joinLabels(row *document.Row, path []*document.Row, separator string) string {
	if len(path) == 0 {
		return row.Label
	}
	var labels []string
	for _, step := range path {
		labels = append(labels, label(step))
	}
	return strings.Join(labels, separator)
}
