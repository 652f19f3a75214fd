package convert

import (
	"fmt"
	"time"

	"pat/sampler/xf"
)

// witness is what was found inside some timed calls, by other means than their clock.
type witness struct {
	sampled, inProbes, blocked time.Duration
}

func (w *witness) add(other witness) {
	w.sampled, w.inProbes, w.blocked = w.sampled+other.sampled, w.inProbes+other.inProbes, w.blocked+other.blocked
}

// callAccount sets the timed calls of a function, or hits of a loop, against their witnesses. It counts recursion once.
type callAccount struct {
	witness
	node int32
	time time.Duration
	// Of its threads: the time off the CPU that may lie anywhere, and the part of that which may be taken for blocked.
	unplaced, runnable time.Duration
	calls              int64
	threads            map[int32]bool
	isOpen             bool
}

// checkCalls holds the time of each timed function and loop against the samples and waits inside it.
func (r *recording) checkCalls([]sums) (problem string) {
	if !r.isTraced || r.nsPerTick == 0 || r.raw.Losses[xf.LossNoTimer]+r.raw.Losses[xf.LossNoSpace]+r.raw.Losses[xf.LossDataLimit] > 0 {
		return ""
	}
	const blur = 50 * time.Nanosecond // the CPU overlaps a call's ends with the reading of the clock
	gravest := 1.0
	for _, a := range r.callAccounts() {
		slack := missedTicks + a.time/10 + scaled(blur, float64(a.calls))
		gap, cause := a.time-a.sampled-a.inProbes-a.blocked-a.unplaced, "It may keep step with the kernel's tick, which samples then miss: trust its time."
		if gap < 0 {
			gap, cause = a.sampled+max(a.blocked-a.runnable, 0)-a.time, "It may keep step with the kernel's tick, or switch stacks as a coroutine does. Compare with a sampling run."
		}
		// The error is that of whichever of the two is the truth.
		excess := float64(gap) / float64(slack+chance(a.sampled+max(gap, 0), r.resolution()))
		if excess > gravest && matters(gap, r.process.Elapsed) {
			site := r.siteAt(xf.Code(r.raw.Nodes[a.node].Key))
			name := site.function.Name
			if site.loop != nil {
				name = "a loop of " + name
			}
			gravest, problem = excess, fmt.Sprintf("Tracing and sampling disagree by %s: in %s, %s was timed at %s, and its samples and "+
				"waits come to %s. %s", seconds(gap), r.whose(), name, seconds(a.time), seconds(a.sampled+a.blocked), cause)
		}
	}
	return problem
}

func (r *recording) callAccounts() (accounts []*callAccount) {
	own, inner := map[int32]witness{}, map[int32][]int32{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; kinds[n.Kind].isTimed {
			inner[r.holderOf(n)] = append(inner[r.holderOf(n)], int32(i))
		} else if n.Kind.HoldsSamples() && n.Value(0) > 0 {
			p := r.pathOf(int32(i))
			w := own[p.open]
			if p.inProbe {
				w.inProbes += r.sampledTime(n.Value(0))
			} else {
				w.sampled += r.sampledTime(n.Value(0))
			}
			own[p.open] = w
		}
	}
	placed := make([]time.Duration, len(r.process.Threads))
	for thread, waits := range r.waits {
		for _, w := range waits {
			if place := r.exactPlace(w); place != xf.None {
				open, blocked := r.pathOf(place).open, time.Duration(w.blocked)
				found := own[open]
				found.blocked += blocked
				own[open], placed[thread] = found, placed[thread]+blocked
			}
		}
	}
	bySite := map[uint64]*callAccount{}
	// A node has one holder, so none that this reaches is in a circle.
	var visit func(node int32) witness
	visit = func(node int32) witness {
		n, w := &r.raw.Nodes[node], own[node]
		var a *callAccount
		if n.Kind == xf.KindSite && bySite[n.Key] == nil {
			bySite[n.Key] = &callAccount{node: node, threads: map[int32]bool{}}
			accounts = append(accounts, bySite[n.Key])
		}
		if n.Kind == xf.KindSite && !bySite[n.Key].isOpen {
			a = bySite[n.Key]
			a.isOpen = true
		}
		for _, callee := range inner[node] {
			w.add(visit(callee))
		}
		if a != nil {
			a.add(w)
			a.isOpen, a.time, a.calls = false, a.time+r.duration(r.ticksOf(n, xf.Ticks)), a.calls+n.Value(xf.Calls)
			if !a.threads[n.Thread] {
				a.threads[n.Thread], a.runnable = true, a.runnable+r.process.Threads[n.Thread].Runnable
				a.unplaced += max(r.offCPU(n.Thread)-placed[n.Thread], 0)
			}
		}
		return w
	}
	for _, node := range inner[xf.None] {
		visit(node)
	}
	return accounts
}

// exactPlace returns the stack of a wait that was measured around a call. Any other was only found later, and gives None.
func (r *recording) exactPlace(w wait) int32 {
	if w.node == xf.None || r.raw.Nodes[w.node].WaitRoutine() == 0 {
		return xf.None
	}
	if place := r.raw.NodeAt(r.raw.Nodes[w.node].Key); !r.isKind(place, xf.KindPlace) {
		return place
	}
	return xf.None
}

func (r *recording) offCPU(thread int32) time.Duration {
	// A thread that sleeps at a kill has a record as old as its last sample.
	t := r.process.Threads[thread]
	if r.raw.Ending != xf.Exited {
		t.Elapsed = r.process.Elapsed
	}
	return t.Elapsed - t.CPU
}
