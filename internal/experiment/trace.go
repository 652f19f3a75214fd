package experiment

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// Replaying the logs gives these. The waits lie on the call that waited, below the peer that it waited for, and are part of
// its Time, but for the sleeps between polls.
var (
	LateSenderTime   = newReplayed(185, "exact_late_sender", "The time in which a receive waited for its send to begin")
	LateReceiverTime = newReplayed(186, "exact_late_receiver", "The time in which a send waited for its receiver")
	LateMemberTime   = newReplayed(187, "exact_late_member", "The time in which a collective waited for a rank to enter it")
	// Each moment of the run lies on one thread of one process.
	CriticalTime = newReplayed(188, "critical_path", "The time on the critical path")
)

func newReplayed(m Metric, name, about string) Metric {
	return NewMetric(m, MetricInfo{Name: name, About: about, Unit: Nanoseconds, Clock: WallClock, Effort: true, Export: WhereMeasured})
}

// Trace is what the replay of a run's logs found.
type Trace struct {
	Messages  int64 `json:"Messages"`  // that have both ends
	Unmatched int64 `json:"Unmatched"` // sends and receives that lack the other
	// The most that any process's clock was moved, the most that its rate was changed, and the most of its Steps.
	Offset  time.Duration `json:"Offset"`
	Drift   float64       `json:"Drift"`
	Stepped time.Duration `json:"Stepped"`
}

// Correction says how the times in a process's logs are put right, so that no message arrives before it was sent. Its Start has
// been put right already.
type Correction struct {
	Drift float64 `json:"Drift"` // the share that is added to each time
	Steps []Step  `json:"Steps"` // for what is left then, in order
}

// Step says how much is added to the times from one on, until the next step.
type Step struct {
	At    time.Duration `json:"At"`
	Shift time.Duration `json:"Shift"`
}

// MostDrift bounds a Correction's.
const MostDrift = 0.1

func (c *Correction) at(t time.Duration) time.Duration {
	if c == nil {
		return t
	}
	t += time.Duration(math.Round(float64(t) * c.Drift))
	passed, _ := slices.BinarySearchFunc(c.Steps, t, func(s Step, t time.Duration) int { return cmp.Or(cmp.Compare(s.At, t), -1) })
	if passed > 0 {
		t += c.Steps[passed-1].Shift
	}
	return t
}

// SharedTime turns a time in a process's logs into one since Run.Start.
func (e *Experiment) SharedTime(process int, t time.Duration) time.Duration {
	return e.Offset(process) + e.Processes[process].Clock.at(t)
}

// ownTime is about what a process's clock read at a time since Run.Start.
func (e *Experiment) ownTime(process int, t time.Duration) time.Duration {
	t -= e.Offset(process)
	return 2*t - e.Processes[process].Clock.at(t)
}

// Aligned returns a log whose times are since Run.Start, on the clock that all ranks share.
func (e *Experiment) Aligned(l Log) Log {
	offset, clock := e.Offset(l.Process), e.Processes[l.Process].Clock
	return l.Changed(func(event *Event) {
		start := clock.at(event.Start)
		event.Start, event.Length = offset+start, clock.at(event.End())-start
	})
}

func (e *Experiment) checkClocks() error {
	for i := range e.Processes {
		clock := e.Processes[i].Clock
		if clock == nil {
			continue
		}
		isPossible, last := math.Abs(clock.Drift) <= MostDrift, Step{}
		for _, step := range clock.Steps {
			isPossible, last = isPossible && step.At >= last.At && step.Shift >= last.Shift && step.Shift <= latest, step
		}
		if !isPossible {
			return fmt.Errorf("process %d has an impossible clock", i)
		}
	}
	return nil
}
