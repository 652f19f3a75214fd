package apa

import (
	"maps"
	"slices"
)

// leastWatchedPercent is the share of a function whose loops have enough samples for bursts to say something.
const leastWatchedPercent = 2

// watched returns the functions that are not traced, but whose loops should be logged: those with hot loops, and the
// callers of such functions. Without these a burst would end as a short call returns.
func (p *Plan) watched() (functions []int) {
	add := func(index int) {
		f := p.e.Functions[index]
		isTraced := p.isTraced[index] || f.Symbol == "main"
		if !isTraced && f.Shape.Untraceable == "" && f.Size > 0 && isWritable(f.Symbol) && !slices.Contains(functions, index) {
			functions = append(functions, index)
		}
	}
	for _, c := range p.functions {
		samples := p.tally.functions[c.index]
		if !samples.inLoops || c.percent < max(leastWatchedPercent, p.settings.MinPercent) {
			continue
		}
		add(c.index)
		for _, caller := range slices.Sorted(maps.Keys(samples.callers)) {
			if p.tally.percent(samples.callers[caller]) >= leastWatchedPercent {
				add(caller)
			}
		}
	}
	return functions
}

func (p *Plan) writeWatched(out *page) {
	functions := p.watched()
	if functions == nil {
		return
	}
	out.heading("What is logged in bursts, though not traced")
	out.comment("These get no probes. Now and then Pat logs what their loops run, to tell what limits them.")
	out.WriteString("\n")
	for _, index := range functions {
		out.option(true, "", "-D", "bursts="+p.e.Functions[index].Symbol)
	}
}
