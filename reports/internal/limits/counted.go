package limits

// Counters are read only where a call or loop is timed, and take in all that is untimed below it. Once a site is
// throttled, they miss some of its entries too. So a loop is given the rates, for each cycle, of the nearest counts at
// or above it, and only where it takes nearly all of their time.

import (
	"fmt"
	"slices"

	"pat/internal/experiment"
)

// counts are of the events that bear on a verdict.
type counts [len(eventNames)]float64

const cycles, instructions, mispredicts, misses = 0, 1, 2, 3

var eventNames = [...]string{cycles: "PAPI_TOT_CYC", instructions: "PAPI_TOT_INS", mispredicts: "PAPI_BR_MSP", misses: "PAPI_L3_TCM"}

func (c *counts) add(other counts) {
	for event := range c {
		c[event] += other[event]
	}
}

func (r *reader) takeCount(v experiment.Value) {
	if event := slices.Index(eventNames[:], r.Run.Counters[v.Metric-experiment.FirstCounter]); event >= 0 {
		r.contexts[v.Context].counts[event] += float64(v.Amount)
	}
}

// takeRealClock has the survey go by the cycles that the run was counted to have. Wide vectors and busy neighbours slow a core.
func (s *Survey) takeRealClock() {
	var counted, seconds float64
	for _, r := range s.readers {
		for id := range r.contexts {
			counted += r.contexts[id].counts[cycles]
		}
	}
	for _, p := range s.Processes {
		seconds += p.User.Seconds()
	}
	// A rate that is far off means that some threads had no counters.
	const leastSeconds, slowest, fastest = 0.5, 0.6, 1.4
	if c, GHz := s.Run.Ceilings, ratio(counted, seconds)/1e9; c.IsUsable() && seconds >= leastSeconds && GHz > slowest*c.GHz && GHz < fastest*c.GHz {
		e, real := *s.Experiment, *c
		real.GHz, e.Run.Ceilings = GHz, &real
		s.Experiment = &e
	}
}

// scope is a context with counts, and what lies below it with none.
type scope struct {
	counts counts
	cpu    float64
	ofLoop map[int32]float64 // the part of that in each loop's own instructions
}

// scopes lists them once the reading is over.
func (s *Survey) scopes() (all []*scope) {
	if len(s.Run.Counters) == 0 {
		return nil
	}
	of := make([]*scope, len(s.Contexts))
	for id, c := range s.Contexts {
		var a amounts
		for _, r := range s.readers {
			a.add(&r.contexts[id])
		}
		if a.counts[cycles] > 0 || c.Parent == experiment.None {
			of[id] = &scope{counts: a.counts, ofLoop: map[int32]float64{}}
			all = append(all, of[id])
		} else {
			of[id] = of[c.Parent]
		}
		of[id].cpu += a.cpu
		if p := s.places[id]; p.loop != experiment.None && p.callee == experiment.None {
			of[id].ofLoop[s.Contexts[p.loop].Ref] += a.cpu
		}
	}
	return all
}

// countsOf adds up the scopes that the loop's family has to itself.
func (l *loop) countsOf(scopes []*scope, GHz float64) (sum counts) {
	const nearlyAll, mostCycles = 0.85, 1.25 // with more cycles than its time has, it holds those of a throttled callee
	for _, scope := range scopes {
		var cpu float64
		for _, member := range l.family {
			cpu += scope.ofLoop[int32(member.Index)]
		}
		if cpu > 0 && cpu >= nearlyAll*scope.cpu && scope.counts[cycles] <= mostCycles*scope.cpu*GHz*1e9 {
			sum.add(scope.counts)
		}
	}
	return sum
}

// confirm holds a verdict to the counters, and withdraws one that they refute. Too few misses are evidence and too many are
// not, since on some CPUs they are of a nearer cache; nor do they tell of bandwidth, since prefetched lines may not count.
func (s *Survey) confirm(l *loop, scopes []*scope) {
	c := s.Run.Ceilings
	if !c.IsUsable() || l.cycles == 0 || l.Limit == Calls {
		return
	}
	counted := l.countsOf(scopes, c.GHz)
	has := func(event int) bool { return slices.Contains(s.Run.Counters, eventNames[event]) }
	if counted[cycles] == 0 {
		return
	}
	var logged, measured float64
	for _, member := range l.family {
		logged, measured = logged+member.Trips*member.each(member.Work.Instructions), measured+member.Trips*member.cycles
	}
	issued, modelled := counted[instructions]/counted[cycles], ratio(logged, measured)
	inBranches := min(counted[mispredicts]/counted[cycles]*c.Mispredict, 1)
	inMisses := min(counted[misses]/counted[cycles]*c.Memory().Latency*c.GHz, 1)
	isLatency := l.Limit == Latency && l.Level == c.Memory().Name
	refute := func(format string, arguments ...any) {
		l.Why = fmt.Sprintf("its logs point to %s, but the counters show "+format, append([]any{l.Limit}, arguments...)...)
		l.Limit, l.Ceiling, l.Wide, l.Line = Unknown, l.Seconds, l.Seconds, experiment.None
	}
	const slight, farApart = 0.1, 1.5
	switch {
	case l.Limit != Branches && inBranches >= leftOver:
		l.Why += fmt.Sprintf("; but the counters put %.0f%% of the time down to mispredicted branches", 100*inBranches)
	case l.Limit == Unknown:
	case has(instructions) && max(issued, modelled) > farApart*min(issued, modelled):
		refute("%.2f instructions a cycle, not %.2f", issued, modelled)
	case l.Limit == Branches && has(mispredicts) && inBranches < slight:
		refute("mispredictions for only %.0f%% of the time", 100*inBranches)
	case isLatency && has(misses) && inMisses < slight:
		refute("cache misses for only %.0f%% of the time", 100*inMisses)
	case l.Limit == Branches && has(mispredicts):
		l.Why += fmt.Sprintf("; the counters give them %.0f%%", 100*inBranches)
	case isLatency && has(misses):
		l.Why += "; the counters show the misses"
	case has(instructions):
		l.Why += fmt.Sprintf("; the counters agree, at %.2f instructions a cycle", issued)
	}
}
