// The runtime gives each call that slept the time until its thread ran again. Part of that was a wait for a core, of
// which the kernel tells each thread's total. What samples have not found of that total is divided here among the
// switches, so that the causes add up to both the thread's time off the CPU and its wait for a core.

package convert

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// wait is what one thread spent off the CPU at one place, for one cause.
type wait struct {
	node    int32 // None for what is left at the thread's end
	context experiment.ContextID
	metric  experiment.Metric

	blocked, queued     float64 // nanoseconds for that cause, and then waiting for a core
	open                float64 // the length of a call that never ended, which blocked has yet to take in
	sleeps, preemptions float64
	isOpen, inUserCode  bool
}

var causes = map[xf.Cause]experiment.Metric{
	xf.CauseCore: experiment.CoreWait, xf.CauseFault: experiment.FaultWait, xf.CauseSleep: experiment.SleepWait,
	xf.CauseLock: experiment.LockWait, xf.CauseCondition: experiment.ConditionWait, xf.CauseFutex: experiment.ConditionWait,
	xf.CauseBarrier: experiment.BarrierWait, xf.CauseJoin: experiment.IdleTime, xf.CauseChild: experiment.ChildWait,
	xf.CauseFile: experiment.FileWait, xf.CausePipe: experiment.PipeWait, xf.CauseSocket: experiment.SocketWait,
	xf.CausePoll: experiment.PollWait,
}

// addBlocked converts the time off the CPU. It leaves the waits of each thread in r.waits.
func (r *recording) addBlocked() {
	if r.raw.Flags&xf.Waits == 0 {
		return
	}
	holders := r.findHolders()
	r.waits = make([][]wait, len(r.process.Threads))
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind == xf.KindWait && (n.Value(xf.WaitNs) > 0 || n.Value(xf.WaitSince) > 0 || len(holders[int32(i)]) > 0) {
			r.waits[n.Thread] = append(r.waits[n.Thread], r.readWait(int32(i), len(holders[int32(i)]) > 0))
		}
	}
	r.addOpenTransfers()
	for thread := range r.waits {
		r.waits[thread] = r.closeWaits(r.waits[thread], &r.process.Threads[thread])
		divideQueuing(r.waits[thread], float64(r.process.Threads[thread].Runnable))
	}
	r.findIdlers()
	for thread, waits := range r.waits {
		for _, w := range waits {
			r.addWait(int32(thread), w, holders[w.node])
		}
	}
}

func (r *recording) addWait(thread int32, w wait, holders []*xf.Node) {
	r.addValue(experiment.Value{Amount: int64(w.blocked), Context: w.context, Thread: thread, Metric: w.metric,
		Estimated: w.metric == experiment.UnknownWait})
	r.add(thread, w.context, experiment.CoreWait, int64(w.queued))
	if w.isOpen && w.metric != experiment.IdleTime {
		r.add(thread, w.context, experiment.OpenWaits, 1)
	}
	if w.metric == experiment.LockWait {
		length := r.lengthOf(float64(r.raw.Nodes[w.node].Value(xf.WaitTicks))) + w.open - w.queued
		r.addHolders(thread, w.context, max(length, w.blocked), holders)
	}
}

// addOpenTransfers adds the calls on regular files that never ended. The runtime looks at those only afterwards.
func (r *recording) addOpenTransfers() {
	open := map[int32]float64{} // ticks, less those of the calls that ended, which went to files
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if _, isOfOpen := open[n.Parent]; isOfOpen && n.Kind == xf.KindFile {
			open[n.Parent] -= float64(n.Value(xf.Ticks))
		} else if r.raw.IsOpenOnFile(n) {
			open[int32(i)] = r.ticksOf(n, xf.Ticks)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(open)) {
		if waits := &r.waits[r.raw.Nodes[node].Thread]; !slices.ContainsFunc(*waits, func(w wait) bool { return w.isOpen }) {
			*waits = append(*waits, wait{node: xf.None, context: r.placeContext(node), metric: experiment.FileWait,
				open: r.lengthOf(open[node]), isOpen: true, inUserCode: true})
		}
	}
}

