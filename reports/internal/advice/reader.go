package advice

import "pat/internal/experiment"

// reader adds up some of the blocks.
type reader struct {
	sums
	r       *run
	nodeOf  map[int32]*node // by world rank
	teams   []team          // of the process at hand, by region
	entered []int32
	starts  starts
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
			if leads && rd.r.isImporting(v.Context) {
				p.importCPU += seconds
			} else if s.activity == experiment.InMath && s.region == none {
				rd.r.takeBLAS(p, v.Context, seconds)
			}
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
		case isOfTeams(v.Metric) && process == p.process:
			rd.takeTeam(p, s, v, threads)
		case s.call != none && leads:
			rd.takeCall(p, s, v.Metric, amount, seconds)
		}
	}
	rd.closeTeams(p, process)
}

// EndBlock implements scan.Reader.
func (*reader) EndBlock() {}

func (rd *reader) takeCall(p *pe, s *site, metric experiment.Metric, amount, seconds float64) {
	switch c := &rd.calls[s.call]; {
	case metric == experiment.Time && s.activity == experiment.InMPIWait:
		c.waiting += seconds
		p.timed[s.activity] += seconds
	case metric == experiment.Time || metric == experiment.LaunchWait || metric == experiment.PollSleep:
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
