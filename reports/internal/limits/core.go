package limits

import "pat/internal/experiment"

// What the core alone would take for a trip, in cycles, with all data in the first cache.

// untuned is how much slower than its model compiled code runs at best, for loads that cross lines and the ends of hits.
const untuned = 1.25

// issueCost is set by the width of the core, or by its busiest kind of port.
func (l *loop) issueCost(c *experiment.Ceilings) float64 {
	w := l.Work
	return issueCost(c, c.WidthOf(w.VectorBits), l.each(w.Instructions), l.each(w.Loads), l.each(w.Stores),
		l.each(w.Arithmetic), l.each(w.Multiplies))
}

func issueCost(c *experiment.Ceilings, width *experiment.Width, instructions, loads, stores, arithmetic, multiplies float64) float64 {
	const leastTrip = 1 // a core takes one jump a cycle
	return max(leastTrip, instructions/c.Issue, ratio(loads, width.Loads), ratio(stores, width.Stores),
		ratio(arithmetic, width.Arithmetic), ratio(multiplies, width.Multiplies))
}

func (l *loop) divideCost(c *experiment.Ceilings) float64 {
	cost := l.each(l.Work.IntegerDivides) * c.IntegerDivide
	for i, d := range l.Work.Divides {
		cost += l.dividesAt(d, c.WidthOf(64<<i))
	}
	return cost
}

func (l *loop) dividesAt(d experiment.Divides, width *experiment.Width) float64 {
	return l.each(d.Double)*width.Divide + l.each(d.Root)*width.Root + l.each(d.Single)*width.SingleDivide +
		l.each(d.SingleRoot)*width.SingleRoot
}

// missCost adds to a misprediction the wait for the test, which is seldom less than a load and a comparison.
func missCost(c *experiment.Ceilings) float64 {
	return c.Mispredict + c.Levels[0].Latency*c.GHz + c.AddLatency
}

func (l *loop) chainCost(c *experiment.Ceilings, chain *experiment.Chain) (cost float64) {
	load, forward := c.Levels[0].Latency*c.GHz, c.ForwardLatency
	if l.each(l.Work.Path[experiment.ForwardLink])*forward > l.cycles && l.cycles > 0 {
		forward = 0 // the core must have renamed the memory, as some do for integers
	}
	for link, cycles := range [experiment.Links]float64{
		experiment.SimpleLink: 1, experiment.ShuffleLink: 3, experiment.AddLink: c.AddLatency,
		experiment.MultiplyLink: c.MultiplyLatency, experiment.FMALink: c.FMALatency, experiment.DivideLink: c.DivideLatency,
		experiment.RootLink: c.RootLatency, experiment.IntegerDivideLink: c.IntegerDivideLatency,
		experiment.LoadLink: load, experiment.ForwardLink: forward, experiment.MissLink: load,
	} {
		cost += l.each(chain[link]) * cycles
	}
	return cost
}

// needsRewriting reports whether no compiler would make vectors of the loop as it stands.
func (s *Survey) needsRewriting(l *loop) bool {
	w := l.Work
	return w.VectorBits == 0 && (w.Calls > 0 || w.Scatters > 0 || !s.Experiment.Loops[l.Index].Innermost)
}

// wideCost is what the same work would take in the CPU's full vectors. Accesses that are not of unit stride are still
// made one by one, and both sides of a branch are run. It is 0 where vectors cannot be used.
func (l *loop) wideCost(c *experiment.Ceilings) float64 {
	w, width := l.Work, &c.Widths[len(c.Widths)-1]
	element := max(w.ElementBits, 8)
	now := max(w.VectorBits, element)
	gain := float64(width.Bits) / float64(now)
	if l.TripsAHit > 0 && l.TripsAHit < 4*gain { // much of a short hit is left to scalar code
		gain = l.TripsAHit / 4
	}
	if w.Recurrence || gain <= 1 {
		return 0
	}
	if w.Choices > 0 {
		gain = max(gain/2, 1)
	}
	const forEachElement = 2 // instructions: a load or store, and an insertion or extraction
	apart := l.each(w.Strided + max(w.Irregular, w.Gathers+w.Scatters))
	together := func(count int64) float64 { return l.each(count) / gain }
	cost := issueCost(c, width, gain*(together(w.Instructions)+forEachElement*apart), gain*(together(w.Loads)+apart),
		gain*together(w.Stores), gain*(together(w.Arithmetic)+apart), gain*together(w.Multiplies)) / gain
	divides := l.each(w.IntegerDivides) * c.IntegerDivide
	for _, d := range w.Divides {
		divides += l.dividesAt(d, width) / gain
	}
	return untuned * max(cost, divides, l.Costs.Chain/gain)
}
