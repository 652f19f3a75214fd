package convert

// The work of a loop is logged for a few trips, and its totals need the number of all. Where the count stopped or there never was
// one, that is estimated from the best evidence at hand.

import (
	"maps"

	"pat/sampler/xf"
)

// tallyStopped takes a loop whose count stopped to keep step with the nearest loop or function around it that was counted to the end.
func (t *workTallies) tallyStopped() {
	const fewest = 3
	nearest := map[xf.Code]*xf.Node{}
	for i := range t.raw.Nodes {
		n := &t.raw.Nodes[i]
		if n.Kind != xf.KindCountAtStop || n.Value(0) < fewest || t.hasStopped(xf.Code(n.Detail)) {
			continue
		}
		s, around, known := t.siteAt(xf.Code(n.Key)), t.siteAt(xf.Code(n.Detail)), nearest[xf.Code(n.Key)]
		if s.loop != nil && s.stride != 0 && s.isInside(around) && (around.loop == nil || around.stride != 0) &&
			(known == nil || around.loop != nil && around.isInside(t.siteAt(xf.Code(known.Detail)))) {
			nearest[xf.Code(n.Key)] = n
		}
	}
	tallies := maps.Collect(t.slotTallies())
	for code, n := range nearest {
		s, isByCalls := t.siteAt(code), t.siteAt(xf.Code(n.Detail)).loop == nil
		trips := float64(tallies[siteKey{n.Thread, code}].trips / s.stride)
		for thread := range int32(len(t.process.Threads)) {
			around := tallies[siteKey{thread, xf.Code(n.Detail)}]
			growth := float64(around.trips) / float64(n.Value(0))
			if isByCalls {
				growth = float64(around.calls) / (float64(n.Value(0)) - 0.5) // the last was under way
			}
			if tally := t.tallies[threadLoop{thread, t.loopIndex(s.function, s.loop)}]; tally != nil {
				tally.inStep += int64(min(trips*growth, largestAmount))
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
	if tally != nil && tally.tripHits > 0 && !tally.hasStopped {
		return float64(tally.trips) * float64(tally.hits) / float64(tally.tripHits), tally.hits == tally.tripHits && !tally.inDoubt
	}
	if l == nil || asked[key.loop] {
		return 0, false
	}
	asked[key.loop] = true
	if tally != nil && tally.hits > 0 && !tally.hasStopped && l.TripsAHit() > 0 {
		return float64(tally.hits) * l.TripsAHit(), false
	}
	if tally != nil && tally.inStep > 0 {
		return float64(tally.inStep), false
	}
	eachHit := l.TripsAHit()
	if tally != nil && tally.tripHits > 0 {
		eachHit = tally.tripsAHit()
	}
	// Hits go by what is around the loop, and trips by what is inside.
	if calls := t.calls[[2]int32{key.thread, int32(t.Loops[key.loop].Function)}]; calls > 0 && l.HitsACall() > 0 && eachHit > 0 {
		return float64(calls) * l.HitsACall() * eachHit, false
	}
	if around, isKnown := t.indexes[l.Around]; isKnown && l.HitsATripAround() > 0 && eachHit > 0 {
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
