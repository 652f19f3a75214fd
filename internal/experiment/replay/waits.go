package replay

import (
	"time"

	"pat/internal/experiment"
)

// wait is how long a call could not end, and whose call ended that.
type wait struct {
	until   time.Duration
	process int
	thread  int32
	metric  experiment.Metric // 0 for none
}

// since is when the call began to wait.
func (c *call) since() time.Duration { return c.Start - c.polled }

// waitFor takes note that a call could not end before a moment in another's thread.
func (c *call) waitFor(cause *call, until time.Duration, metric experiment.Metric) {
	w := &c.waits[0]
	if metric == experiment.LateReceiverTime {
		w = &c.waits[1]
	}
	isOwn := cause.rank == c.rank && cause.Thread == c.Thread
	if !isOwn && until > max(c.since(), w.until) {
		*w = wait{until, cause.Process, cause.Thread, metric}
	}
}

// mayWaitFor is for what a call did not need if it ended sooner, as a send may before its receive is posted.
func (c *call) mayWaitFor(cause *call, until time.Duration, metric experiment.Metric) {
	if until < c.End {
		c.waitFor(cause, until, metric)
	}
}

// No MPI needs both ranks to move so few bytes.
const surelyEager = 4000

// waitForProgress is for a large message, which many MPIs move only while both ranks are in a call. It has waited for the other
// to come back into MPI if it lay ready for longer than the slowest copy takes.
func (c *call) waitForProgress(other *call, s *send, metric experiment.Metric) {
	const perByte = time.Nanosecond
	if back := other.Start - other.inside; s.bytes > surelyEager && back-s.ready > time.Duration(s.bytes)*perByte {
		c.mayWaitFor(other, back, metric)
	}
}

// findings gathers what a replay adds to the values.
type findings struct {
	amounts map[finding]int64
	order   []finding
}

type finding struct {
	process   int
	partner   int // a process, or None
	thread    int32
	context   experiment.ContextID
	metric    experiment.Metric
	estimated bool
}

func (f *findings) add(key finding, amount time.Duration) {
	if amount <= 0 {
		return
	}
	earlier, isKnown := f.amounts[key]
	if f.amounts[key] = earlier + int64(amount); !isKnown {
		f.order = append(f.order, key)
	}
}

// addWaits counts each moment once: a call that waited for both has the late receiver only after the late sender.
func (a *analysis) addWaits(c *call) {
	since, last := c.since(), wait{}
	for _, w := range c.waits {
		if until := min(w.until, c.End); w.metric != 0 && until > since {
			partner := w.process
			if w.metric == experiment.LateMemberTime {
				partner = experiment.None
			}
			a.add(finding{process: c.Process, partner: partner, thread: c.Thread, context: c.Context, metric: w.metric}, until-since)
			since, last = until, w
		}
	}
	if last.metric != 0 {
		a.trackOf(c.Process, c.Thread).waits.push(record{since, int64(last.process)<<32 | int64(last.thread)})
	}
}