// lengthOf gives the nanoseconds of some ticks of one thread.
func (r *recording) lengthOf(ticks float64) float64 {
	if r.raw.LastTicks <= r.raw.StartTicks {
		return 0
	}
	return float64(r.process.Elapsed) * min(max(ticks, 0)/float64(r.raw.LastTicks-r.raw.StartTicks), 1)
}

// locksByFutex matches the functions that make a lock of a futex, as Rust's and Abseil's do.
var locksByFutex = regexp.MustCompile(`(?i:mutex|rwlock|spinlock)|(^|[_:])[lL]ock|_contended`)

func (r *recording) readWait(node int32, hasHolder bool) wait {
	n := &r.raw.Nodes[node]
	cause, place := xf.Cause(n.Value(xf.WaitCause)), r.raw.NodeAt(n.Key)
	count := func(value int) float64 { return float64(min(max(n.Value(value), 0), largestAmount)) }
	w := wait{node: node, context: r.placeContext(place), metric: cmp.Or(causes[cause], experiment.UnknownWait),
		blocked: count(xf.WaitNs), sleeps: count(xf.WaitSleeps), preemptions: count(xf.WaitPreemptions),
		isOpen: n.Value(xf.WaitSince) > 0, inUserCode: r.hasUserCode(place)}
	if w.isOpen {
		w.open = r.lengthOf(float64(r.raw.LastTicks) - float64(n.Value(xf.WaitSince)))
	}
	if name := r.raw.Label(n.WaitRoutine()); n.WaitRoutine() != 0 && n.Value(xf.WaitGroup) == 0 {
		w.context = r.throughTailCalls(place, name, func(called string) bool { return strings.Contains(called, name) })
	}
	if cause == xf.CauseCondition && hasHolder || cause == xf.CauseFutex && locksByFutex.MatchString(r.functionAt(w.context)) {
		w.metric = experiment.LockWait
	}
	if cause == xf.CauseCondition && strings.HasPrefix(r.raw.Label(n.WaitRoutine()), "pthread_cond_") && r.isInInterpreter(w.context) {
		// Python's own locks are semaphores.
		w.metric = experiment.LockWait
		w.context = r.belowFunction(w.context, r.binaries.wrapped.namedFunction(experiment.WaitForGIL, experiment.GroupPthread, 0))
	} else if n.WaitRoutine() != 0 && (place == xf.None || r.raw.Nodes[place].Kind != xf.KindCall) {
		w.context = r.belowFunction(w.context, r.blockingRoutine(n))
	}
	return w
}

// placeContext returns the whole stack of a sample, of a wrapper's callers or of a wrapped call.
func (r *recording) placeContext(node int32) experiment.ContextID {
	if node == xf.None {
		return r.cutStack(cutByDamage).context
	}
	switch n := &r.raw.Nodes[node]; n.Kind {
	case xf.KindCall:
		return r.belowWrapped(r.stackOf(n.Parent).callee, n)
	case xf.KindPlace:
		return r.enter(stackAt(experiment.Root, nil), r.instructionOf(xf.Code(n.Key)), r.keyOf(xf.Code(n.Key)).binary).context
	}
	return r.stackOf(node).context
}

// blockingRoutine makes a routine with no group one of libc's, so that it goes to the library routine that called it.
func (r *recording) blockingRoutine(n *xf.Node) *function {
	name, group := r.raw.Label(n.WaitRoutine()), uint64(n.Value(xf.WaitGroup))
	if group != 0 {
		return r.binaries.wrapped.namedFunction(name, r.raw.Label(group), 0)
	}
	libc := slices.IndexFunc(r.modules, func(b *binary) bool {
		return b != nil && (strings.HasPrefix(filepath.Base(b.path), "libc.so") || strings.HasPrefix(filepath.Base(b.path), "libc-"))
	})
	if libc < 0 {
		return r.binaries.wrapped.namedFunction(name, experiment.GroupOther, 0)
	}
	return r.modules[libc].namedFunction(name, "", 0)
}

