package advice

import (
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
)

// costliest adds up a loss over the regions that ran with a team, and returns the one that loses most.
func (r *run) costliest(loss func(region) float64) (total float64, worst region, place *document.Place) {
	for i, g := range r.regions {
		if g.threads() <= 1 || loss(g) <= 0 {
			continue
		}
		if total += loss(g); worst.teams == 0 || loss(g) > loss(worst) {
			if worst, place = g, nil; i < len(r.Parallels) {
				place = r.placeOf(r.Parallels[i].Function, r.Parallels[i].Line)
			}
		}
	}
	return total, worst, place
}

// overhead is the mean wait of a region's threads, beyond imbalance.
func (g region) overhead() float64 { return g.wait/g.threads() - g.imbalance }

func (r *run) isSmall(g region) bool {
	return g.teams >= manyRegions && g.work/g.entries < r.stretch*smallRegion
}

func threadImbalance(r *run) *document.Finding {
	total, worst, place := r.costliest(func(g region) float64 { return g.sureImbalance })
	if total == 0 {
		return nil
	}
	mean := worst.work / worst.threads()
	return &document.Finding{Title: "OpenMP imbalance", Seconds: total, Place: place,
		Text: sprintf("In this region the busiest of %s threads works for %s, and the mean is %s.", count(worst.threads()),
			duration(mean+worst.imbalance), duration(mean)),
		Advice:  "Give its loop schedule(dynamic) or schedule(guided), and collapse(2) if it has few trips.",
		Command: r.report("-O omp_threads")}
}

func serialFraction(r *run) *document.Finding {
	if all := r.allRegions(); all.entries <= all.teams {
		return nil
	}
	isSerial := func(s *site) bool { return s.region == none && works(s) && s.activity != experiment.InIO }
	seconds := min(r.blame(isSerial), r.mean.useful()-r.allRegions().seconds)
	causes := r.ranking(r.seconds, isSerial, byFunction)
	if len(causes) == 0 {
		return nil
	}
	return &document.Finding{Title: "Serial work in " + r.name(causes[0].index), Seconds: seconds * (1 - 1/r.threads()),
		Place: r.place(r.hottestSpot(r.seconds, isSerial)),
		Text: sprintf("For %s of the run one thread of %s computes alone, and %s has %s of that. "+
			"More threads cannot shorten it.", r.ofRun(seconds), count(r.threads()), r.name(causes[0].index),
			percent(ratio(causes[0].seconds, r.secondsIn(isSerial)))),
		Advice:  "Put that work in a parallel region, or run more ranks with fewer threads.",
		Command: r.report("-d sa%@1,sa -b ph,fu")}
}

func smallRegions(r *run) *document.Finding {
	total, worst, place := r.costliest(func(g region) float64 {
		if !r.isSmall(g) {
			return 0
		}
		return min(g.overhead(), r.stretch*g.teams*teamCost)
	})
	if total == 0 {
		return nil
	}
	return &document.Finding{Title: "OpenMP regions are too small", Seconds: total, Place: place,
		Text: sprintf("This region starts %s times%s. Each thread then works for %s and waits for %s.", count(worst.teams),
			r.each(), duration(worst.work/worst.entries), duration(worst.wait/worst.entries)),
		Advice: "Make an outer loop parallel instead, merge neighbouring regions, or keep short loops serial with an if clause."}
}

// startsTeam tells whether a sample in the runtime belongs to a nested region, which has waits of its own.
func (r *run) startsTeam(s *site) bool {
	return s.routine != none && (strings.HasPrefix(r.Functions[s.routine].Name, "GOMP_parallel") ||
		r.Functions[s.routine].Name == "__kmpc_fork_call")
}

func teamWaits(r *run) *document.Finding {
	f := barrierWaits(r)
	total, worst, place := r.costliest(func(g region) float64 { return g.contention / g.threads() })
	if total == 0 || f != nil && total < f.Seconds/2 {
		return f
	}
	return &document.Finding{Title: "OpenMP threads contend in the runtime", Place: place, Seconds: total,
		Text: sprintf("In this region they spend at least %s of their time inside the OpenMP runtime, and not at barriers.",
			percent(worst.contention/(worst.wait+worst.work))),
		Advice:  "Replace critical sections and locks with reduction or atomic, and give tasks and dynamic chunks more work each.",
		Command: r.report("-O callers+src")}
}

func barrierWaits(r *run) *document.Finding {
	total, worst, place := r.costliest(func(g region) float64 {
		if r.isSmall(g) {
			return 0
		}
		return g.overhead()
	})
	if total == 0 {
		return nil
	}
	return &document.Finding{Title: "OpenMP threads wait for one another", Place: place,
		Seconds: total - r.overPEs(func(p *pe) float64 { return p.mostQueued }),
		Text: sprintf("In this region they wait for %s of their time, though each has about as much work in all.",
			percent(worst.wait/(worst.wait+worst.work))),
		Advice: "Drop barriers with nowait where that is safe, shorten single and master blocks, and try schedule(dynamic)."}
}

// crowd is the worst case of busy threads that are confined to too few cores.
type crowd struct {
	machine.Crowd
	pe      *pe
	seconds float64 // of waiting that it explains
}

func (r *run) findCrowd() {
	if r.share(r.most(func(p *pe) float64 { return p.mostQueued })) < leastShare {
		return
	}
	for i, p := range r.pes {
		c := r.machine.DensestCrowd(r.machine.PEs[i])
		seconds := min(p.mostQueued, p.elapsed*ratio(float64(c.Threads-c.Cores), float64(c.Threads)))
		if seconds > r.crowd.seconds {
			r.crowd = crowd{c, p, seconds}
		}
	}
	// Other savings are what is left once the threads have their cores.
	if r.crowd.seconds > 0 {
		r.stretch = max(r.stretch*float64(r.crowd.Cores)/float64(r.crowd.Threads), 1)
	}
}

func sharedCores(r *run) *document.Finding {
	c := r.crowd
	if c.seconds == 0 {
		return nil
	}
	f := &document.Finding{Title: "Threads or ranks share a core", Seconds: c.seconds, PEs: []int{c.pe.number},
		Text: sprintf("On %s, %d busy threads may use only %s (%s). One of PE %d waits for a core %s of the time.",
			c.pe.node.name, c.Threads, text.Counted(c.Cores, "core"),
			c.List, c.pe.number, percent(ratio(c.pe.mostQueued, c.pe.elapsed))),
		Advice:  "Start no more ranks on a node than it has cores, and check how the launcher binds them.",
		Command: r.report("-O affinity")}
	if c.pe.team > 1 {
		f.Advice = sprintf("Give each rank a core for each thread, with srun -c %[1]d or Open MPI's --map-by slot:PE=%[1]d. "+
			"If the node has no more, lower OMP_NUM_THREADS.", int(c.pe.team))
	}
	return f
}
