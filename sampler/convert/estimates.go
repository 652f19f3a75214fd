// What was not timed gets the time of its samples, out of the timed call that was open.

package convert

import (
	"pat/internal/experiment"
	"pat/sampler/xf"
)

// holder is the open call of a thread, or with None the thread itself.
type holder struct{ thread, node int32 }

// estimate is the time of some samples, and whose it is.
type estimate struct {
	holder
	context experiment.ContextID
	isCost  bool // it is Pat's own
	ticks   float64
}

// estimateAt says whose the samples of a node are, unless their time is measured where it belongs.
func (r *recording) estimateAt(node int32, mpiCalls map[string]*xf.Node) (e estimate, isNeeded bool) {
	n, p := &r.raw.Nodes[node], r.pathOf(node)
	e = estimate{holder{n.Thread, p.open}, p.traced.context, p.inProbe, float64(n.Value(0)) * r.ticksPerSample(n.Thread)}
	if p.inWrapper {
		e.isCost = n.Kind == xf.KindFrame && r.keyOf(xf.Code(n.Key)).binary.tracksHeap
		return e, e.isCost
	}
	call, inBinding := r.callAround(node, mpiCalls)
	if inBinding {
		e.context = r.belowWrapped(r.belowLine(p.route.context, p.route.line), call)
	}
	return e, inBinding || call == nil && p.isUntimed
}

func (r *recording) addEstimates() {
	if r.nsPerTick == 0 {
		return
	}
	var estimates []estimate
	claimed, mpiCalls := map[holder]float64{}, r.untimedMPICalls()
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind.HoldsSamples() && n.Value(0) > 0 {
			if e, isNeeded := r.estimateAt(int32(i), mpiCalls); isNeeded {
				estimates, claimed[e.holder] = append(estimates, e), claimed[e.holder]+e.ticks
			}
		}
	}
	// By chance, samples may claim more than was measured around them.
	shares := map[holder]float64{}
	for h, ticks := range claimed {
		if shares[h] = 1; (h.node != xf.None || h.thread == 0) && ticks > r.ticksLeft(h.node) {
			shares[h] = r.ticksLeft(h.node) / ticks
		}
	}
	for _, e := range estimates {
		ticks := e.ticks * shares[e.holder]
		r.take(e.node, e.thread, ticks)
		if e.isCost {
			r.process.ProbeCost += r.duration(ticks / r.stretch(e.thread))
		} else {
			r.addTime(e.thread, e.context, ticks, true)
		}
	}
}

// A sample is CPU time and traced time is wall time, so a sample also stands for its share of waiting for a core.
func (r *recording) ticksPerSample(thread int32) float64 {
	return float64(r.raw.IntervalNs) * r.stretch(thread) / r.nsPerTick
}

// stretch is the wall time that a thread took for each unit of CPU time, while it was not blocked.
func (r *recording) stretch(thread int32) float64 {
	if t := r.process.Threads[thread]; t.CPU > 0 {
		return 1 + float64(t.Runnable)/float64(t.CPU)
	}
	return 1
}
