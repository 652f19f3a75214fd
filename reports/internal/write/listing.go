package write

import (
	"fmt"
	"strings"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// nearby is how many lines are shown on each side of one that has something in the margin.
const nearby = 2

func (p *printer) listings(listings []document.Listing) {
	for _, listing := range listings {
		if len(listing.Lines) > 0 {
			p.line("")
			p.line("Source of %s:  %s%% in its own lines, %s", listing.Function, text.Number(listing.Percent, 1), listing.File)
			if listing.Remark != "" {
				p.paragraph(listing.Remark)
			}
			p.line("")
			p.listedLines(listing.Lines, listing.IsPython)
		}
		for _, assembly := range listing.Assemblies {
			p.assembly(assembly)
		}
	}
}

func (p *printer) assembly(a document.Assembly) {
	limit := ""
	if a.Limit != "" {
		limit = ", limit: " + a.Limit
	}
	p.line("")
	p.line("Instructions of %s:  %s%% in its own %s%s", a.Loop, text.Number(a.Percent, 1),
		text.Counted(len(a.Instructions), "instruction"), limit)
	if !p.said[document.Skid] {
		p.paragraph(document.Skid)
		p.said[document.Skid] = true
	}
	p.line("")
	place := ""
	for _, i := range a.Instructions {
		share, from := "", ""
		if i.Percent > 0 {
			share = text.Number(i.Percent, 1) + "%"
		}
		if i.Place != place {
			from, place = i.Place, i.Place
		}
		p.line("%s", strings.TrimRight(fmt.Sprintf("%7s  %8s  %-48s %s", share, i.Address, i.Text, from), " "))
	}
}

func (p *printer) listedLines(lines []document.ListedLine, isPython bool) {
	own, marginal := "Samp%", "Loops"
	if isPython {
		own, marginal = "Interp%", "Native%"
	}
	shown, margins, width := make([]bool, len(lines)), make([]string, len(lines)), len(marginal)
	for i, line := range lines {
		if margins[i] = strings.Repeat("|", line.Depth); line.Loop != nil {
			margins[i] = strings.Repeat("|", line.Depth-1) + "+ " + line.Loop.Margin()
		} else if line.Native > 0 {
			margins[i] = fmt.Sprintf("%*s%%", len(marginal)-1, text.Number(line.Native, 1))
		}
		width = max(width, len(margins[i]))
		if i == 0 || line.Inclusive > 0 || line.Loop != nil || p.verbose {
			for near := max(i-nearby, 0); near < min(i+nearby+1, len(lines)); near++ {
				shown[near] = true
			}
		}
	}
	row := func(share, samples, inclusive, margin string, number any, text string) {
		p.line("%s", strings.TrimRight(
			fmt.Sprintf("%7s %9s %7s  %-*s %6v  %s", share, samples, inclusive, width, margin, number, text), " "))
	}
	cell := func(value float64, unit string) string {
		if value == 0 {
			return ""
		}
		return text.Number(value, 1) + unit
	}
	row(own, "Samp", "Incl%", marginal, "Line", "")
	last := 0
	for i, line := range lines {
		if isLoneGap := i > 0 && i+1 < len(lines) && shown[i-1] && shown[i+1]; !shown[i] && !isLoneGap {
			continue
		}
		if last != 0 && line.Number > last+1 {
			row("", "", "", "", "...", "")
		}
		row(cell(line.Percent, "%"), cell(line.Samples, ""), cell(line.Inclusive, "%"), margins[i], line.Number,
			line.Untabbed())
		last = line.Number
	}
}
