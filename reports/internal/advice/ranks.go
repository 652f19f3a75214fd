package advice

import (
	"cmp"
	"context"
	"math"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
)

// laggard is a PE or some nodes that the others wait for.
type laggard struct {
	pes     []*pe
	nodes   []*node
	seconds []float64 // their mean in each context
	culprit culprit   // of one PE: by wall time, against the PE with the least work
}

func works(s *site) bool {
	return !s.activity.IsMPI() && s.activity != experiment.InOpenMP && s.activity != experiment.InDevice
}

// load is the time outside MPI and I/O. It takes in the wait for a core, since a stray process makes a node slow.
func (p *pe) load() float64 { return p.useful() - p.io }

func (n *node) load() float64 { return sum(n.pes, (*pe).load) / float64(len(n.pes)) }

// findLaggards reads the slow nodes again, and then the slowest PE of the rest, to see what they spend their time on.
func (r *run) findLaggards(ctx context.Context) (err error) {
	if len(r.pes) < 2 {
		return nil
	}
	if r.slow = r.slowNodes(); len(r.slow.pes) > 0 {
		if r.slow.seconds, err = r.profile(ctx, r.slow.pes); err != nil {
			return err
		}
		if !r.isSlowThroughout(r.slow) {
			r.slow = laggard{}
		}
	}
	r.slowest.pes = []*pe{largest(r.onSoundNodes(), func(p *pe) float64 { return p.work() })}
	if r.slowest.seconds, err = r.profile(ctx, r.slowest.pes); err != nil {
		return err
	}
	slowest, quickest := r.slowest.pes[0], largest(r.onSoundNodes(), func(p *pe) float64 { return 1 / (1 + p.work()) })
	r.slowest.culprit.function = none
	if slowest.allEfforts.asleep > 0 && slowest != quickest { // which samples miss
		r.slowest.culprit, err = r.findCulprit(ctx, &cause{pe: slowest, nearest: quickest, nearestWait: slowest.work() - quickest.work()})
	}
	return err
}

func (r *run) onSoundNodes() []*pe {
	return filter(r.pes, func(p *pe) bool { return !slices.Contains(r.slow.nodes, p.node) })
}

// slowNodes needs a majority to compare with, and several ranks that agree: one slow rank is imbalance.
func (r *run) slowNodes() (slow laggard) {
	nodes := slices.Clone(r.nodes)
	if len(nodes) < 3 {
		return slow
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(b.load(), a.load()) })
	limit := slowNodeFactor * nodes[len(nodes)/2].load()
	for _, n := range nodes {
		if len(n.pes) > 1 && !slices.ContainsFunc(n.pes, func(p *pe) bool { return p.load() <= limit }) {
			slow.nodes, slow.pes = append(slow.nodes, n), append(slow.pes, n.pes...)
		}
	}
	if len(slow.nodes) > max(len(nodes)/10, 1) {
		return laggard{}
	}
	return slow
}

// isSlowThroughout tells slow hardware, which slows every function, from ranks that have more to do in one.
func (r *run) isSlowThroughout(slow laggard) bool {
	all, own := r.secondsIn(works), map[int32]float64{}
	for _, t := range r.ranking(slow.seconds, works, byFunction) {
		own[t.index] = t.seconds
	}
	excess := ratio(r.total(slow.seconds, works), all) - 1
	return excess < (slowNodeFactor-1)/4 || // they lose their time off the CPU
		!slices.ContainsFunc(r.ranking(r.seconds, works, byFunction), func(t ranked) bool {
			return t.seconds >= 0.1*all && own[t.index]/t.seconds-1 < excess/3
		})
}

func slowNode(r *run) *document.Finding {
	if len(r.slow.nodes) == 0 {
		return nil
	}
	others := filter(r.nodes, func(n *node) bool { return !slices.Contains(r.slow.nodes, n) })
	worst := r.slow.nodes[0]
	names := ""
	for _, n := range r.slow.nodes {
		names += "," + n.name
	}
	return &document.Finding{Title: "Slow node: " + enumerate(r.slow.nodes, func(n *node) string { return n.name }),
		Seconds: min(worst.load()-largest(others, (*node).load).load(), r.mean.mpi+r.mean.mpiWait), PEs: numbers(r.slow.pes),
		Text: sprintf("Every rank on %s is slow, in every hot function. They work for %s, and those of other nodes for %s.",
			worst.name, duration(worst.load()), duration(sum(others, (*node).load)/float64(len(others)))),
		Advice:  "Run without it. If the same ranks are slow again, they have more work; if not, tell the cluster's staff.",
		Command: "sbatch " + text.Quote("--exclude="+names[1:]) + " ..."}
}