// functionAt returns the name of the innermost function of a context that the machine ran.
func (r *recording) functionAt(context experiment.ContextID) string {
	for ; context != experiment.Root; context = r.Contexts[context].Parent {
		if r.Contexts[context].Kind == experiment.KindFunction {
			return r.Name(r.Contexts[context])
		}
	}
	return ""
}

func (r *recording) isInInterpreter(context experiment.ContextID) bool {
	for ; context != experiment.Root; context = r.Contexts[context].Parent {
		if c := r.Contexts[context]; c.Kind == experiment.KindFunction {
			return r.Modules[r.Functions[c.Ref].Module].Python == experiment.PythonInterpreter || r.Name(c) == "take_gil"
		}
	}
	return false
}

func (r *recording) hasUserCode(node int32) bool {
	for ; node != xf.None; node = r.raw.Nodes[node].Parent {
		n := &r.raw.Nodes[node]
		if n.Kind == xf.KindCut || n.Kind == xf.KindFrame && r.keyOf(xf.Code(n.Key)).binary.group == experiment.GroupUser {
			return true
		}
	}
	return false
}

// closeWaits gives what the thread's waits lack of its time off the CPU to the call that was open, and the rest to its end.
func (r *recording) closeWaits(waits []wait, thread *experiment.Thread) []wait {
	var claimed, open float64
	for _, w := range waits {
		claimed, open = claimed+w.blocked, open+w.open
	}
	// The record of a thread that was killed is as old as its last sample or wait.
	if r.raw.Ending != xf.Exited && open > 0 {
		thread.Elapsed = max(thread.Elapsed, time.Duration(min(float64(thread.CPU)+claimed+open, float64(r.process.Elapsed))))
	}
	rest := max(float64(thread.Elapsed-thread.CPU)-claimed, 0)
	for i := range waits {
		w := &waits[i]
		w.open = min(w.open, rest)
		w.blocked, rest = w.blocked+w.open, rest-w.open
	}
	if rest == 0 {
		return waits
	}
	return append(waits, wait{node: xf.None, context: r.cutStack(experiment.CutAtThreadEnd).context, metric: experiment.UnknownWait,
		blocked: rest, preemptions: 1, inUserCode: slices.ContainsFunc(waits, func(w wait) bool { return w.inUserCode })})
}

// divideQueuing takes the rest of a thread's wait for a core out of its other waits: first for their preemptions, as long
// as those that samples found alone, then evenly for their sleeps.
func divideQueuing(waits []wait, runnable float64) {
	var found, preemptions, mixed float64
	for _, w := range waits {
		if w.metric == experiment.CoreWait {
			found, preemptions = found+w.blocked, preemptions+w.preemptions
		} else {
			mixed += w.preemptions
		}
	}
	missing := runnable - found
	usual := cmp.Or(found, float64(4*time.Millisecond)) / max(preemptions, 1)
	missing -= spread(waits, min(missing, usual*mixed), func(w *wait) float64 { return w.preemptions })
	missing -= spread(waits, missing, func(w *wait) float64 { return w.sleeps })
	spread(waits, missing, func(w *wait) float64 { return w.preemptions })
}

// spread moves time from blocked to queued in proportion to weights, as far as each wait has any, and returns how much.
func spread(waits []wait, amount float64, weight func(*wait) float64) (moved float64) {
	var takers []*wait
	var total float64
	for i := range waits {
		if w := &waits[i]; amount > 0 && w.metric != experiment.CoreWait && weight(w) > 0 {
			takers, total = append(takers, w), total+weight(w)
		}
	}
	slices.SortStableFunc(takers, func(a, b *wait) int { return cmp.Compare(a.blocked/weight(a), b.blocked/weight(b)) })
	for _, w := range takers {
		part := min(max(amount-moved, 0)*weight(w)/max(total, weight(w)), w.blocked)
		w.blocked, w.queued, moved, total = w.blocked-part, w.queued+part, moved+part, total-weight(w)
	}
	return moved
}
