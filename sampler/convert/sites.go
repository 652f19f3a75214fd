package convert

import (
	"iter"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/sampler/xf"
)

// siteKey is one thread's use of a site.
type siteKey struct {
	thread int32
	code   xf.Code
}

// untimedKey is a function, body or loop of which a thread did not time every entry.
type untimedKey struct {
	thread   int32
	function *function
	body     object.Addr
	loop     *object.Loop
}

// tally is the entries to a site and, for a loop, its trips as the raw file keeps them.
type tally struct {
	calls                 int64
	trips, most, notLeast uint64
	unclosed              int64 // hits whose trips are lost, because the probes went first
}

// endHit deals with one that is open as the file ends.
func (t *tally) endHit(trips uint64, hasStopped bool) {
	if hasStopped {
		t.unclosed++
		return
	}
	t.trips, t.most, t.notLeast = t.trips+trips, max(t.most, trips), max(t.notLeast, ^trips)
}

// entries is how a process entered a function. Where it never came by the entry, because that was inlined,
// the busiest of its bodies and split parts stands in.
type entries struct {
	byEntry bool
	calls   map[*site]int64
	busiest *site
}

// slotTallies yields the counts of every function and loop that a thread entered.
func (r *recording) slotTallies() iter.Seq2[siteKey, tally] {
	return func(yield func(siteKey, tally) bool) {
		for key, t := range r.allTallies() {
			if !r.siteAt(key.code).isLookups && !yield(key, t) {
				return
			}
		}
	}
}

func (r *recording) allTallies() iter.Seq2[siteKey, tally] {
	return func(yield func(siteKey, tally) bool) {
		for _, slots := range r.raw.Slots {
			for i := range len(slots.Calls) + len(slots.Loops) {
				var t tally
				if i < len(slots.Calls) {
					t.calls = slots.Calls[i].Calls()
				} else {
					loop := slots.Loops[i-len(slots.Calls)]
					if t = (tally{loop.Hits.Calls(), loop.Trips, loop.Most, loop.NotLeast, 0}); loop.Frame != 0 {
						t.endHit(loop.Progress, r.hasStopped(xf.NewCode(slots.Module, uint64(i))))
					}
				}
				if t.calls > 0 && !yield(siteKey{slots.Thread, xf.NewCode(slots.Module, uint64(i))}, t) {
					return
				}
			}
		}
	}
}

func (r *recording) siteAt(code xf.Code) *site {
	slots := r.costs[code.Module()]
	return r.binaryOf(code.Module()).siteAt(code.Offset(), slots != nil && code.Offset() >= uint64(slots.FunctionCount))
}

// readSlots finds which sites have entries that were not timed.
func (r *recording) readSlots() {
	r.costs, r.openHits, r.timed = map[uint32]*xf.SlotsRecord{}, map[xf.ID]uint64{}, map[siteKey]tally{}
	r.untimed, r.entries = map[untimedKey]bool{}, map[*function]*entries{}
	r.readStops()
	for i, slots := range r.raw.Slots {
		r.costs[slots.Module] = &r.raw.Slots[i].SlotsRecord
		for _, loop := range slots.Loops {
			if loop.Frame != 0 && loop.Node != 0 {
				r.openHits[loop.Node] = loop.Progress
			}
		}
	}
	r.markStoppedAsUntimed()
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindSite {
			key, t := siteKey{n.Thread, xf.Code(n.Key)}, r.tallyOf(n)
			r.timed[key] = tally{calls: r.timed[key].calls + t.calls, trips: r.timed[key].trips + t.trips,
				unclosed: r.timed[key].unclosed + t.unclosed}
		}
	}
	for key, t := range r.slotTallies() {
		s := r.siteAt(key.code)
		if t.calls > r.timed[key].calls {
			r.untimed[untimedKey{key.thread, s.function, s.bodyAddress(), s.loop}] = true
		}
		if s.loop == nil {
			r.countEntries(s, key.thread, t.calls)
		}
	}
}

func (r *recording) countEntries(s *site, thread int32, calls int64) {
	e := r.entries[s.function]
	if e == nil {
		e = &entries{calls: map[*site]int64{}}
		r.entries[s.function] = e
	}
	if !s.isContinuation() {
		e.byEntry = true
	} else if s.body == nil || !r.process.Threads[thread].Worker {
		if e.calls[s] += calls; e.calls[s] > e.calls[e.busiest] {
			e.busiest = s
		}
	}
}

func (r *recording) tallyOf(n *xf.Node) tally {
	t := tally{n.Value(xf.Calls), uint64(n.Value(xf.Trips)), uint64(n.Value(xf.MostTrips)), uint64(n.Value(xf.NotLeastTrips)), 0}
	if progress, isOpen := r.openHits[n.ID]; isOpen {
		t.endHit(progress, r.hasStopped(xf.Code(n.Key)))
	}
	return t
}

func (r *recording) addSite(node int32, n *xf.Node) {
	s, t := r.siteAt(xf.Code(n.Key)), r.tallyOf(n)
	r.addTally(siteKey{n.Thread, xf.Code(n.Key)}, r.contextOf(node), t)
	if slots := r.costs[xf.Code(n.Key).Module()]; slots != nil && t.calls > 0 {
		cost := slots.CallCost
		if s.loop != nil {
			cost = slots.LoopCost
		}
		whole := float64(t.calls) * float64(cost.Whole) / xf.CostScale
		inside := min(float64(t.calls)*float64(cost.Inside)/xf.CostScale, whole)
		r.take(node, n.Thread, inside*r.stretch(n.Thread))
		r.take(r.holderOf(n), n.Thread, (whole-inside)*r.stretch(n.Thread))
		r.process.ProbeCost += r.duration(whole)
	}
}

// addUntimed adds the entries that were only counted, and so have no context.
func (r *recording) addUntimed() {
	for key, t := range r.slotTallies() {
		timed := r.timed[key]
		if t.calls <= timed.calls {
			continue
		}
		t.calls, t.trips, t.unclosed = t.calls-timed.calls, t.trips-min(timed.trips, t.trips), max(t.unclosed-timed.unclosed, 0)
		r.addTally(key, r.siteStack(r.detached(), r.siteAt(key.code)).context, t)
	}
}

func (r *recording) addTally(key siteKey, context experiment.ContextID, t tally) {
	thread, s := key.thread, r.siteAt(key.code)
	add := func(metric experiment.Metric, amount int64) {
		inDoubt := r.hasStopped(key.code) || s.doubtful && metric != experiment.Calls
		r.addValue(experiment.Value{Amount: amount, Context: context, Thread: thread, Metric: metric, Estimated: inDoubt})
	}
	if s.loop != nil || !s.isContinuation() {
		add(experiment.Calls, t.calls)
		if s.loop != nil && s.stride != 0 && t.notLeast != 0 {
			add(experiment.TripEntries, max(t.calls-t.unclosed, 0))
			add(experiment.Trips, int64(t.trips/s.stride))
			add(experiment.TripsMin, int64(^t.notLeast/s.stride))
			add(experiment.TripsMax, int64(t.most/s.stride))
		}
		return
	}
	// A team counts once, in the thread that started it.
	if s.body != nil && r.process.Threads[thread].Worker {
		return
	}
	if s.body != nil {
		add(experiment.Calls, t.calls)
	}
	if e := r.entries[s.function]; e != nil && !e.byEntry && e.busiest == s {
		for context != experiment.Root && r.Contexts[context].Kind != experiment.KindFunction {
			context = r.Contexts[context].Parent
		}
		add(experiment.Calls, t.calls)
	}
}
