package advice

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"pat/internal/experiment"
	"pat/reports/internal/summary"
)

// run is what the rules read. Times are seconds, and they and counts are means over the PEs unless a comment says otherwise.
type run struct {
	*experiment.Experiment
	path      string // for commands
	sites     []site // of each context
	pes       []*pe
	ofProcess []*pe
	sums
	mean    usage
	stretch float64 // wall seconds for each second of CPU time, which is over 1 on a busy machine
	crowd   crowd
	slow    laggard // nodes
	slowest laggard // the PE with the most work, of those on no slow node
}

// sums are what the readers of the blocks add up.
type sums struct {
	seconds  []float64 // for each context, the time that its samples would take of the run on a quiet machine
	samples  []float64 // for each context, in all PEs
	calls    []call
	regions  []region // for each of Parallels, and then one for those that have no name
	sent     float64  // bytes with a known destination
	sentAway float64  // those that went to another node
}

// region is the totals of an OpenMP region.
type region struct{ seconds, imbalance, sureImbalance, teams, entries, work, wait float64 }

func (g region) threads() float64 { return max(ratio(g.entries, g.teams), 1) }

// maxReaders bounds the memory on a node with many cores, since each reader has its own sums.
const maxReaders = 8

func survey(ctx context.Context, of summary.Run, progress func(string, int, int)) (*run, error) {
	r := &run{Experiment: of.Experiment, path: of.Path}
	r.locate()
	r.listPEs()
	if err := r.readAll(ctx, progress); err != nil {
		return nil, err
	}
	r.account()
	r.findCrowd()
	return r, r.findLaggards(ctx)
}

func (r *run) newSums() sums {
	return sums{seconds: make([]float64, len(r.Contexts)), samples: make([]float64, len(r.Contexts)),
		calls: slices.Clone(r.calls), regions: make([]region, len(r.Parallels)+1)}
}

