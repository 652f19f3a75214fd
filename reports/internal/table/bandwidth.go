package table

// Rates come from the loops that were logged. Their trips are known for each thread, and their limits give each trip's
// traffic from memory, so these quantities are trips or times with a weight for each loop.

import (
	"fmt"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/limits"
)

var (
	loggedTime = wallTime.weighed(func(*code, *limits.Loop) float64 { return 1 })
	// workingTime leaves out the wait for a core, as the table of limits does.
	workingTime = wallTime.weighed(func(_ *code, l *limits.Loop) float64 {
		if l.Seconds == 0 {
			return 1
		}
		return l.Trips * l.Nanoseconds / l.Threads / (1e9 * l.Seconds)
	})
	workTrips   = &quantity{metric: experiment.WorkTrips}
	movedBytes  = workTrips.weighed(func(_ *code, l *limits.Loop) float64 { return l.Bytes })
	flops       = workTrips.weighed(func(_ *code, l *limits.Loop) float64 { return l.Flops })
	memoryBytes = workTrips.weighed(func(_ *code, l *limits.Loop) float64 { return l.FromMemory })
	// roofTime is what those bytes take at the PE's part of the node's bandwidth.
	roofTime = workTrips.weighed(func(c *code, l *limits.Loop) float64 {
		if l.FromMemory == 0 {
			return 0
		}
		memory := c.Run.Ceilings.Memory()
		if most := l.Threads * min(memory.Bandwidth, memory.AllBandwidth/l.Streams); most > 0 {
			return l.FromMemory / most
		}
		return 0
	})

	inGBytes   = scale{document.GBytes, 1e9, 3}
	inGBPerSec = scale{document.GBPerSec, 1, 3}
	inGFLOPS   = scale{document.GFLOPS, 1, 3}
)

// weighed takes only the logged loops, each by a weight.
func (q quantity) weighed(weight func(*code, *limits.Loop) float64) *quantity {
	q.weight = weight
	return &q
}

// weigh returns a copy of the facts of a weighed quantity.
func (c *code) weigh(q *quantity, facts []fact) (weighed []fact) {
	for _, f := range facts {
		if l := c.limits[c.sites[f.context].loop]; l != nil && l.Work != nil && l.Trips > 0 {
			f.amount *= q.weight(c, l)
			weighed = append(weighed, f)
		}
	}
	return weighed
}

func (p *plan) isWeighed() bool {
	return slices.ContainsFunc(p.quantities, func(q *quantity) bool { return q.weight != nil })
}

// fromMemory tells the columns that cannot be known without ceilings.
func (c column) fromMemory() bool { return c.of == memoryBytes || c.of == roofTime }

func (a *arrangement) bandwidthNotes() []string {
	p, c := a.plan, a.plan.code.Run.Ceilings
	var notes []string
	if logged, all := slices.Index(p.quantities, loggedTime), slices.Index(p.quantities, wallTime); logged >= 0 && all >= 0 {
		notes = append(notes, fmt.Sprintf("Rates are those of the logged loops, which cover %.0f%% of the time; "+
			"libraries and code outside loops are not in them. They are estimates, and leave out any wait for a core.",
			100*a.total.stats[logged].sum/max(a.total.stats[all].sum, 1)))
	}
	switch {
	case !slices.ContainsFunc(p.columns, column.fromMemory):
		return notes
	case !c.IsUsable():
		return append(notes, needsCeilings)
	}
	notes = append(notes, fmt.Sprintf("The node's memory gives %s GB/s to all %s, and %s to one, in STREAM's triad. "+
		"Ceiling%% is of a PE's part of that; a loop that only reads can pass 100%%.",
		figure(c.Memory().AllBandwidth), text.Counted(c.Cores, "core"), figure(c.Memory().Bandwidth)))
	return append(notes, CeilingDoubts(c)...)
}
