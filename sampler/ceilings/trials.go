package ceilings

import (
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// trialLength is far below a time slice, so that on a busy core most trials still run undisturbed.
const trialLength = 50 * time.Microsecond

var farOff = time.Now().AddDate(1, 0, 0)

// trial does a little work, and says how many units of it.
type trial func() int

// timesOf runs trials until the end, but one at least, and returns the seconds a unit of each, from the least up.
func timesOf(run trial, trials int, end time.Time) (seconds []float64) {
	for start := time.Now(); len(seconds) == 0 || len(seconds) < trials && start.Before(end); start = time.Now() {
		units := run()
		seconds = append(seconds, max(time.Since(start), 1).Seconds()/float64(units))
	}
	slices.Sort(seconds)
	return seconds
}

// fastest suits work that is the same each time, and so can only be held up.
func fastest(run trial, trials int, end time.Time) float64 { return timesOf(run, trials, end)[0] }

// typical suits work on memory, where a trial can also be lucky in what the caches hold. It passes over the slower ones,
// which were disturbed, and over the luckiest.
func typical(run trial, trials int, end time.Time) float64 {
	seconds := timesOf(run, trials, end)
	return seconds[len(seconds)/luckiest]
}

// One trial in so many counts as lucky.
const luckiest = 8

// part returns the moment when a share of the time until the end has passed.
func part(share float64, end time.Time) time.Time {
	return time.Now().Add(time.Duration(share * float64(time.Until(end))))
}

// bind keeps the calling goroutine on a CPU for good. Its thread ends with it.
func bind(cpu int) error {
	runtime.LockOSThread()
	var set unix.CPUSet
	set.Set(cpu)
	return unix.SchedSetaffinity(0, &set)
}

// cpuTime reads the clock of the thread or of the process.
func cpuTime(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // Linux has both
	return time.Duration(now.Nano())
}
