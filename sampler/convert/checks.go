// A run is measured in several ways at once: by samples, by the clocks around calls, and by the kernel's accounts. Where
// two of them differ by more than chance allows, some number is wrong, and a note says so.
//
// A large job makes millions of comparisons, and a false alarm teaches people to ignore the true one. So each allows six
// standard errors, and all that Pat is known to miss, and what remains must still be large enough to matter.

package convert

import (
	"fmt"
	"math"
	"slices"
	"time"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/sampler/xf"
)

const (
	sigmas = 6
	// The kernel looks at a timer only at its tick, so samples are no finer than this, whatever their interval.
	longestTick = 10 * time.Millisecond
	// On a busy core the tick can miss a thread many times in a row.
	missedTicks = 200 * time.Millisecond
	// A thread's start and end lie outside its timer, and partly outside its record.
	threadEnds = 200 * time.Microsecond

	pleaseReport = "If the raw files are as the run left them, this is a fault of Pat's: please report it, with those files."
)

// matters says whether a gap would change what anyone reads from a table of the whole.
func matters(gap, whole time.Duration) bool { return gap > 50*time.Millisecond && gap > whole/50 }

func seconds(d time.Duration) string { return text.Number(d.Seconds(), 2) + " s" }

func share(part, whole time.Duration) string {
	return fmt.Sprintf("%s (%.0f%%)", seconds(part), 100*float64(part)/float64(max(whole, part, 1)))
}

// scaled multiplies without overflow, since a damaged file may hold any number.
func scaled(d time.Duration, factor float64) time.Duration {
	return time.Duration(max(min(float64(d)*factor, largestAmount), -largestAmount))
}

// sums are the totals of one thread.
type sums struct {
	sampled, atEnd  time.Duration // CPU time; atEnd is the part that was never caught in the act
	time, estimated time.Duration
	offCPU          time.Duration
}

// check notes the first thing that does not add up, since the rest may follow from it. It leaves out a file that is
// damaged or still being written, of which the report speaks anyway.
func (r *recording) check() {
	hasAccounts := slices.ContainsFunc(r.process.Threads, func(t experiment.Thread) bool { return t.CPU > 0 })
	if !hasAccounts || r.raw.Damage != "" || r.process.Ending == experiment.Running {
		return
	}
	threads := r.sumThreads()
	for _, check := range []func([]sums) string{r.checkParts, r.checkSamples, r.checkStacks, r.checkThreads, r.checkCalls} {
		if problem := check(threads); problem != "" {
			r.Note(experiment.Mismatch, problem, r.pe)
			return
		}
	}
}

func (r *recording) sampledTime(samples int64) time.Duration {
	return scaled(time.Duration(amount(r.raw.IntervalNs)), float64(samples))
}

func (r *recording) resolution() time.Duration { return max(r.sampledTime(1), longestTick) }

// chance is how far the samples of so much CPU time may be from it.
func chance(cpu, resolution time.Duration) time.Duration {
	return scaled(resolution, sigmas*math.Sqrt(float64(max(cpu, 0))/float64(resolution))+sigmas)
}

func (r *recording) sumThreads() []sums {
	threads := make([]sums, len(r.process.Threads))
	for _, v := range r.values {
		switch t := &threads[v.Thread]; {
		case v.Metric == experiment.Samples:
			t.sampled += r.sampledTime(v.Amount)
		case v.Metric.IsCause() || v.Metric == experiment.IdleTime:
			t.offCPU += time.Duration(v.Amount)
		case v.Metric == experiment.Time && r.Contexts[v.Context].Kind != experiment.KindParallel:
			if t.time += time.Duration(v.Amount); v.Estimated {
				t.estimated += time.Duration(v.Amount)
			}
		}
	}
	isEnd := func(node int32) bool {
		return node != xf.None && r.raw.Nodes[node].Kind == xf.KindCut && r.raw.Nodes[node].Key == xf.CutThreadEnded
	}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind.HoldsSamples() && (isEnd(int32(i)) || isEnd(n.Parent)) {
			threads[n.Thread].atEnd += r.sampledTime(n.Value(0))
		}
	}
	return threads
}

