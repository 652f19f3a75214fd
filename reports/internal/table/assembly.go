package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/limits"
)

// WithInstructions tells whether -s asks for those of the hot loops.
func (s *Spec) WithInstructions() bool { return s.settings["instructions"] == "yes" }

// addAssemblies puts each hot loop's instructions under the listing that shows where it starts, or else under one that
// has no lines. The rows are those of loops, with their shares.
func (a *annotation) addAssemblies(listings []document.Listing, loops []*document.Row, least float64) []document.Listing {
	for _, row := range loops {
		index, _ := strconv.Atoi(row.Label)
		if index == none || a.Loops[index].Assembly == nil || a.heatOf(int32(index), row.Number(0)) <= least {
			continue
		}
		loop := &a.Loops[index]
		at := a.listingOf(listings, loop)
		if at < 0 {
			at, listings = len(listings), append(listings, document.Listing{Function: a.Functions[loop.Function].Name,
				Lines: []document.ListedLine{}})
		}
		assembly := document.Assembly{Loop: loop.Name, Percent: a.share(row.Number(0)), Limit: a.limitOf(int32(index))}
		all := float64(max(loop.Assembly.Samples(), 1))
		for _, i := range loop.Assembly.Instructions {
			assembly.Instructions = append(assembly.Instructions, document.Instruction{Address: fmt.Sprintf("%#x", i.Address),
				Text: i.Text, Place: i.Place, Percent: 100 * float64(i.Samples) / all})
		}
		listings[at].Assemblies = append(listings[at].Assemblies, assembly)
	}
	for _, listing := range listings {
		slices.SortStableFunc(listing.Assemblies, func(a, b document.Assembly) int { return cmp.Compare(b.Percent, a.Percent) })
	}
	return listings
}

// heatOf is a loop's share of the samples, or of the time if that is more, so that each row of the limits has its code.
func (a *annotation) heatOf(loop int32, samples float64) float64 {
	if l := a.limits[loop]; l != nil {
		return max(a.share(samples), 100*l.Share)
	}
	return a.share(samples)
}

// hottestLoop is the heat of one that starts in a passage. Its samples may all be in inlined functions.
func (a *annotation) hottestLoop(p *passage) (most float64) {
	for _, line := range p.lines {
		for loop, samples := range line.loops {
			most = max(most, a.heatOf(loop, samples))
		}
	}
	return most
}

func (a *annotation) listingOf(listings []document.Listing, loop *experiment.Loop) int {
	if loop.Line != none {
		start := a.Lines[loop.Line]
		if at := slices.IndexFunc(listings, func(l document.Listing) bool { return l.Shows(start.File, start.Number) }); at >= 0 {
			return at
		}
	}
	return slices.IndexFunc(listings, func(l document.Listing) bool { return l.Function == a.Functions[loop.Function].Name })
}

// limitOf is empty but for a hot loop of a run that has logs.
func (c *code) limitOf(loop int32) string {
	if l := c.limits[loop]; l != nil && l.Share >= limits.HotShare {
		return string(l.Limit)
	}
	return ""
}
