package convert

// The work of a loop is logged for a few trips, and its totals need the number of all. Where the count stopped or there never was
// one, that is estimated from the best evidence at hand.

import (
	"maps"

	"pat/sampler/xf"
)

// tallyStopped takes a loop whose count stopped to go on making as many trips a call as it did until then.
func (t *workTallies) tallyStopped() {
	const fewestCalls = 3
	tallies := maps.Collect(t.slotTallies())
	for i := range t.raw.Nodes {
		n := &t.raw.Nodes[i]
		if n.Kind != xf.KindCallsAtStop || n.Value(0) < fewestCalls || t.hasStopped(xf.Code(n.Detail)) {
			continue
		}
		s := t.siteAt(xf.Code(n.Key))
		if s.loop == nil || s.stride == 0 {
			continue
		}
		begun := float64(n.Value(0))
		each := float64(tallies[siteKey{n.Thread, xf.Code(n.Key)}].trips/s.stride) / (begun - 0.5) // the last was under way
		for thread := range int32(len(t.process.Threads)) {
			if tally := t.tallies[threadLoop{thread, t.loopIndex(s.function, s.loop)}]; tally != nil {
				tally.byCalls += each * float64(tallies[siteKey{thread, xf.Code(n.Detail)}].calls)
			}
		}
	}
}

// cpuOf returns nanoseconds. On a busy machine samples are the surer measure.
func (t *workTallies) cpuOf(thread int32, tally *loopTally) float64 {
	const busy = 1.1
	if t.stretch(thread) > busy {
		return float64(tally.samples) * float64(t.raw.IntervalNs)
	}
	return float64(tally.time) / t.stretch(thread)
}

// tripsOf returns the count, or else goes by the ratio to the nearest thing that has one, before the count stopped or in the logs.
// It is 0 if nothing does.
func (t *workTallies) tripsOf(key threadLoop, asked map[int]bool) (trips float64, isExact bool) {
	tally, l := t.tallies[key], t.logged.loops[key.loop]
	if tally.isCounted() {
		return float64(tally.trips) * float64(tally.hits) / float64(tally.tripHits), tally.hits == tally.tripHits && !tally.inDoubt
	}
	if l == nil || asked[key.loop] {
		return 0, false
	}
	asked[key.loop] = true
	if tally != nil && tally.hits > 0 && !tally.hasStopped && l.TripsAHit() > 0 {
		return float64(tally.hits) * l.TripsAHit(), false
	}
	eachHit := l.TripsAHit()
	if tally != nil && tally.tripHits > 0 {
		eachHit = tally.tripsAHit()
	}
	// Hits go by what is around the loop, and trips by what is inside.
	if calls := t.calls[[2]int32{key.thread, int32(t.Loops[key.loop].Function)}]; calls > 0 && l.HitsACall() > 0 && eachHit > 0 {
		return float64(calls) * l.HitsACall() * eachHit, false
	}
	around, isKnown := t.indexes[l.Around]
	if tally != nil && tally.byCalls > 0 && !(isKnown && l.HitsATripAround() > 0 && t.tallies[threadLoop{key.thread, around}].isCounted()) {
		return tally.byCalls, false
	}
	if isKnown && l.HitsATripAround() > 0 && eachHit > 0 {
		if theirs, _ := t.tripsOf(threadLoop{key.thread, around}, asked); theirs > 0 {
			return theirs * l.HitsATripAround() * eachHit, false
		}
	}
	for _, index := range t.inner[key.loop] {
		if inner := t.logged.loops[index]; inner.Runs > 0 && inner.TripsAHit() > 0 {
			if theirs, _ := t.tripsOf(threadLoop{key.thread, index}, asked); theirs > 0 {
				return theirs * float64(l.Runs) / float64(inner.Runs), false
			}
		}
	}
	return 0, false
}

func (t *loopTally) isCounted() bool { return t != nil && t.tripHits > 0 && !t.hasStopped }