// who names a thread as the kernel did, since its number in the tables depends on the PE's other processes.
func (r *recording) who(thread int) string {
	if thread == 0 {
		return "the first thread of " + r.whose()
	}
	return fmt.Sprintf("thread %d of %s", r.process.Threads[thread].TID, r.whose())
}

func (r *recording) whose() string { return fmt.Sprintf("process %d", r.process.PID) }

// checkParts holds the parts of each thread's time against the wall clock.
func (r *recording) checkParts(threads []sums) string {
	elapsed := r.process.Elapsed
	for i, t := range r.process.Threads {
		// The clocks are read one after another, at each end of a life or of a pause, and a thread may lose its core between.
		slack := missedTicks + scaled(threadEnds, float64(t.Lives+r.pauses())) + t.Runnable/10
		exceeds := func(part, whole time.Duration) bool { return matters(part-whole-slack, whole) }
		switch sum := threads[i]; {
		case exceeds(t.Elapsed, elapsed):
			return fmt.Sprintf("Times do not add up: %s lived for %s, in a run of %s. %s", r.who(i), seconds(t.Elapsed), seconds(elapsed), pleaseReport)
		case exceeds(t.CPU+t.Runnable, t.Elapsed):
			return fmt.Sprintf("Times do not add up: %s ran for %s and waited %s for a core, in a life of %s. %s",
				r.who(i), seconds(t.CPU), seconds(t.Runnable), seconds(t.Elapsed), pleaseReport)
		case r.waits != nil && (exceeds(t.CPU+sum.offCPU, t.Elapsed) || exceeds(t.Elapsed, t.CPU+sum.offCPU)):
			return fmt.Sprintf("Times do not add up: %s ran for %s and its waits come to %s, in a life of %s. %s",
				r.who(i), seconds(t.CPU), seconds(sum.offCPU), seconds(t.Elapsed), pleaseReport)
		case exceeds(sum.time-min(sum.estimated, chance(sum.estimated, r.resolution())), elapsed):
			return fmt.Sprintf("Times do not add up: the calls in %s took %s, in a run of %s, so some are too high by %s in all. "+
				"Trust the samples (-O samp_profile). %s", r.who(i), seconds(sum.time), seconds(elapsed), seconds(sum.time-elapsed), pleaseReport)
		}
	}
	return ""
}

func (r *recording) pauses() int { return int(min(r.raw.Window.Closings, 1<<30)) }

func (r *recording) cpu() time.Duration { return r.process.User + r.process.System }

// checkSamples holds each thread's samples against its CPU time. A sample counts all the intervals since the last, so
// chance enters only where a life or a pause begins and ends.
func (r *recording) checkSamples(threads []sums) string {
	if r.raw.Losses[xf.LossNoTimer]+r.raw.Losses[xf.LossNoSpace] > 0 {
		return ""
	}
	// From outside, the kernel's time may be out of sight, and the report says so.
	var hidden time.Duration
	if !slices.ContainsFunc(r.modules, func(b *binary) bool { return b != nil && b.isOwn }) {
		hidden = r.process.System
	}
	var missing, extra worst
	for i, t := range r.process.Threads {
		ends := float64(t.Lives + r.pauses())
		slack := scaled(r.resolution(), sigmas*math.Sqrt(ends)/2) + scaled(threadEnds, ends)
		missing.add(i, t.CPU-threads[i].sampled, slack+missedTicks+hidden)
		extra.add(i, threads[i].sampled-t.CPU, slack+missedTicks)
	}
	if matters(extra.sum, r.cpu()) {
		return fmt.Sprintf("Samples do not add up: they stand for %s more than the CPU time that the kernel counted, most of it in %s. %s",
			share(extra.sum, r.cpu()), r.who(extra.thread), pleaseReport)
	}
	if matters(missing.sum, r.cpu()) {
		return fmt.Sprintf("Samples are missing for %s of the CPU time, most of it in %s, so the functions that ran then show too little. %s",
			share(missing.sum, r.cpu()), r.who(missing.thread), blockedSignal)
	}
	return ""
}

