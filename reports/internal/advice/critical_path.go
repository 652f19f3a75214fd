package advice

import (
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

var traceFaults = []rule{
	{"taking-turns", takingTurns, ofMPI, leastWait, "critical_path",
		"In a [trace](traces.md), the critical path passes through one function on rank after rank",
		"Its time on the path less its mean, and at most the waiting"},
}

// onPath is what a trace has found of one PE.
type onPath struct {
	seconds map[int32]float64 // on the critical path, by user function
	waiting float64           // exactly, for other ranks
}

// pathReader fills that in. A PE's values all come to one reader.
type pathReader struct{ *run }

func (r pathReader) Take(_, process int, values []experiment.Value) {
	at, _ := slices.BinarySearchFunc(r.pes, r.Processes[process].PE, func(p *pe, number int) int { return p.number - number })
	found := &r.onPath[at]
	for _, v := range values {
		switch s := &r.sites[v.Context]; v.Metric {
		case experiment.LateSenderTime, experiment.LateReceiverTime, experiment.LateMemberTime:
			found.waiting += float64(v.Amount) / 1e9
		case experiment.CriticalTime:
			if found.seconds == nil {
				found.seconds = map[int32]float64{}
			}
			if s.function != none && !s.activity.IsMPI() {
				found.seconds[s.function] += float64(v.Amount) / 1e9
			}
		}
	}
}

func (pathReader) EndBlock() {}

// takingTurns finds what no profile shows: each rank has about the same work in all, but not at the same time.
func takingTurns(r *run) *document.Finding {
	whole, most, waiting := map[int32]float64{}, map[int32]float64{}, 0.0
	for _, p := range r.onPath {
		waiting += p.waiting / float64(len(r.pes))
		for function, seconds := range p.seconds {
			whole[function], most[function] = whole[function]+seconds, max(most[function], seconds)
		}
	}
	isUsers := func(s *site) bool { return !s.activity.IsMPI() }
	var worst ranked
	means := map[int32]float64{}
	for _, f := range r.ranking(r.seconds, isUsers, byFunction) {
		means[f.index] = f.seconds * r.stretch
	}
	for _, function := range slices.Sorted(maps.Keys(whole)) {
		if excess := whole[function] - means[function]; excess > worst.seconds && most[function] < onePEsPart*whole[function] {
			worst = ranked{function, excess}
		}
	}
	if worst.seconds == 0 {
		return nil
	}
	return &document.Finding{Seconds: min(worst.seconds, waiting) / r.stretch, Command: r.report("-O critical_path"),
		Place: r.place(r.hottestSpot(r.seconds, func(s *site) bool { return isUsers(s) && s.function == worst.index })),
		Title: "Ranks take turns at " + r.name(worst.index),
		Text: sprintf("The critical path spends %s in %s, passing from rank to rank, where a PE spends %s. The others wait meanwhile.",
			duration(whole[worst.index]), r.name(worst.index), duration(means[worst.index])),
		Advice: "Balance that work within each step, or let ranks start it without waiting for each other; equal totals are not enough."}
}

// areTurns says whether that finding explains some time in MPI, which another rule need then not.
func (r *run) areTurns(seconds float64) bool {
	f := takingTurns(r)
	return f != nil && f.Seconds > seconds/2
}

// onePEsPart is the share of a function's time on the path beyond which it is a matter of one rank.
const onePEsPart = 0.7
