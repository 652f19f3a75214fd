// A call's measured time holds all that it ran but did not time: untraced callees, libraries, code too short to time.
// The samples inside it say how to divide that. So the time of a traced run lies on the same stacks as its samples,
// and adds up to what was measured wherever a call was timed.

package convert

import (
	"math"
	"slices"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// holder is the open call of a thread, or with None the thread itself.
type holder struct{ thread, node int32 }

// claim is the time that some samples stand for, and whose it is.
type claim struct {
	holder
	context    experiment.ContextID
	samples    float64
	isCost     bool // it is Pat's own
	isEstimate bool // it is not the holder's own
}

// claimAt says whose the samples of a node are, unless their time is measured where it belongs.
func (r *recording) claimAt(node int32, mpiCalls map[string]*xf.Node) (c claim, found bool) {
	n, p := &r.raw.Nodes[node], r.pathOf(node)
	c = claim{holder{n.Thread, p.open}, p.context, float64(n.Value(0)), p.inProbe, !p.inOpen}
	switch {
	case !r.isTraced: // a callback is no part of a wrapped call, though nothing else has a time
		return c, p.wrapped == xf.None && r.isWrapped(p.open)
	case p.inWrapper:
		c.isCost = n.Kind == xf.KindFrame && r.keyOf(xf.Code(n.Key)).binary.tracksHeap
		return c, c.isCost
	case p.wrapped != xf.None, r.isNameless(p.open):
		return c, false
	case p.inProbe: // the cost of timing is known already
		return c, p.inUntimed
	}
	call, inBinding := r.callAround(node, mpiCalls)
	if inBinding {
		c.context = r.belowWrapped(p.context, call)
	}
	return c, call == nil || inBinding
}

// isNameless says whether a node is a site whose file is gone, so that its own samples cannot be told from its callees'.
func (r *recording) isNameless(node int32) bool {
	return r.isKind(node, xf.KindSite) && r.siteAt(xf.Code(r.raw.Nodes[node].Key)).address == 0
}

func (r *recording) isWrapped(node int32) bool {
	return node != xf.None && !r.isKind(node, xf.KindSite) && !r.isKind(node, xf.KindRegion)
}

// addEstimates gives out the time that the holders have left.
func (r *recording) addEstimates() {
	hasWrapped := slices.ContainsFunc(r.raw.Nodes, func(n xf.Node) bool { return n.Kind == xf.KindCall })
	if r.nsPerTick == 0 || !r.isTraced && !hasWrapped {
		return
	}
	var claims []claim
	samples, mpiCalls := map[holder]float64{}, r.untimedMPICalls()
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind.HoldsSamples() && n.Value(0) > 0 {
			if c, found := r.claimAt(int32(i), mpiCalls); found {
				claims, samples[c.holder] = append(claims, c), samples[c.holder]+c.samples
			}
		}
	}
	worth := make(map[holder]float64, len(samples))
	for h, count := range samples {
		worth[h] = r.ticksPerSample(h, count)
	}
	for _, c := range claims {
		ticks := c.samples * worth[c.holder]
		r.take(c.node, c.thread, ticks)
		if c.isCost {
			r.process.ProbeCost += r.duration(ticks / r.stretch(c.thread))
		} else if r.isTraced {
			r.addTime(c.thread, c.context, ticks, c.isEstimate)
		}
	}
}

// ticksPerSample divides a holder's time among its samples. A sample is CPU time and traced time is wall time, so it also
// stands for its share of waiting for a core.
func (r *recording) ticksPerSample(h holder, samples float64) float64 {
	usual := float64(r.raw.IntervalNs) * r.stretch(h.thread) / r.nsPerTick
	if h.node == xf.None && h.thread != 0 {
		return usual
	}
	left := r.ticksLeft(h.node)
	if r.isWrapped(h.node) {
		return min(usual, left/samples)
	}
	// What chance cannot explain may be a sleep of the holder's, and stays with it.
	t := r.process.Threads[h.thread]
	surplus, asleep := left-samples*usual, float64(t.Elapsed-t.CPU-t.Runnable)/r.nsPerTick
	if surplus > 3*math.Sqrt(samples)*usual {
		left -= min(surplus, max(asleep, 0))
	}
	return left / samples
}

// stretch is the wall time that a thread took for each unit of CPU time, while it was not blocked.
func (r *recording) stretch(thread int32) float64 {
	if t := r.process.Threads[thread]; t.CPU > 0 {
		return 1 + float64(t.Runnable)/float64(t.CPU)
	}
	return 1
}