const (
	fromOutside   = "Run the plain program, and sample it with pat-run --attach."
	blockedSignal = "The program may block Pat's signal, or delete its timer, by a direct system call. " + fromOutside
)

// worst adds up the gaps that exceed their slack, and remembers the thread with the largest.
type worst struct {
	sum, largest time.Duration
	thread       int
}

func (w *worst) add(thread int, gap, slack time.Duration) {
	if gap > slack {
		w.sum += gap
		if gap > w.largest {
			w.largest, w.thread = gap, thread
		}
	}
}

// checkStacks finds samples that were taken late, and so have another place's stack or none. Those of a long system call
// come at its end too, but then the stack is right, and the time is the kernel's.
func (r *recording) checkStacks(threads []sums) string {
	var late worst
	system := r.process.System + r.process.System/4
	for i, t := range r.process.Threads {
		piled := r.piledUp(r.raw.Threads[i].Timeline)
		system, piled = max(system-piled, 0), max(piled-system, 0)
		if atEnd := threads[i].atEnd; atEnd > missedTicks+scaled(3*r.resolution(), float64(t.Lives)) {
			piled = max(piled, atEnd)
		}
		late.add(i, piled, missedTicks)
	}
	if !matters(late.sum, r.cpu()) {
		return ""
	}
	return fmt.Sprintf("Samples came late for %s of the CPU time, most of it in %s, and so went to the code that ran next, or to none. %s",
		share(late.sum, r.cpu()), r.who(late.thread), blockedSignal)
}

// piledUp is the CPU time of the samples that came in heaps, each at one instant.
func (r *recording) piledUp(timeline []xf.TimedSample) (sum time.Duration) {
	for first, next := 0, 0; first < len(timeline); first = next {
		var heap int64
		for next = first + 1; next < len(timeline) && timeline[next].Centisecond() == timeline[first].Centisecond(); next++ {
			heap += timeline[next].Samples()
		}
		if r.sampledTime(heap) > 2*missedTicks {
			sum += r.sampledTime(heap)
		}
	}
	return sum
}

// checkThreads holds the threads' CPU time against the process's.
func (r *recording) checkThreads([]sums) string {
	var known, slack time.Duration
	for _, t := range r.process.Threads {
		known, slack = known+t.CPU, slack+scaled(2*threadEnds, float64(t.Lives+r.pauses()))
		if r.raw.Ending != xf.Exited { // each record is as old as its last sample, and the process's may be older
			slack += r.resolution() + missedTicks/2
		}
	}
	switch gap := r.cpu() - known; {
	case matters(gap-slack, r.cpu()) && r.raw.Losses[xf.LossNoTimer] == 0:
		return fmt.Sprintf("Threads that Pat did not see took %s of the CPU time of %s, so no function shows it. They may come from a "+
			"direct call of clone, from libc or from the kernel. %s", share(gap, r.cpu()), r.whose(), fromOutside)
	case matters(-gap-slack-missedTicks, known):
		return fmt.Sprintf("Times do not add up: the threads of %s ran for %s, and the kernel counted %s for the whole. %s",
			r.whose(), seconds(known), seconds(r.cpu()), pleaseReport)
	}
	return ""
}

// checkChildren explains the row of the children's CPU time that left no record, where that is more than
// the error in the samples of the brief ones.
func (b *batch) checkChildren(rest *result, others []result, whole time.Duration) {
	missing, briefCPU := rest.process.User, time.Duration(0)
	for _, r := range others {
		if r.isBrief() {
			briefCPU += r.measuredTime()
		}
	}
	if matters(missing-chance(briefCPU, max(rest.interval, longestTick))-missedTicks, whole) {
		b.Note(experiment.Mismatch, fmt.Sprintf("Child processes took %s of the CPU time unseen, so no function shows it. They ran programs "+
			"without Pat's runtime, or spent it in being loaded. To sample all that a program starts, run it with pat-run.",
			share(missing, whole)), rest.process.PE)
	}
}
