// A call's measured time holds all that it ran but did not time: untraced callees, libraries, code too short to time.
// The waits and the samples inside it say how to divide that. So the time of a traced run lies on the same stacks as
// they do, and adds up to what was measured wherever a call was timed.

package convert

import (
	"math"
	"slices"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// holder is the open call of a thread, or with None the thread itself.
type holder struct{ thread, node int32 }

// isMeasured is false for the threads after the first, whose time outside calls is just that of their claims.
func (h holder) isMeasured() bool { return h.node != xf.None || h.thread == 0 }

// evidence is what a claim rests on. The better sorts are served first.
type evidence int

const (
	timedWait evidence = iota
	someSamples
	roughWait // one that was noticed only at a later sample
	sortsOfEvidence
)

// claim is a part of a holder's time.
type claim struct {
	holder
	evidence
	context    experiment.ContextID
	ticks      float64
	isCost     bool // it is Pat's own
	isIdle     bool // it is no part of the profile
	isEstimate bool
}

// addEstimates gives out the time that the holders have left.
func (r *recording) addEstimates() {
	hasWrapped := slices.ContainsFunc(r.raw.Nodes, func(n xf.Node) bool { return n.Kind == xf.KindCall })
	if r.nsPerTick == 0 || !r.isTraced && !hasWrapped {
		return
	}
	claims := slices.Concat(r.claimsOfSamples(), r.claimsOfWaits())
	scales := map[holder][sortsOfEvidence]float64{}
	for _, c := range claims {
		sums := scales[c.holder]
		sums[c.evidence] += c.ticks
		scales[c.holder] = sums
	}
	asleep := make([]float64, len(r.process.Threads))
	for thread := range asleep {
		asleep[thread] = r.roughlyAsleep(thread)
	}
	for h, sums := range scales {
		scales[h] = r.divide(h, sums, asleep[h.thread])
	}
	for _, c := range claims {
		ticks := c.ticks * scales[c.holder][c.evidence]
		r.take(c.node, c.thread, ticks)
		if c.isCost {
			r.process.ProbeCost += r.duration(ticks / r.stretch(c.thread))
		} else if r.isTraced && !c.isIdle {
			r.addTime(c.thread, c.context, ticks, c.isEstimate)
		}
	}
}

// divide returns by how much to scale each sort of claim, so that together they take what a holder has left.
func (r *recording) divide(h holder, claimed [sortsOfEvidence]float64, mostAsleep float64) (scales [sortsOfEvidence]float64) {
	left := r.ticksLeft(h.node)
	if !h.isMeasured() {
		left = r.ticksOutsideCalls(h.thread)
	}
	grant := func(sort evidence, ticks float64) {
		if ticks = min(max(ticks, 0), left); claimed[sort] > 0 {
			scales[sort], left = ticks/claimed[sort], left-ticks
		}
	}
	grant(timedWait, claimed[timedWait])
	if r.isWrapped(h.node) || !h.isMeasured() {
		grant(someSamples, claimed[someSamples])
		grant(roughWait, claimed[roughWait])
		return scales
	}
	// What chance cannot explain may be a wait that is known only roughly, and what no such wait claims stays here.
	surplus, asleep := left-claimed[someSamples], 0.0
	if surplus > 3*math.Sqrt(claimed[someSamples]*r.ticksPerSample(h.thread)) {
		asleep = min(surplus, mostAsleep)
	}
	grant(someSamples, left-asleep)
	grant(roughWait, min(asleep, claimed[roughWait]))
	return scales
}

// ticksOutsideCalls bounds the claims in a later thread. One too brief for a sample must get a whole one now and then.
func (r *recording) ticksOutsideCalls(thread int32) float64 {
	t := r.process.Threads[thread]
	return max(float64(max(t.Elapsed, t.CPU+t.Runnable))/r.nsPerTick-r.taken[len(r.raw.Nodes)+int(thread)], 0) +
		float64(r.raw.IntervalNs)/r.nsPerTick
}

// roughlyAsleep returns the ticks for which a thread was blocked at no exact place.
func (r *recording) roughlyAsleep(thread int) float64 {
	t := r.process.Threads[thread]
	ns := float64(t.Elapsed - t.CPU - t.Runnable)
	if r.waits != nil {
		ns = 0
		for _, w := range r.waits[thread] {
			if isRough(w) {
				ns += w.blocked
			}
		}
	}
	return max(ns, 0) / r.nsPerTick
}

func isRough(w wait) bool {
	return w.metric == experiment.UnknownWait || w.metric == experiment.FaultWait
}

func (r *recording) isWrapped(node int32) bool {
	return node != xf.None && !r.isKind(node, xf.KindSite) && !r.isKind(node, xf.KindRegion)
}

// A sample is CPU time and traced time is wall time, so a sample also stands for its share of waiting for a core.
func (r *recording) ticksPerSample(thread int32) float64 {
	return float64(r.raw.IntervalNs) * r.stretch(thread) / r.nsPerTick
}

// stretch is the wall time that a thread took for each unit of CPU time, while it was not blocked.
func (r *recording) stretch(thread int32) float64 {
	// By chance a brief thread has a sample, which stands for far more CPU time than it had.
	t := r.process.Threads[thread]
	return 1 + float64(t.Runnable)/float64(max(amount(r.raw.IntervalNs), int64(t.CPU), 1))
}
