package advice

import (
	"regexp"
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
		return min(g.overhead, r.stretch*g.teams*teamCost)
	})
	if total == 0 {
		return nil
	}
	f := &document.Finding{Title: "OpenMP regions are too small", Seconds: total, Place: place,
		Text: sprintf("This region starts %s times%s. Each thread then works for %s and waits for %s.", count(worst.teams),
			r.each(), duration(worst.work/worst.entries), duration(worst.wait/worst.entries)),
		Advice: "Make an outer loop parallel instead, merge neighbouring regions, or keep short loops serial with an if clause."}
	if r.teamsSleep() {
		f.Advice += " Its threads sleep as they wait, so let them spin."
		f.Remedies = append(f.Remedies, spinningWaits())
	}
	if all := r.allRegions(); all.seconds-all.work > total/2 {
		alone := teamOf(1)
		alone.Seconds = all.seconds - all.work
		f.Advice += sprintf(" As it is, one thread would be faster: %s.", alone.Export())
		f.Remedies = append(f.Remedies, alone)
	}
	return f
}

// teamsSleep tells whether threads spend most of their waits in regions asleep, though each has a core to spin on.
func (r *run) teamsSleep() bool {
	busy := r.overPEs(func(p *pe) float64 { return p.allCPU + p.team*p.mostQueued })
	all := r.allRegions()
	return r.crowd.seconds == 0 && busy < r.mean.elapsed-all.seconds+all.work+all.wait/2
}

// startsTeam tells whether a sample in the runtime is of the start or the end of a region, which is timed as waiting.
func (r *run) startsTeam(s *site) bool {
	return s.routine != none && (strings.HasPrefix(r.Functions[s.routine].Name, "GOMP_parallel") ||
		strings.HasPrefix(r.Functions[s.routine].Name, "__kmpc_fork_"))
}

func teamWaits(r *run) *document.Finding {
	f := barrierWaits(r)
	total, worst, place := r.costliest(func(g region) float64 { return g.contending })
	if total == 0 || f != nil && total < f.Seconds/2 {
		return f
	}
	return &document.Finding{Title: "OpenMP threads contend in the runtime", Place: place, Seconds: total,
		Text: sprintf("In this region they spend at least %s of their time inside the OpenMP runtime, and not at barriers.",
			percent(worst.contention/(worst.wait+worst.work))),
		Advice:  "Give tasks and dynamic chunks more work each, and take locks and enter critical sections less often.",
		Command: r.report("-O callers+src")}
}

// teamLocks counts the regions of one thread too, since those of other threads may hold the lock.
func teamLocks(r *run) *document.Finding {
	all := r.allRegions()
	places := r.waitingPlaces(func(k waitKey) bool { return k.metric == experiment.LockHeld && r.isInRegion(k.context) })
	if all.queuing == 0 {
		return nil
	}
	f := &document.Finding{Title: "OpenMP threads queue for a lock", Seconds: all.queuing / r.stretch,
		Text: sprintf("In parallel regions, threads wait for critical sections, locks and turns for %s of their time.",
			percent(all.queue/(all.work+all.wait))),
		Advice: "Do less while it is held. Use a reduction or atomic instead, name critical sections that guard different " +
			"data, or give each thread data of its own.",
		Command: r.report("-O locks")}
	if len(places) == 0 {
		_, _, f.Place = r.costliest(func(g region) float64 { return g.queuing })
		return f
	}
	worst := places[0]
	atPlace := sum(filter(places, func(w waitingPlace) bool { return w.waiter == worst.waiter }), waitingTime)
	f.Place = r.placeOfWait(worst.waiter)
	f.Text += sprintf(" %s of that is in %s.", percent(atPlace/sum(places, waitingTime)), r.describeWait(worst.waiter))
	if worst.waiter.Routine != none && takesTurns.MatchString(r.name(worst.waiter.Routine)) {
		f.Title = "OpenMP threads wait for their turn"
		f.Advice = "Move work out of the ordered part, or keep each trip's result and use them in order after the loop. " +
			"Chunks of one trip let the rest of the trips overlap."
	} else if holder := r.placeOfWait(worst.holder); holder != nil {
		f.Text += sprintf(" For %s of those waits it was held by %s.", percent(worst.amount/atPlace), holder)
	}
	return f
}

var takesTurns = regexp.MustCompile(`ordered|doacross|dispatch_fini`)

// isInRegion tells whether a wait is that of a team, which has a part in the verdict and a rule of its own.
func (r *run) isInRegion(wait experiment.ContextID) bool {
	return r.sites[r.Waiter(wait)].region != none
}

func barrierWaits(r *run) *document.Finding {
	total, worst, place := r.costliest(func(g region) float64 {
		if r.isSmall(g) {
			return 0
		}
		return g.overhead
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
	if c.seconds == 0 || r.hasBLASCrowd() {
		return nil
	}
	// Ranks that only poll for a late one crowd the cores too, and that much has its own finding.
	if late := lateRank(r); late != nil {
		c.seconds *= 1 - min(r.share(late.Seconds+r.mean.mpiStart), 1)
	}
	f := &document.Finding{Title: "Threads or ranks share a core", Seconds: c.seconds, PEs: []int{c.pe.number},
		Text: sprintf("On %s, %d busy threads may use only %s (%s). One of PE %d waits for a core %s of the time.",
			c.pe.node.name, c.Threads, text.Counted(c.Cores, "core"),
			c.List, c.pe.number, percent(ratio(c.pe.mostQueued, c.pe.elapsed))),
		Advice:  "Start no more ranks on a node than it has cores, and check how the launcher binds them.",
		Command: r.report("-O affinity")}
	team := int(c.pe.team)
	if f.Remedies = r.binding(max(team, 1)); team > 1 {
		f.Advice = "Give each rank a core for each thread."
	}
	if len(f.Remedies) > 0 {
		f.Advice += sprintf(" The launcher's options for that are %s.", f.Remedies[0].Words())
	}
	if team > 1 {
		fewer := teamOf(max(team*c.Cores/c.Threads, 1))
		f.Advice += sprintf(" If the node has no more, start fewer threads: %s.", fewer.Export())
		f.Remedies = append(f.Remedies, fewer)
	}
	return f
}
