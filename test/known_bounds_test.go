package test

// What a row of a generated program may show. Nothing here is statistical: known/ledger/ledger.h says why.

import (
	"maps"
	"slices"
	"time"

	"pat/test/known"
)

const (
	// afterTick is the CPU time of a spin that follows its last sample. Pat's handler takes 1 ms when it meets a new file.
	afterTick = 1500 * time.Microsecond
	// skew is what the readings of a wait by Pat and by the ledger may differ by.
	skew = 500 * time.Microsecond
	// afterLedger is the CPU time that a process takes to print its ledger and leave.
	afterLedger = 2 * time.Millisecond
)

type span struct{ low, high time.Duration }

func (s span) plus(other span) span { return span{s.low + other.low, s.high + other.high} }

// A measure says what a lap adds to the rows that it lies in. With isLoose, it may lie in any.
type measure func(known.Lap) (_ span, isLoose bool)

// cpu is the measure of samples. What does not end at a tick is sampled wherever the next one falls.
func (r *knownRun) cpu(lap known.Lap) (span, bool) {
	if lap.IsEdge && lap.CPU == 0 {
		return span{0, afterLedger}, true
	}
	if lap.Paths == nil || lap.Cause != "" {
		return span{0, lap.CPU}, true
	}
	return span{lap.CPU - afterTick - r.interval, lap.CPU + r.interval}, false
}

// wall is the measure of traced time.
func (r *knownRun) wall(lap known.Lap) (span, bool) {
	if lap.IsEdge {
		return span{0, lap.Wall}, lap.Paths == nil
	}
	// A wait for measured threads and children is left out, unless a traced function other than main made it.
	isInTraced := lap.Paths != nil && slices.ContainsFunc(functionsOf(lap.Paths[0], false), func(name string) bool {
		return name != "main" && r.traced[name]
	})
	switch {
	case !isInTraced && (lap.Cause == known.Join || lap.Cause == known.Child):
		return span{0, min(lap.Wall, lap.Wall-lap.Asleep()+r.runnable(lap.Thread)+skew)}, false
	case !isInTraced && lap.Cause == known.Semaphore:
		return span{0, lap.Wall}, false
	}
	return span{lap.Wall, lap.Wall}, lap.Paths == nil
}

func (r *knownRun) runnable(thread int) (sum time.Duration) {
	for _, lap := range r.laps {
		if lap.Thread == thread {
			sum += lap.Runnable
		}
	}
	return sum
}

// offCPU is the measure of waits. One for a core is found only later, when the thread may be anywhere.
func offCPU(lap known.Lap) (span, bool) {
	if lap.Cause == "" {
		return span{0, lap.Wall - lap.CPU}, true
	}
	return span{lap.Asleep() - skew, lap.Wall}, false
}

// spans are the bounds of a table's rows. Those of a row that is not there are under "".
type spans map[string]span

func (s spans) of(row string) span { return s[""].plus(s[row]) }

// bounds adds up laps by the rows that each lies in for sure, or perhaps.
func (r *knownRun) bounds(measure measure, rowsOf func(known.Path) []string) spans {
	sums := spans{}
	for _, lap := range r.laps {
		amount, isLoose := measure(lap)
		if isLoose {
			sums[""] = sums[""].plus(span{0, amount.high})
			continue
		}
		paths := map[string]int{}
		for _, path := range lap.Paths {
			for _, row := range slices.Compact(slices.Sorted(slices.Values(rowsOf(path)))) {
				paths[row]++
			}
		}
		for row, count := range paths {
			if count < len(lap.Paths) {
				sums[row] = sums[row].plus(span{0, amount.high})
			} else {
				sums[row] = sums[row].plus(amount)
			}
		}
	}
	return sums
}

// byThread adds up all the laps of each thread. They are in the order of the laps.
func (r *knownRun) byThread(measure func(known.Lap) span) (sums []span) {
	index := map[int]int{}
	for _, lap := range r.laps {
		if _, found := index[lap.Thread]; !found {
			index[lap.Thread], sums = len(sums), append(sums, span{})
		}
		sums[index[lap.Thread]] = sums[index[lap.Thread]].plus(measure(lap))
	}
	return sums
}

func (r *knownRun) threadsOfFirstProcess() int {
	threads := map[int]bool{}
	for _, lap := range r.laps {
		if lap.Process == r.laps[0].Process {
			threads[lap.Thread] = true
		}
	}
	return len(threads)
}

// stretches hold, by thread, the wall time that a unit of CPU time took on average.
func (r *knownRun) stretches() map[int]float64 {
	cpu, stretches := map[int]time.Duration{}, map[int]float64{}
	for _, lap := range r.laps {
		cpu[lap.Thread] += lap.CPU
	}
	for _, lap := range r.laps {
		stretches[lap.Thread] += float64(lap.CPU+lap.Runnable) / float64(cpu[lap.Thread])
	}
	return stretches
}

// Times leave out the cost of the probes, with its share of the wait for a core.
func (r *knownRun) probeCPU() time.Duration {
	return time.Duration(r.report.Details.ProbeCost * float64(time.Second))
}

func (r *knownRun) probeWall() time.Duration {
	return time.Duration(float64(r.probeCPU()) * slices.Max(slices.Collect(maps.Values(r.stretches()))))
}

// doubt is how far a traced time may be off when it rests on samples, which cannot tell when a thread waited for a core.
func (r *knownRun) doubt() (doubt time.Duration) {
	stretches := r.stretches()
	for _, lap := range r.laps {
		if len(lap.Paths) != 1 || !r.traced[leafRows(lap.Paths[0])[0]] {
			sampled, _ := r.cpu(lap)
			awake := lap.CPU + lap.Runnable
			doubt += max(time.Duration(float64(sampled.high)*stretches[lap.Thread])-awake, awake-sampled.low)
		}
	}
	return doubt
}
