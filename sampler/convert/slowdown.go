package convert

// What the probes added to a process has three parts. A timed call costs what was measured at the start. Counts cost the
// price that the runtime found among the program's own code. A wrapped call's cost is the samples in its wrapper.

import (
	"cmp"
	"fmt"
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

func (r *recording) addSlowdown() {
	if !r.isTraced {
		return
	}
	timing, counting := r.ticksInProbes()
	r.process.Slowdown = r.duration(timing+counting) + r.timeInWrappers()
	for _, burst := range r.raw.Bursts {
		r.process.Slowdown += time.Duration(amount(burst.CostNs))
	}

	// Only what the user asked for can go far beyond the limit.
	const worthAWarning, shortest = 0.1, 50 * time.Millisecond
	cpu := max(r.process.User+r.process.System, shortest*10).Seconds()
	if r.duration(timing).Seconds()/cpu > worthAWarning {
		r.Note(experiment.CostlyProbes, fmt.Sprintf("Timing took over %.0f%% of the CPU time. The times of calls that are no longer "+
			"than their probes, and of their callers, may be far off: take those from a run with the usual "+
			"PAT_RT_OVERHEAD_LIMIT.", 100*worthAWarning), r.pe)
	}
	if r.duration(counting).Seconds()/cpu > max(worthAWarning, 2*r.Run.Settings.Percent("PAT_RT_OVERHEAD_LIMIT")/100) {
		r.Note(experiment.CostlyProbes, fmt.Sprintf("Counting took over %.0f%% of the CPU time, and swells the times of short "+
			"functions and loops. What you name is counted whatever that costs: name less, or give pat-build -Dmay-stop=all.",
			100*worthAWarning), r.pe)
	}
}

func (r *recording) ticksInProbes() (timing, counting float64) {
	type place struct {
		thread int32
		module uint32
	}
	prices := map[place]float64{}
	for _, slots := range r.raw.Slots {
		price := float64(slots.UntimedCost)
		if slots.Counting != nil {
			price = float64(slots.Counting.Price)
			counting += price * float64(slots.Counting.Ballasted)
		}
		prices[place{slots.Thread, slots.Module}] = price
	}
	for key, t := range r.allTallies() {
		s, timed := r.siteAt(key.code), min(r.timed[key].calls, t.calls)
		slots := cmp.Or(r.costs[key.code.Module()], &xf.SlotsRecord{})
		cost := slots.CallCost
		if s.loop != nil {
			cost = slots.LoopCost
		}
		weight := float64(t.calls-timed) * s.entryWeight
		if s.stride != 0 {
			weight += float64(t.trips/s.stride) * s.tripWeight
		}
		timing += float64(timed) * float64(cost.Whole)
		counting += weight * prices[place{key.thread, key.code.Module()}]
	}
	return timing / xf.CostScale, counting / xf.CostScale
}

func (r *recording) timeInWrappers() time.Duration {
	var samples float64
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind == xf.KindFrame && n.Value(0) > 0 && r.keyOf(xf.Code(n.Key)).binary.isOwn && r.pathOf(int32(i)).inWrapper {
			samples += float64(n.Value(0))
		}
	}
	return time.Duration(min(samples*float64(r.raw.IntervalNs), largestAmount))
}
