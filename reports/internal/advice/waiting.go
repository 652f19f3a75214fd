package advice

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// waitKey is a cause of waiting on one path.
type waitKey struct {
	context experiment.ContextID
	metric  experiment.Metric
	leads   bool
}

// threadWaits is what the waits of one thread add up to.
type threadWaits struct {
	forLocks float64 // the program's own, spinning included
	asleep   float64 // the part of that which was off the CPU
	idle     float64
}

// waitReader adds up the time off the CPU too.
type waitReader struct {
	*reader
	threads []threadWaits // of the process at hand
}

// Take implements scan.Reader.
func (rd *waitReader) Take(block, process int, values []experiment.Value) {
	rd.reader.Take(block, process, values)
	p, threads := rd.r.peOf(process), rd.r.Processes[process].Threads
	rd.threads = append(rd.threads[:0], make([]threadWaits, len(threads))...)
	for _, v := range values {
		if v.Metric >= experiment.SleepWait && v.Metric <= experiment.OpenWaits && int(v.Thread) < len(threads) {
			rd.takeWait(p, process, v, process == p.process && v.Thread == p.thread)
		}
	}
	rd.closeWaits(p, threads)
}

// isForOthers holds for the waits that other threads end, and which those threads' own time mostly explains.
func isForOthers(m experiment.Metric) bool {
	return m == experiment.IdleTime || m == experiment.ConditionWait || m == experiment.BarrierWait
}

// takeWait keeps the waits that have no rule and no part of the verdict elsewhere, as those in MPI and OpenMP have.
func (rd *waitReader) takeWait(p *pe, process int, v experiment.Value, leads bool) {
	r, seconds := rd.r, float64(v.Amount)*1e-9
	s, thread := &r.sites[v.Context], &rd.threads[v.Thread]
	switch v.Metric {
	case experiment.CoreWait:
		return
	case experiment.LockHeld:
		s = &r.sites[r.Waiter(v.Context)]
	case experiment.OpenWaits:
		of := r.machine.OfProcess[process]
		takesPart := of.Threads[of.Offsets[process-of.First]+v.Thread].Active || s.activity == experiment.InThreads
		if ending := r.Processes[process].Ending; takesPart && (ending == experiment.CutShort || ending == experiment.Running) {
			rd.waits[waitKey{v.Context, v.Metric, false}] += float64(v.Amount)
		}
		return
	}
	isForLock := v.Metric == experiment.LockHeld || v.Metric == experiment.LockWait
	if isForOthers(v.Metric) {
		thread.idle += seconds
	}
	if s.activity.IsMPI() || s.activity == experiment.InOpenMP && !isForLock || leads && s.call != none && s.activity == experiment.InIO {
		return
	}
	rd.waits[waitKey{v.Context, v.Metric, leads}] += seconds
	switch {
	case isForLock && s.region != none:
	case r.isImporting(v.Context):
		p.importWait += pick(leads && v.Metric.IsCause(), seconds, 0)
	case v.Metric == experiment.LockHeld:
		thread.forLocks += seconds
	case v.Metric == experiment.LockWait:
		thread.asleep += seconds
	case leads && !isForOthers(v.Metric):
		p.leadAsleep += seconds
	}
}

// closeWaits ends a process. Its wait for locks is that of the mean thread among those that waited, and no more than
// the run is longer than any thread's own work.
func (rd *waitReader) closeWaits(p *pe, threads []experiment.Thread) {
	most := largest(rd.threads, func(t threadWaits) float64 { return t.forLocks }).forLocks
	var waited, present float64
	for i, t := range rd.threads {
		own := threads[i].Elapsed.Seconds() - t.idle
		p.longestOwn = max(p.longestOwn, own-t.forLocks)
		if t.forLocks > most/20 {
			waited, present = waited+t.forLocks, present+own
		}
	}
	p.lockWaits, p.lockWaiters = p.lockWaits+waited, p.lockWaiters+present
}

