package experiment

import (
	"slices"
	"time"
)

// Span is the part of a run to which an experiment was cut afterwards. Times are since Run.Start.
type Span struct {
	From time.Duration `json:"From"`
	To   time.Duration `json:"To"`
	Step time.Duration `json:"Step"` // the widest time bin, within which the ends are uncertain
	Mode Mode          `json:"Mode"` // of the whole run
}

// Offset is when a process started, on the clock that all ranks share.
func (e *Experiment) Offset(process int) time.Duration {
	return max(e.Processes[process].Start.Sub(e.Run.Start), 0)
}

// Lifetime is the time from a process's start to its last sign of life, pauses included.
func (p *Process) Lifetime() time.Duration {
	if p.Window != nil {
		return p.Window.Lifetime
	}
	return p.Elapsed
}

// Length is the time from the start of the first process to the end of the last.
func (e *Experiment) Length() (length time.Duration) {
	for i := range e.Processes {
		length = max(length, e.Offset(i)+e.Processes[i].Lifetime())
	}
	return length
}

// BinWidth is that of the timeline of a process that lived so long.
func BinWidth(lifetime time.Duration) time.Duration {
	width := 10 * time.Millisecond
	for lifetime/width >= MaxBins {
		width *= 2
	}
	return width
}

// Between returns the samples that fell between two times, as a sampling run. No other value says
// when it arose, so there are none. The facts about processes stay those of the whole run.
func (e *Experiment) Between(from, to time.Duration) *Experiment {
	length := e.Length()
	span := Span{From: from, To: min(to, length), Mode: e.Run.Mode}
	if earlier := e.Run.Span; earlier != nil {
		span.From, span.To, span.Mode = max(span.From, earlier.From), min(span.To, earlier.To), earlier.Mode
	}
	part := *e
	part.Run.Mode, part.Run.Span, part.Run.Counters, part.Rates, part.Blocks = Sampled, &span, nil, nil, nil
	part.Run.Overflow = nil
	part.Processes = slices.Clone(e.Processes)
	for i := range part.Processes {
		part.Processes[i].ProbeCost = 0
		span.Step = max(span.Step, BinWidth(part.Processes[i].Lifetime()))
	}
	for _, block := range e.Blocks {
		part.Blocks = append(part.Blocks, spanBlock{block, e, span.From, span.To, span.To == length})
	}
	return &part
}

type spanBlock struct {
	whole    Block
	e        *Experiment
	from, to time.Duration
	isLast   bool // it reaches the end of the run, which may come before the middle of a bin
}

// A bin belongs to the span that holds its middle, so adjoining spans add up. A span too short
// to hold any takes the bin that it lies in.
func (b spanBlock) Timelines(visit func(int, Timeline) error) error {
	var kept []TimedSample
	return b.whole.Timelines(func(process int, timeline Timeline) error {
		kept = kept[:0]
		from, to, width := b.from, b.to, timeline.BinWidth
		if to-from < width {
			from = (from + to - width) / 2
			to = from + width
		}
		start := b.e.Offset(process)
		for _, m := range timeline.Samples {
			middle := start + time.Duration(m.Bin)*width + width/2
			if middle >= from && (middle < to || b.isLast) {
				kept = append(kept, m)
			}
		}
		return visit(process, Timeline{width, kept})
	})
}

func (b spanBlock) Values(visit func(int, []Value) error) error {
	var values []Value
	return b.Timelines(func(process int, timeline Timeline) error {
		values = values[:0]
		for _, m := range timeline.Samples {
			values = append(values, Value{Amount: m.Count, Context: m.Context, Thread: m.Thread, Metric: TimelineMetric})
		}
		return visit(process, values)
	})
}

func (b spanBlock) Logs() ([]Log, error) {
	logs, err := b.whole.Logs()
	for i, l := range logs {
		from, to := b.e.ownTime(l.Process, b.from), b.e.ownTime(l.Process, b.to)
		if b.isLast {
			to = latest
		}
		logs[i].Read = func(visit func([]Event) error) error { return l.between(from, to, visit) }
	}
	return logs, err
}

// between cuts the events at the ends of a span. The messages before it are counted, as in a pause, so that the rest match.
func (l Log) between(from, to time.Duration, visit func([]Event) error) error {
	missedAs := [eventKinds]EventKind{Send: MissedSends, Receive: MissedReceives, Collective: MissedCollectives,
		MissedSends: MissedSends, MissedReceives: MissedReceives, MissedCollectives: MissedCollectives}
	var kept, missed []Event
	places := map[Event]int{}
	return l.Read(func(events []Event) error {
		kept = kept[:0]
		for _, e := range events {
			start, end := max(e.Start, from), min(e.End(), to)
			if e.Start, e.Length = start, end-start; end >= start {
				if e.Kind.HasEnvelope() {
					for _, m := range missed {
						m.Start, m.Length, m.Context = e.Start, e.Length, e.Context
						kept = append(kept, m)
					}
					missed, places = nil, nil
				}
				kept = append(kept, e)
			} else if kind := missedAs[e.Kind]; kind != 0 && end < from && places != nil {
				m := Event{Kind: kind, Envelope: Envelope{Communicator: e.Communicator, Peer: e.Peer, Tag: e.Tag}}
				if e.Kind != kind {
					e.Amount = 1
				}
				place := Intern(places, &missed, m, m)
				missed[place].Amount += e.Amount
			}
		}
		return visit(kept)
	})
}