func (r *run) readAll(ctx context.Context, progress func(string, int, int)) error {
	readers := make([]*reader, max(min(runtime.GOMAXPROCS(0), maxReaders, len(r.Blocks)), 1))
	nodeOf := map[int32]*node{}
	for _, p := range r.pes {
		nodeOf[int32(p.number)] = p.node
	}
	var done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for i := range readers {
		rd := &reader{r: r, sums: r.newSums(), nodeOf: nodeOf, teams: make([]team, len(r.Parallels)+1)}
		readers[i] = rd
		group.Go(func() error {
			// A fixed division of the blocks makes rounding the same from run to run.
			for rd.block = i; rd.block < len(r.Blocks); rd.block += len(readers) {
				if err := cmp.Or(ctx.Err(), r.Blocks[rd.block].Values(rd.visit)); err != nil {
					return err
				}
				if progress != nil {
					progress("Looking for faults", int(done.Add(1)), len(r.Blocks))
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.sums = r.newSums()
	for _, rd := range readers {
		r.sums.add(rd.sums, 1/float64(max(len(r.pes), 1)))
	}
	return nil
}

func (s *sums) add(other sums, weight float64) {
	for i := range s.seconds {
		s.seconds[i] += weight * other.seconds[i]
		s.samples[i] += other.samples[i]
	}
	for i := range s.calls {
		s.calls[i].add(other.calls[i].callSums, weight)
	}
	for i := range s.regions {
		s.regions[i].add(other.regions[i], weight)
	}
	s.sent += weight * other.sent
	s.sentAway += weight * other.sentAway
}

func (c *callSums) add(other callSums, weight float64) {
	c.seconds += weight * other.seconds
	c.waiting += weight * other.waiting
	c.calls += weight * other.calls
	c.messages += weight * other.messages
	c.smallMessages += weight * other.smallMessages
	c.bytes += weight * other.bytes
}

func (g *region) add(other region, weight float64) {
	g.seconds += weight * other.seconds
	g.imbalance += weight * other.imbalance
	g.sureImbalance += weight * other.sureImbalance
	g.teams += weight * other.teams
	g.entries += weight * other.entries
	g.work += weight * other.work
	g.wait += weight * other.wait
}

// reader adds up some of the blocks. Each PE lies in one block, so readers never share one.
type reader struct {
	sums
	r       *run
	block   int
	nodeOf  map[int32]*node // by world rank
	teams   []team          // of the process at hand, by region
	entered []int32
}

// team is one process's part in a region.
type team struct {
	region
	samples []float64 // of each thread, outside the OpenMP runtime
}

const nanosecond = 1e-9

func (rd *reader) visit(process int, values []experiment.Value) error {
	p, threads := rd.r.ofProcess[process], rd.r.Processes[process].Threads
	p.block = rd.block
	for _, v := range values {
		s, amount := &rd.r.sites[v.Context], float64(v.Amount)
		leads := process == p.process && v.Thread == p.thread
		switch {
		case int(v.Thread) >= len(threads):
		case v.Metric == experiment.Samples:
			rd.samples[v.Context] += amount
			rd.seconds[v.Context] += amount * p.worth(s, &threads[v.Thread])
			if leads {
				p.sampled[s.activity] += amount * rd.r.Run.Interval.Seconds()
			}
			if s.region != none && s.activity != inOpenMP {
				rd.team(s.region, len(threads)).samples[v.Thread] += amount
			}
		case v.Metric >= experiment.Teams && v.Metric <= experiment.TeamWait && process == p.process:
			rd.team(s.region, len(threads)).take(v.Metric, amount, leads, p)
		case s.call != none && leads:
			rd.takeCall(p, s, v.Metric, amount)
		}
	}
	rd.closeTeams(p)
	return nil
}

func (rd *reader) takeCall(p *pe, s *site, metric experiment.Metric, amount float64) {
	switch c := &rd.calls[s.call]; {
	case metric == experiment.Time && s.activity == inMPIWait:
		c.waiting += amount * nanosecond
		p.timed[s.activity] += amount * nanosecond
	case metric == experiment.Time:
		c.seconds += amount * nanosecond
		p.timed[s.activity] += amount * nanosecond
	case metric == experiment.Calls && s.activity != inMPIWait:
		c.calls += amount
	case metric == experiment.Messages:
		if c.messages += amount; s.small {
			c.smallMessages += amount
		}
	case metric == experiment.BytesRead || metric == experiment.BytesWritten:
		c.bytes += amount
	case metric == experiment.BytesSent:
		if c.bytes += amount; s.peer != none && rd.nodeOf[s.peer] != nil {
			if rd.sent += amount; rd.nodeOf[s.peer] != p.node {
				rd.sentAway += amount
			}
		}
	}
}

func (rd *reader) team(region int32, threads int) *team {
	if region == none {
		region = int32(len(rd.teams) - 1)
	}
	t := &rd.teams[region]
	if len(t.samples) == 0 {
		t.samples, rd.entered = slices.Grow(t.samples, threads)[:threads], append(rd.entered, region)
		clear(t.samples)
	}
	return t
}

func (t *team) take(metric experiment.Metric, amount float64, leads bool, p *pe) {
	switch seconds := amount * nanosecond; {
	case metric == experiment.Teams:
		t.teams += amount
	case metric == experiment.TeamEntries:
		t.entries += amount
	case metric == experiment.TeamWork:
		t.work += seconds
	case metric == experiment.TeamWait:
		if t.wait += seconds; leads {
			p.leadWait += seconds
		}
	case metric == experiment.TeamTime && leads:
		t.seconds += seconds
	case metric == experiment.TeamImbalance && leads:
		t.imbalance += seconds
	}
}

// closeTeams ends a process. A thread that waits for a core in mid-body seems to have more work,
// so imbalance that such waits could explain counts only as far as the samples show it too.
func (rd *reader) closeTeams(p *pe) {
	for _, index := range rd.entered {
		t := &rd.teams[index]
		most := slices.Max(t.samples)
		sampled := t.seconds * ratio(most-math.Sqrt(most)-sum(t.samples, func(n float64) float64 { return n })/t.threads(), most)
		t.sureImbalance = max(t.imbalance-p.mostQueued, min(t.imbalance, sampled), 0)
		p.teamWait += t.wait / t.threads()
		rd.regions[index].add(t.region, 1)
		t.region, t.samples = region{}, t.samples[:0]
	}
	rd.entered = rd.entered[:0]
}

// profile reads some PEs again, for the mean of their seconds in each context.
func (r *run) profile(ctx context.Context, pes []*pe) ([]float64, error) {
	seconds, wanted, read := make([]float64, len(r.Contexts)), map[*pe]bool{}, map[int]bool{none: true}
	for _, p := range pes {
		wanted[p] = true
	}
	visit := func(process int, values []experiment.Value) error {
		p, threads := r.ofProcess[process], r.Processes[process].Threads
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
