package convert

import (
	"context"
	"fmt"
	"slices"
	"time"

	"pat/internal/experiment"
	"pat/internal/experiment/replay"
	"pat/internal/text"
)

// replay adds what only the logs of all ranks together can tell.
func (c *joining) replay(ctx context.Context) error {
	if len(c.logs) == 0 {
		return nil
	}
	values, err := replay.Analyse(ctx, c.whole, c.logs, func(done, total int) {
		if c.options.Progress != nil {
			c.options.Progress("Replaying the trace", done*len(c.files)/total, len(c.files)) // callers count raw files
		}
	})
	if err != nil {
		return err
	}
	c.noteTrace()
	return c.writer.AddReplayed(values)
}

func (c *joining) noteTrace() {
	e, t := c.whole, c.whole.Run.Trace
	for i := range e.Processes {
		if p := &e.Processes[i]; p.LogEnd != 0 {
			e.Note(experiment.PartialTrace, "The trace was full before the run ended, so its waits and the critical path cover only "+
				"the start. To trace a later part, set PAT_RT_START_AFTER.", p.PE)
		}
	}
	// A window has messages under way at its ends.
	isWindow := slices.ContainsFunc(e.Processes, func(p experiment.Process) bool { return p.Window != nil || p.LogEnd != 0 })
	if t.Unmatched > 0 && (!isWindow || t.Unmatched > t.Messages/10) {
		e.Note(experiment.PartialTrace, fmt.Sprintf("%s sends and receives in the trace lack their other end, as when a rank did not "+
			"record, or was killed. Their waits are not in the exact times, and the critical path does not follow them.",
			text.Number(float64(t.Unmatched), 0)))
	}
	if t.Stepped > max(e.Length()/100, time.Millisecond) {
		e.Note(experiment.Mismatch, fmt.Sprintf("No steady clocks agree with the order of the messages, so a rank's times were delayed "+
			"by up to %.3f s, and its waits may be off by as much. Trace a longer run, or one with more messages.", t.Stepped.Seconds()))
	}
}
