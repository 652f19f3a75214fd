package advice

import (
	"pat/internal/experiment"
	"pat/reports/internal/limits"
)

// optimised is a loop's time without its loads and stores of local variables, which an optimiser keeps in registers.
// The rest of its instructions are taken to stay, and so are its stalls.
func (r *run) optimised(l *hotLoop) float64 {
	w, c := l.Work, r.Run.Ceilings
	if l.Cycles == 0 || l.Limit == limits.Latency || l.Limit == limits.Stride || l.Limit == limits.Branches {
		return l.Seconds
	}
	own := l.Seconds - l.Called - l.Kernel
	cycles := l.Cycles * ratio(l.Seconds-l.Called, l.Seconds)
	local := max(float64(w.Loads+w.Stores)-ratio(8*float64(w.Bytes), float64(w.ElementBits)), 0)
	chain := max(l.Costs.Chain-c.ForwardLatency*float64(w.Path[experiment.ForwardLink])/float64(w.Trips), 0)
	left := max(1-ratio(local, float64(w.Instructions)), ratio(max(l.Costs.Divide, l.Costs.Bandwidth, chain)+l.Costs.Branches, cycles))
	return l.Seconds - own*max(1-left, 0)
}

func unoptimised(r *run) *lead {
	where := func(s *site) bool { return s.activity == experiment.InUserCode && r.isUnoptimised(s.function) }
	if r.samplesIn(where) < namedSamples {
		return nil
	}
	functions := r.ranking(r.seconds, where, byFunction)
	l := &lead{about: r.secondsIn(where), overrides: true}
	l.Title, l.Seconds = "Built without optimisation", sum(r.withCure(optimise), gainOf)
	l.Place = r.place(spot{functions[0].index, functions[0].index, none})
	l.Text = sprintf("%s of the run is in code that was compiled with no -O, or with -O0: %s.", percent(r.ofQuiet(l.about)),
		enumerate(functions, func(t ranked) string { return r.name(t.index) }))
	if l.Seconds > 0 {
		l.Text += " The saving counts only the loads and stores of local variables in its hot loops, so it may well be more."
	}
	l.Remedies = rebuild("Optimise", []string{"-O3"})
	l.Advice = "Compile with -O3, and keep -g. With CMake, give -DCMAKE_BUILD_TYPE=RelWithDebInfo."
	return l
}