// takeLockWait moves a PE's wait for locks out of the parts that it would pass for: first its blocked time, where the
// holder slept, and then the holder's work.
func (p *pe) takeLockWait() {
	wanted := min(ratio(p.lockWaits, p.lockWaiters)*min(p.elapsed, p.lockWaiters), p.elapsed-p.longestOwn)
	if wanted <= 0 {
		return
	}
	p.lockWait = min(wanted, max(p.blocked-p.leadAsleep, 0))
	p.blocked -= p.lockWait
	share := min(ratio(wanted-p.lockWait, p.compute+p.kernel+p.queued), 1)
	for _, part := range []*float64{&p.compute, &p.kernel, &p.queued} {
		p.lockWait, *part = p.lockWait+share**part, (1-share)**part
	}
}

// waitingPlace is the waits of one cause at one place in the user's code.
type waitingPlace struct {
	waiter, holder experiment.Place
	metric         experiment.Metric
	amount         float64
}

// waitingPlaces adds up some waits by their places, and puts the longest first.
func (r *run) waitingPlaces(where func(waitKey) bool) (list []waitingPlace) {
	attribution, indexes := r.Attribute(true), map[waitingPlace]int{}
	for _, key := range slices.SortedFunc(maps.Keys(r.waits), func(a, b waitKey) int {
		return cmp.Or(cmp.Compare(a.context, b.context), cmp.Compare(a.metric, b.metric))
	}) {
		if !where(key) {
			continue
		}
		w := waitingPlace{waiter: r.PlaceOf(&attribution, r.Waiter(key.context)), metric: key.metric}
		if key.metric == experiment.LockHeld {
			w.holder = r.PlaceOf(&attribution, key.context)
		}
		if _, found := indexes[w]; !found {
			indexes[w], list = len(list), append(list, w)
		}
		list[indexes[w]].amount += r.waits[key]
	}
	slices.SortStableFunc(list, func(a, b waitingPlace) int { return cmp.Compare(b.amount, a.amount) })
	return list
}

func waitingTime(w waitingPlace) float64 { return w.amount }

// chief leaves out the places with a small part of the longest's time.
func chief(list []waitingPlace) []waitingPlace {
	return filter(list, func(w waitingPlace) bool { return w.amount >= list[0].amount/5 })
}

func (r *run) placeOfWait(p experiment.Place) *document.Place {
	return r.place(spot{p.Function, p.Written, p.Line})
}

// describeWait gives "read (fetch, input.c:12)".
func (r *run) describeWait(p experiment.Place) string {
	switch {
	case p.Function != none && p.Routine != none:
		return sprintf("%s (%s)", r.name(p.Routine), r.placeOfWait(p))
	case p.Function != none:
		return r.placeOfWait(p).String()
	case p.Routine != none:
		return r.name(p.Routine)
	}
	return "an unknown place"
}

func lockContention(r *run) *document.Finding {
	if r.mean.lockWait < 2*leastSeconds || r.gilShare() >= 0.5 {
		return nil
	}
	places := r.waitingPlaces(func(k waitKey) bool { return k.metric == experiment.LockHeld && !r.isInRegion(k.context) })
	worst := places[0]
	atPlace := sum(filter(places, func(w waitingPlace) bool { return w.waiter == worst.waiter }), waitingTime)
	f := &document.Finding{Title: "Lock contention", Seconds: r.mean.lockWait, Place: r.placeOfWait(worst.waiter),
		Text: sprintf("Threads wait for locks for %s in all%s, and %s of that in %s.", duration(sum(places, waitingTime)), r.each(),
			percent(atPlace/sum(places, waitingTime)), r.describeWait(worst.waiter)),
		Advice: "Hold the lock for less: compute, sleep and do I/O outside it. Or give each thread data of its own, " +
			"and join the results at the end.",
		Command: r.report("-O locks")}
	if holder := r.placeOfWait(worst.holder); holder != nil {
		f.Text += sprintf(" For %s of those waits it was held by %s.",
			percent(worst.amount/atPlace), holder)
	} else if worst.holder.Routine == none {
		f.Text += " No thread of that process released it meanwhile: another process held it, or it is a deadlock."
	}
	return f
}

