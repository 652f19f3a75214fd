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

func (c *call) waitFor(cause *call, metric experiment.Metric) {
	w := &c.waits[0]
	if metric == experiment.LateReceiverTime {
		// A send that ended before its receive was posted did not need it.
		if w = &c.waits[1]; cause.Start >= c.End {
			return
		}
	}
	isOwn := cause.rank == c.rank && cause.Thread == c.Thread
	if !isOwn && cause.Start > max(c.since(), w.until) {
		*w = wait{cause.Start, cause.Process, cause.Thread, metric}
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
