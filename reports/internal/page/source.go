package page

import (
	"cmp"
	"fmt"
	"slices"

	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

// source is the listing of one function, with its long cold stretches folded away.
type source struct {
	document.Listing
	Hottest   []link
	Stretches []stretch
}

type stretch struct {
	Folded bool
	Lines  []sourceLine
}

type sourceLine struct {
	document.ListedLine
	ID       string
	AfterGap bool
	Heat     string // in percent of the hottest line
	Calls    bool   // much of its time is in what it calls
}

const (
	leastListed = 0.95 // percent of the samples
	linesAround = 4    // a line with samples or a loop
	leastFolded = 6    // lines
)

func (m *maker) source() (err error) {
	spec := table.MustParse("sa", "to", append(slices.Clip(m.Settings), "instructions=yes")...)
	if m.listings, err = m.Engine.Listings(m.ctx, spec, leastListed); err != nil {
		return err
	}
	b := block{ID: "listing", Title: "Source of the hot functions", Notes: []string{
		"Self is a line's share of all samples; With calls adds what it calls, inlined or not. A rule runs down each loop, " +
			"and the right margin gives the loop's share, trips, vector width and limit."}}
	hottest := 0.0
	for _, listing := range m.listings {
		for _, line := range listing.Lines {
			hottest = max(hottest, line.Percent)
		}
	}
	for i, listing := range m.listings {
		b.Source = append(b.Source, source{listing, hottestLines(i, listing.Lines), stretches(i, listing.Lines, hottest)})
	}
	if !slices.ContainsFunc(m.listings, func(l document.Listing) bool { return len(l.Lines) > 0 }) {
		b.Notes, b.Missing = nil, "No function has both samples and line numbers."+m.Run.DebugInfoAdvice()
	}
	m.view("source").add(b)
	return nil
}

func lineID(listing, line int) string { return fmt.Sprintf("line-%d-%d", listing, line) }

func hottestLines(listing int, lines []document.ListedLine) (links []link) {
	sorted := slices.SortedStableFunc(slices.Values(lines), func(a, b document.ListedLine) int {
		return cmp.Compare(b.Samples, a.Samples)
	})
	for _, line := range sorted[:min(len(sorted), 3)] {
		if line.Samples > 0 {
			links = append(links, link{Text: fmt.Sprint(line.Number), Target: lineID(listing, line.Number)})
		}
	}
	return links
}

func stretches(listing int, lines []document.ListedLine, hottest float64) (all []stretch) {
	matters := func(l document.ListedLine) bool { return l.Inclusive > 0 || l.Loop != nil }
	for i, l := range lines {
		isCold := i > 0 && !slices.ContainsFunc(lines[max(i-linesAround, 0):min(i+linesAround+1, len(lines))], matters)
		if len(all) == 0 || all[len(all)-1].Folded != isCold {
			all = append(all, stretch{Folded: isCold})
		}
		last := &all[len(all)-1]
		last.Lines = append(last.Lines, sourceLine{l, lineID(listing, l.Number),
			i > 0 && lines[i-1].Number < l.Number-1 && lines[i-1].Text+l.Text != "",
			share(l.Percent, hottest), l.Inclusive-l.Percent >= 0.05})
	}
	for i := range all {
		all[i].Folded = all[i].Folded && len(all[i].Lines) >= leastFolded
	}
	return all
}