var adviceByCause = map[experiment.Metric]string{
	experiment.SleepWait:     "Sleep for less, or wait for the event itself instead of polling for it.",
	experiment.LockWait:      "See what the lock's holder waits for.",
	experiment.ConditionWait: "No other thread was at work meanwhile. See what should have signalled it, or shorten its timeout.",
	experiment.ChildWait:     "The time is that of a command that the program started. pat-run measures such commands too.",
	experiment.FileWait:      "Make fewer such calls, or use a faster file system, such as scratch or a node's own disk.",
	experiment.PipeWait:      "The program waits for whatever is at the other end. Speed that up, or use a file.",
	experiment.SocketWait:    "The program waits for its peer. Send fewer, larger requests, or work while they are under way.",
	experiment.PollWait:      "The program waits for input, or for a timeout. Speed up what feeds it, or work meanwhile.",
	experiment.FaultWait:     "It swaps, or reads mapped files. Give it more memory, or read the files ahead.",
	experiment.UnknownWait: "That wait was in no call that Pat wraps, so it lies where it was noticed. " +
		"Look around that place, or run pat-stack while it waits.",
}

// explainBlocked says where a program was blocked, if its waits tell. Other threads stand in for a lead that waits for them.
func (r *run) explainBlocked(f *document.Finding) {
	isBlocked := func(k waitKey) bool {
		return k.metric.IsCause() && k.metric != experiment.LockWait && !r.isImporting(k.context)
	}
	for _, where := range []func(waitKey) bool{
		func(k waitKey) bool { return k.leads && isBlocked(k) && !isForOthers(k.metric) },
		isBlocked,
		func(k waitKey) bool { return k.metric.IsCause() || k.leads && k.metric == experiment.IdleTime },
	} {
		places := r.waitingPlaces(where)
		if sum(places, waitingTime) < f.Seconds/2 {
			continue
		}
		places = chief(places)
		root := places[max(slices.IndexFunc(places, func(w waitingPlace) bool { return !isForOthers(w.metric) }), 0)]
		f.Place, f.Table, f.Command = r.placeOfWait(root.waiter), "blocked", r.report("-O blocked")
		f.Advice = cmp.Or(adviceByCause[root.metric], "See what the thread or process that it waits for is doing.")
		f.Text += " It waited " + enumerate(places, func(w waitingPlace) string {
			switch w.metric {
			case experiment.UnknownWait:
				return sprintf("%s somewhere near %s", duration(w.amount), r.describeWait(w.waiter))
			case experiment.FaultWait:
				return sprintf("%s for page faults in %s", duration(w.amount), r.describeWait(w.waiter))
			}
			return sprintf("%s in %s", duration(w.amount), r.describeWait(w.waiter))
		}) + "."
		return
	}
}

func openWait(r *run) *document.Finding {
	isOpen := func(k waitKey) bool { return k.metric == experiment.OpenWaits }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(r.waits)), isOpen) {
		return nil
	}
	places := r.waitingPlaces(isOpen)
	f := &document.Finding{Title: "The program was waiting when its data ended", Place: r.placeOfWait(places[0].waiter),
		Text: sprintf("It stood in %s. If it was killed, that wait is measured only up to its last sign of life.",
			enumerate(places, func(w waitingPlace) string { return r.describeWait(w.waiter) })),
		Advice: "If it hung, see what should have ended that wait.", Command: r.report("-O blocked")}
	takesLock := func(w waitingPlace) bool {
		return w.waiter.Routine != none && strings.HasSuffix(r.name(w.waiter.Routine), "lock")
	}
	if len(filter(places, takesLock)) > 1 {
		f.Advice = "If it hung, that is a deadlock: have all threads take those locks in the same order."
	}
	return f
}
