package experiment

import (
	"fmt"
	"time"
)

// Event is one call of a function, or one pass through a region. Only a run under PAT_RT_SUMMARY=0 has any.
// A process's events are ordered by thread and then by start, and any two of a thread lie apart or one in the other.
type Event struct {
	Start   time.Duration // since Process.Start
	Length  time.Duration
	Context ContextID
	Thread  int32
}

// CheckEvents checks one process's events against the tables.
func (e *Experiment) CheckEvents(process int, events []Event) error {
	if !within(process, len(e.Processes)) {
		return fmt.Errorf("there are events of process %d of %d", process, len(e.Processes))
	}
	const latest = 1 << 60
	contexts, threads := len(e.Contexts), len(e.Processes[process].Threads)
	for _, event := range events {
		if min(event.Start, event.Length) < 0 || max(event.Start, event.Length) > latest || !within(event.Context, contexts) ||
			!within(event.Thread, threads) {
			return fmt.Errorf("process %d has the impossible event %+v", process, event)
		}
	}
	return nil
}

// Events implements Block.
func (b MemoryBlock) Events(visit func(int, []Event) error) error {
	for _, m := range b {
		if len(m.Events) == 0 {
			continue
		}
		if err := visit(m.Process, m.Events); err != nil {
			return err
		}
	}
	return nil
}

func (r renumbered) Events(visit func(int, []Event) error) error {
	var copied []Event
	return r.block.Events(func(process int, events []Event) error {
		copied = append(copied[:0], events...)
		for i := range copied {
			copied[i].Context = r.contexts[copied[i].Context]
		}
		return visit(r.firstProcess+process, copied)
	})
}

// Events that reach beyond the span are cut at its ends.
func (b spanBlock) Events(visit func(int, []Event) error) error {
	var kept []Event
	return b.whole.Events(func(process int, events []Event) error {
		kept = kept[:0]
		from, to := b.from-b.e.Offset(process), b.to-b.e.Offset(process)
		for _, event := range events {
			start, end := max(event.Start, from), event.Start+event.Length
			if !b.isLast {
				end = min(end, to)
			}
			if event.Start, event.Length = start, end-start; event.Length >= 0 {
				kept = append(kept, event)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return visit(process, kept)
	})
}
