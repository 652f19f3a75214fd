// Which samples and waits claim a part of the measured time around them. The rest have their time measured where it belongs.

package convert

import (
	"cmp"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

func (r *recording) claimsOfSamples() (claims []claim) {
	mpiCalls := r.untimedMPICalls()
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind.HoldsSamples() && n.Value(0) > 0 {
			if c, found := r.claimOfSamples(int32(i), mpiCalls); found {
				claims = append(claims, c)
			}
		}
	}
	return claims
}

func (r *recording) claimOfSamples(node int32, mpiCalls map[string]*xf.Node) (c claim, found bool) {
	n, p := &r.raw.Nodes[node], r.pathOf(node)
	c = claim{holder: holder{n.Thread, p.open}, evidence: someSamples, context: p.context,
		ticks: float64(n.Value(0)) * r.ticksPerSample(n.Thread), isCost: p.inProbe, isEstimate: !p.inOpen}
	switch {
	case !r.isTraced: // a callback is no part of a wrapped call, though nothing else has a time
		return c, p.wrapped == xf.None && r.isWrapped(p.open)
	case p.inWrapper:
		c.isCost = n.Kind == xf.KindFrame && r.keyOf(xf.Code(n.Key)).binary.tracksHeap
		return c, c.isCost
	case p.wrapped != xf.None, p.isWaiting && c.isMeasured(), r.isNameless(p.open):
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

func (r *recording) claimsOfWaits() (claims []claim) {
	for thread := 0; r.isTraced && thread < len(r.waits); thread++ {
		directsOthers := thread == 0 && r.firstThreadDirects()
		for _, w := range r.waits[thread] {
			if directsOthers && w.metric == experiment.ConditionWait {
				w.metric = experiment.IdleTime
			}
			if w.node == xf.None || w.metric == experiment.CoreWait {
				continue
			}
			if c, found := r.claimOfWait(int32(thread), w); found && !(c.isMeasured() && r.isTeamWait(w)) {
				claims = append(claims, c)
			}
		}
	}
	return claims
}

// firstThreadDirects says whether the other threads were at work for much of the time that it waited for conditions.
func (r *recording) firstThreadDirects() bool {
	var waited, worked float64
	for _, w := range r.waits[0] {
		if w.metric == experiment.ConditionWait {
			waited += w.blocked
		}
	}
	for _, t := range r.process.Threads[1:] {
		worked += float64(t.CPU + t.Runnable)
	}
	return worked >= waited/2
}

// claimOfWait gives a wait to the program's function that made it. The routine that slept has no row in a sampled run either.
func (r *recording) claimOfWait(thread int32, w wait) (c claim, found bool) {
	place := r.raw.NodeAt(r.raw.Nodes[w.node].Key)
	p := r.pathOf(place)
	c = claim{holder: holder{thread, p.open}, context: cmp.Or(p.user, w.context), ticks: w.blocked / r.nsPerTick}
	if isRough(w) {
		c.evidence, c.isEstimate = roughWait, true
	} else if c.isMeasured() {
		c.ticks += w.queued / r.nsPerTick
	}
	if call := p.wrapped; r.isKind(place, xf.KindCall) || call != xf.None {
		if call == xf.None {
			call = place
		}
		r.setLaunchWaitAside(call, w.blocked/r.nsPerTick)
		return c, false
	}
	// A thread that waits for measured threads or processes would count their time again.
	waitsForOthers := w.metric == experiment.IdleTime || w.metric == experiment.ChildWait && r.hasCompany
	c.isIdle = waitsForOthers && (p.open == xf.None || r.isMain(p.open))
	return c, !(p.inOpenMP && c.isMeasured()) && !r.isNameless(p.open)
}

// isMain says whether a node is main or one of its loops, which a plan traces with no wish of the user's.
func (r *recording) isMain(node int32) bool {
	return r.isKind(node, xf.KindSite) && r.siteAt(xf.Code(r.raw.Nodes[node].Key)).function.Symbol == "main"
}

// setLaunchWaitAside keeps the sleep in MPI's start and end out of a profile. It does not grow with the run, and would
// make the shares of a short one say little about a long one.
func (r *recording) setLaunchWaitAside(call int32, ticks float64) {
	n := &r.raw.Nodes[call]
	if experiment.FunctionActivity(r.raw.Label(n.Detail), r.raw.Label(n.Key)) == experiment.InMPIStart {
		ticks = min(ticks, r.ticksLeft(call))
		r.take(call, n.Thread, ticks)
		r.add(n.Thread, r.contextOf(call), experiment.LaunchWait, int64(r.duration(ticks)))
	}
}