func rankImbalance(r *run) *document.Finding {
	if f, isSame := r.judgeLateRank(); isSame && r.share(f.Seconds) >= leastWait {
		return nil
	}
	return unevenRanks(r)
}

// unevenRanks names the function in which the slowest PE has the most excess, and not the call in which the others wait.
func unevenRanks(r *run) *document.Finding {
	if len(r.slowest.pes) == 0 {
		return nil
	}
	slowest, pes := r.slowest.pes[0], r.onSoundNodes()
	mean := sum(pes, func(p *pe) float64 { return p.work() }) / float64(len(pes))
	// Where a PE waited for cores, it takes samples to tell that wait from its work.
	noise := min(slowest.lag, 2*math.Sqrt(slowest.work()*r.secondsOf[experiment.Samples]))
	excess := slowest.work() - mean
	if excess <= noise {
		return nil
	}
	f := &document.Finding{Title: "Rank imbalance", Seconds: min(r.stretch*excess, r.mean.mpi+r.mean.mpiWait),
		PEs: []int{slowest.number},
		Text: sprintf("PE %d works for %s and the mean is %s, so the others wait for it.", slowest.number,
			duration(slowest.work()), duration(mean)),
		Advice:  "Divide that work more evenly among the ranks; the MPI calls that wait are not at fault.",
		Command: r.report("-O load_balance_function")}
	more := slices.Clone(r.slowest.seconds)
	for id := range more {
		more[id] -= r.seconds[id]
	}
	if causes := r.ranking(more, works, byFunction); len(causes) > 0 && causes[0].seconds >= excess/4 {
		cause := causes[0].index
		inCause := func(s *site) bool { return works(s) && s.function == cause }
		f.Title, f.Place = "Rank imbalance in "+r.name(cause), r.place(r.hottestSpot(more, inCause))
		f.Text += sprintf(" It spends %s in %s, against a mean of %s.", duration(r.total(r.slowest.seconds, inCause)),
			r.name(cause), duration(r.secondsIn(inCause)))
	} else if onDevice := slowest.device - r.mean.device; onDevice >= excess/2 {
		f.Title, f.Table, f.Command = "Rank imbalance on the devices", "acc_balance", r.report("-O acc_balance")
		f.Text += sprintf(" It waits %s for its device, against a mean of %s.", duration(slowest.device), duration(r.mean.device))
	} else if c := r.slowest.culprit; c.function != none {
		f.Title, f.Place, f.Command = "Rank imbalance in "+r.name(c.function), r.place(c.spot), r.report("-O blocked")
		f.Text += sprintf(" It spends %s in %s, asleep or not, against %s on PE %d.", duration(c.own), r.name(c.function),
			duration(c.theirs), c.nearest.number)
	} else {
		f.Text += " No one function holds a quarter of the excess."
	}
	return f
}

// profile reads some PEs again, for the mean of their seconds in each context.
func (r *run) profile(ctx context.Context, pes []*pe) ([]float64, error) {
	seconds, wanted, read := make([]float64, len(r.Contexts)), map[*pe]bool{}, map[int]bool{none: true}
	for _, p := range pes {
		wanted[p] = true
	}
	visit := func(process int, values []experiment.Value) error {
		p, threads := r.peOf(process), r.Processes[process].Threads
		if !wanted[p] {
			return nil
		}
		for _, v := range values {
			if v.Metric == experiment.Samples && int(v.Thread) < len(threads) {
				seconds[v.Context] += float64(v.Amount) * p.worth(&r.sites[v.Context], &threads[v.Thread]) / float64(len(pes))
			}
		}
		return nil
	}
	for _, p := range pes {
		if !read[p.block] {
			if err := cmp.Or(ctx.Err(), r.Blocks[p.block].Values(visit)); err != nil {
				return nil, err
			}
		}
		read[p.block] = true
	}
	return seconds, nil
}
