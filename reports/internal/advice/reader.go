package advice

import (
	"math"
	"slices"

	"pat/internal/experiment"
)

// reader adds up some of the blocks.
type reader struct {
	sums
	r       *run
	nodeOf  map[int32]*node // by world rank
	teams   []team          // of the process at hand, by region
	entered []int32
}

// team is one process's part in a region.
type team struct {
	region
	samples        []float64 // of each thread, outside the OpenMP runtime
	runtimeSamples float64   // of all threads, inside it
}

// Take implements scan.Reader.
func (rd *reader) Take(block, process int, values []experiment.Value) {
	p, threads := rd.r.peOf(process), rd.r.Processes[process].Threads
	p.block = block
	sites, secondsOf := rd.r.sites, &rd.r.secondsOf
	for _, v := range values {
		s, amount := &sites[v.Context], float64(v.Amount)
		seconds := amount * secondsOf[min(v.Metric, experiment.MaxMetrics)]
		leads := process == p.process && v.Thread == p.thread
		switch {
		case int(v.Thread) >= len(threads):
		case v.Metric == experiment.Samples:
			rd.samples[v.Context] += amount
			rd.seconds[v.Context] += amount * p.worth(s, &threads[v.Thread])
			if leads && !formats(s) {
				p.sampled[s.activity] += seconds
			}
			if s.region != none && s.activity != experiment.InOpenMP {
				rd.team(s.region, len(threads)).samples[v.Thread] += amount
			} else if s.region != none && !rd.r.startsTeam(s) {
				rd.team(s.region, len(threads)).runtimeSamples += amount
			}
		case v.Metric == experiment.SystemCallSamples:
			rd.inKernel[v.Context] += amount * p.worth(s, &threads[v.Thread])
		case v.Metric >= experiment.Teams && v.Metric <= experiment.TeamWait && process == p.process:
			rd.team(s.region, len(threads)).take(v.Metric, amount, seconds, leads, p)
		case s.call != none && leads:
			rd.takeCall(p, s, v.Metric, amount, seconds)
		}
	}
	rd.closeTeams(p)
}

// EndBlock implements scan.Reader.
func (*reader) EndBlock() {}

func (rd *reader) takeCall(p *pe, s *site, metric experiment.Metric, amount, seconds float64) {
	switch c := &rd.calls[s.call]; {
	case metric == experiment.Time && s.activity == experiment.InMPIWait:
		c.waiting += seconds
		p.timed[s.activity] += seconds
	case metric == experiment.Time || metric == experiment.LaunchWait:
		c.seconds += seconds
		p.timed[s.activity] += seconds
	case metric == experiment.Calls && s.activity != experiment.InMPIWait:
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

func (t *team) take(metric experiment.Metric, amount, seconds float64, leads bool, p *pe) {
	switch {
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
		t.findContention(rd.r.secondsOf[experiment.Samples])
		p.teamWait += t.wait / t.threads()
		rd.regions[index].add(t.region, 1)
		*t = team{samples: t.samples[:0]}
	}
	rd.entered = rd.entered[:0]
}

// findContention corrects a team's work. The wait for a critical section or a lock is timed as work, and shows only as
// samples in the runtime, beyond those that the timed waits and chance can explain.
func (t *team) findContention(interval float64) {
	sure := interval * (t.runtimeSamples - 2*math.Sqrt(t.runtimeSamples))
	t.contention = min(max(sure-t.wait, 0), t.work)
	t.work, t.wait = t.work-t.contention, t.wait+t.contention
}
