package convert

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/object/work"
)

// Ranks mostly run the same loops, and reading a process's bursts takes far longer than all the rest of it. So a batch
// reads those of its first few, and of any other that spends time in a loop that none of them did.
const fullyRead, newLoopSamples = 2, 3

// logged is what a batch has learnt from bursts.
type logged struct {
	processes int
	tried     map[int]bool       // by index in Loops
	loops     map[int]*work.Loop // as the last process that was read saw them
}

// threadLoop is one thread's part in a loop.
type threadLoop struct {
	thread int32
	loop   int
}

// loopTally is what was counted and sampled of one.
type loopTally struct {
	hits, trips, tripHits int64
	hasStopped, inDoubt   bool
	samples, time         int64                // with its callees
	context               experiment.ContextID // where it took the most time
	mostTime              int64
	inStep                int64 // its trips, had it kept step with what is around it after its count stopped
}

// workTallies is what it takes to find the trips of a process's loops.
type workTallies struct {
	*recording
	tallies map[threadLoop]*loopTally
	calls   map[[2]int32]int64 // exact ones, by thread and function
	inner   map[int][]int      // the logged loops in each
	indexes map[*work.Loop]int
}

// addWork adds what the bursts show to the loops, and what that comes to in each thread to the values.
func (r *recording) addWork() {
	if len(r.raw.Bursts) == 0 && r.logged.processes == 0 {
		return
	}
	t := r.tallyLoops()
	isNew := r.logged.processes < fullyRead
	for key, tally := range t.tallies {
		isNew = isNew || tally.samples >= newLoopSamples && !r.logged.tried[key.loop]
	}
	if isNew && len(r.raw.Bursts) > 0 {
		t.readBursts()
	}
	for _, index := range slices.Sorted(maps.Keys(r.logged.loops)) {
		t.indexes[r.logged.loops[index]] = index
		if parent := r.Loops[index].Parent; parent != experiment.None {
			t.inner[parent] = append(t.inner[parent], index)
		}
	}
	for _, index := range slices.Sorted(maps.Keys(r.logged.loops)) {
		for thread := range int32(len(r.process.Threads)) {
			t.addTotals(threadLoop{thread, index})
		}
	}
}

func (r *recording) tallyLoops() *workTallies {
	t := &workTallies{r, map[threadLoop]*loopTally{}, map[[2]int32]int64{}, map[int][]int{}, map[*work.Loop]int{}}
	for _, v := range r.values {
		if c := r.Contexts[v.Context]; c.Kind == experiment.KindFunction && v.Metric == experiment.Calls && !v.Estimated {
			t.calls[[2]int32{v.Thread, c.Ref}] += v.Amount
		}
		context := v.Context
		for context != experiment.Root && r.Contexts[context].Kind != experiment.KindLoop {
			context = r.Contexts[context].Parent
		}
		if context == experiment.Root {
			continue
		}
		key := threadLoop{v.Thread, int(r.Contexts[context].Ref)}
		if t.tallies[key] == nil {
			t.tallies[key] = &loopTally{context: context}
		}
		t.tallies[key].take(v, context)
	}
	t.tallyStopped()
	return t
}

func (t *loopTally) tripsAHit() float64 { return float64(t.trips) / float64(max(t.tripHits, 1)) }

func (t *loopTally) take(v experiment.Value, loop experiment.ContextID) {
	switch {
	case v.Metric == experiment.Samples:
		t.samples += v.Amount
	case v.Metric == experiment.Time:
		if t.time += v.Amount; v.Amount > t.mostTime {
			t.mostTime, t.context = v.Amount, loop
		}
	case v.Context != loop:
	case v.Metric == experiment.Calls:
		t.hits, t.hasStopped = t.hits+v.Amount, t.hasStopped || v.Estimated
	case v.Metric == experiment.Trips:
		t.trips, t.inDoubt = t.trips+v.Amount, t.inDoubt || v.Estimated
	case v.Metric == experiment.TripEntries:
		t.tripHits += v.Amount
	}
}

func (t *workTallies) readBursts() {
	if t.logged.processes++; t.logged.loops == nil {
		t.logged.tried, t.logged.loops = map[int]bool{}, map[int]*work.Loop{}
	}
	binaries := map[*object.File]*binary{}
	for _, b := range t.modules {
		if b != nil && b.plan != 0 {
			b.open()
			binaries[b.file] = b
		}
	}
	at := func(file *object.File, address object.Addr) *instruction {
		if binaries[file] == nil {
			return new(instruction)
		}
		return binaries[file].instructionAt(uint64(address))
	}
	analysis := work.Analysis{
		NestAt:     func(file *object.File, address object.Addr) []*object.Loop { return at(file, address).loops },
		VectorBits: t.vectorBits,
	}
	for b := range t.bursts() {
		analysis.Add(b)
	}
	indexOf := func(l *work.Loop) int { return t.loopIndex(at(l.File, l.Address).function, l.Loop) }
	sums := map[int]loopTally{} // of all threads
	for key, tally := range t.tallies {
		t.logged.tried[key.loop] = t.logged.tried[key.loop] || tally.samples >= newLoopSamples
		sums[key.loop] = loopTally{trips: sums[key.loop].trips + tally.trips, tripHits: sums[key.loop].tripHits + tally.tripHits}
	}
	for _, l := range analysis.Loops(t.process.HighWater, func(l *work.Loop) work.Counted {
		own, around := sums[indexOf(l)], sums[t.Loops[indexOf(l)].Parent]
		return work.Counted{Hit: own.tripsAHit(), Sweep: cmp.Or(own.tripsAHit(), l.TripsAHit()) * around.tripsAHit()}
	}) {
		index := indexOf(l)
		for i := 0; l.Work != nil && i < len(l.Culprits); i++ {
			if l.Culprits[i] != 0 {
				*l.Work.Lines()[i] = t.lineIndex(at(l.File, l.Culprits[i]).lineIn(l.Place.File))
			}
		}
		t.logged.loops[index], t.Loops[index].Work = l, t.Loops[index].Work.Plus(l.Work)
	}
}

// addTotals puts a thread's trips, operations and bytes where the loop took the most time.
func (t *workTallies) addTotals(key threadLoop) {
	w, tally := t.Loops[key.loop].Work, t.tallies[key]
	if w == nil || tally == nil {
		return
	}
	trips, isExact := t.tripsOf(key, map[int]bool{})
	if pace := t.logged.loops[key.loop].Pace(); trips == 0 && pace > 0 {
		trips = t.cpuOf(key.thread, tally) / pace
	}
	add := func(metric experiment.Metric, each float64, isEstimate bool) {
		t.addValue(experiment.Value{Amount: int64(min(math.Round(trips*each), largestAmount)), Context: tally.context,
			Thread: key.thread, Metric: metric, Estimated: isEstimate || !isExact})
	}
	add(experiment.WorkTrips, 1, false)
	add(experiment.Flops, float64(w.Flops)/float64(w.Trips), w.Uneven)
	add(experiment.BytesMoved, float64(w.Bytes)/float64(w.Trips), w.UnevenBytes)
}

// lineIn returns the deepest of an instruction's lines that is in a file, and so not in an accessor from some header.
func (p *instruction) lineIn(file string) object.Place {
	for _, inline := range slices.Backward(p.inlines) {
		if inline.At.File == file {
			return inline.At
		}
	}
	return p.line
}
