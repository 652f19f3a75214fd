package ceilings

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"pat/internal/text"
)

// String gives the main figures, for people.
func (r *Record) String() string {
	var page strings.Builder
	c := &r.Ceilings
	fmt.Fprintf(&page, "%s, %s at %.2f GHz\n\n", text.Printable(c.Model), text.Counted(c.Cores, "core"), c.GHz)
	table := tabwriter.NewWriter(&page, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "Level\tKiB\tTriad GB/s\tAll cores\tRead GB/s\tLatency ns\tScattered ns\t\n")
	for _, l := range c.Levels {
		size := ""
		if l.Bytes > 0 {
			size = text.Number(float64(l.Bytes>>10), 0)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.1f\t%.1f\t\n", text.Printable(l.Name), size,
			text.Number(l.Bandwidth, 1), text.Number(l.AllBandwidth, 1), text.Number(l.Read, 1), l.Latency, l.Scattered)
	}
	fmt.Fprint(table, "\n Width\tGFLOP/s\tLoads a cycle\tStores a cycle\tDivide cycles\tRoot cycles\t\n")
	for _, w := range c.Widths {
		name := fmt.Sprint(w.Bits)
		if w.Bits == 64 {
			name = "scalar"
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t\n", name, w.GFLOPS, w.Loads, w.Stores, w.Divide, w.Root)
	}
	_ = table.Flush() // a builder takes all
	fmt.Fprintf(&page, "\nLatency in cycles: add %.1f, multiply %.1f, ", c.AddLatency, c.MultiplyLatency)
	if c.FMALatency > 0 {
		fmt.Fprintf(&page, "FMA %.1f, ", c.FMALatency)
	}
	fmt.Fprintf(&page, "divide %.1f, root %.1f, integer divide %.1f, store to load %.1f\n",
		c.DivideLatency, c.RootLatency, c.IntegerDivideLatency, c.ForwardLatency)
	fmt.Fprintf(&page, "A core issues %.1f instructions a cycle, and loses %.0f cycles to a mispredicted branch.\n", c.Issue, c.Mispredict)
	if len(c.Doubts) > 0 {
		fmt.Fprintf(&page, "\nThe figures are in doubt: %s.\n", text.Printable(strings.Join(c.Doubts, "; ")))
	}
	return page.String()
}
