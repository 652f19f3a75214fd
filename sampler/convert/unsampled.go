// The kernel counts the CPU time of a process, and of the children that it waits for, whether Pat could sample them or
// not. What the samples leave over gets a row, as samples of a thread that stands for those who spent it.

package convert

import (
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

const (
	unsampledChildren = "(child processes, not sampled)"
	unsampledThreads  = "(threads, not sampled)"
)

// account is what a raw file says of CPU time beyond its own samples.
type account struct {
	life                            xf.Life
	interval                        time.Duration
	childrenCPU, earlierChildrenCPU time.Duration
	wasPaused, isTraced             bool
}

func accountOf(raw *xf.File) account {
	return account{raw.Life(), time.Duration(amount(raw.IntervalNs)), time.Duration(amount(raw.ChildrenNs)),
		time.Duration(amount(raw.EarlierChildrenNs)), raw.Window.LastClock != 0, raw.Flags&xf.Traced != 0}
}

// measuredTime is the CPU time that a process's values stand for.
func (r result) measuredTime() (sum time.Duration) {
	if r.isTraced {
		return r.process.User + r.process.System
	}
	for _, v := range r.measurements.Values {
		if v.Metric == experiment.Samples {
			sum += time.Duration(v.Amount) * r.interval
		}
	}
	return sum
}

func (r result) end() time.Time { return r.process.Start.Add(r.process.Elapsed) }

// addUnsampled gives a process such a thread. Less than a few samples, or a fiftieth of the whole, may be mere rounding.
func (b *batch) addUnsampled(r *result, name string, missing, whole time.Duration) time.Duration {
	if r.interval <= 0 || missing < 3*r.interval || missing < whole/50 {
		return 0
	}
	samples := missing / r.interval
	context := b.belowFunction(experiment.Root, b.binaries.wrapped.namedFunction(name, experiment.GroupOther, 0))
	r.measurements.Values = append(r.measurements.Values, experiment.Value{
		Amount: int64(samples), Context: context, Thread: int32(len(r.process.Threads)), Metric: experiment.Samples,
	})
	if r.isTraced {
		r.measurements.Values = append(r.measurements.Values, experiment.Value{
			Amount: int64(missing), Context: context, Thread: int32(len(r.process.Threads)), Metric: experiment.Time, Estimated: true,
		})
	}
	r.process.Threads = append(r.process.Threads, experiment.Thread{Lives: 1, Elapsed: missing, CPU: missing})
	return missing
}

// addUnsampledThreads is for threads that libc or the kernel started, or clone, or that could not be given a timer.
func (b *batch) addUnsampledThreads(r *result, raw *xf.File) {
	const startAndEnd = 100 * time.Microsecond // of a measured thread, outside its record
	if raw.Flags&xf.Whole == 0 || r.wasPaused || raw.Damage != "" {
		return
	}
	whole := r.process.User + r.process.System
	missing := whole
	for _, thread := range r.process.Threads {
		missing -= thread.CPU + time.Duration(thread.Lives)*startAndEnd
	}
	b.addUnsampled(r, unsampledThreads, missing, whole)
}

// withUnsampledChildren adds to the processes of a PE, in their order, one for programs that lack the runtime, the time
// that it takes to load a program, and the last moments of a child that was killed. A pause makes that unknowable.
func (b *batch) withUnsampledChildren(results []result) []result {
	if results[0].process.Child {
		return results
	}
	first, last := 0, 0 // the first process's latest image, and whichever ended last
	for i, r := range results {
		if r.wasPaused {
			return results
		}
		if !r.process.Child {
			first = i
		}
		if r.end().After(results[last].end()) {
			last = i
		}
	}
	missing := results[first].childrenCPU - results[0].earlierChildrenCPU
	if last != first && results[last].process.Child {
		missing += results[last].childrenCPU // a daemon, for which nobody waits
	} else {
		last = first
	}
	whole := missing
	for i, r := range results {
		if r.process.Child && i != last {
			missing -= r.measuredTime()
		} else {
			whole += r.measuredTime()
		}
	}
	parent := results[0].process
	rest := result{account: results[0].account, run: results[0].run, process: experiment.Process{
		PE: parent.PE, Child: true, Host: parent.Host, Program: unsampledChildren, Start: parent.Start,
		Elapsed: results[last].end().Sub(parent.Start), Ending: experiment.Exited,
	}}
	rest.measurements.Timeline.BinWidth = experiment.BinWidth(rest.process.Elapsed)
	if rest.process.User = b.addUnsampled(&rest, unsampledChildren, missing, whole); rest.process.User == 0 {
		return results
	}
	b.checkChildren(&rest, results, whole)
	return append(results, rest)
}
