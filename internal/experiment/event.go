package experiment

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Log is what one thread did, event by event. Only a run under PAT_RT_SUMMARY=0 has any. It may be far larger than
// memory, so it is read in pieces, as often as need be, and different logs at the same time.
type Log struct {
	Process int
	Thread  int32 // an index into Process.Threads, and past those into Process.Streams
	// Read visits the events in order. A piece is the visitor's to change, and is valid only during the visit.
	Read func(visit func([]Event) error) error
}

// Event is a stretch of a thread's time, a moment in it, or a detail of the call just before it, whose times it repeats.
// Stretches and moments are ordered by start, and any two stretches lie apart or one in the other.
type Event struct {
	Start   time.Duration // since Process.Start, on the process's own clock
	Length  time.Duration
	Amount  int64 // bytes, unless the kind says otherwise
	Context ContextID
	Kind    EventKind
	Envelope
}

// Envelope tells messages and collectives apart.
type Envelope struct {
	Communicator uint64 // 0 for MPI_COMM_WORLD
	Request      uint64 // 0 in a blocking call
	Peer         int32  // a PE, or a collective's root; None for any, and for no root
	Tag          int32  // negative for any
	Rank, Size   int32  // of a collective: the process's rank in the communicator, and their number
	Operation    Operation
}

// SignalTag marks what is no message, but only says that one rank's call may need another's: in a neighborhood collective, or
// in an epoch of one-sided calls.
const SignalTag = math.MinInt32

// EventKind is stored.
type EventKind uint8

// The stretches, the moments and the details.
const (
	Call     EventKind = iota // of a function; or a pass through a region, or the work of a device
	Polls                     // so many calls in a row as Amount says, which found nothing
	Team                      // an OpenMP region, in the thread that started it
	TeamPart                  // a worker's work in one
	TeamHalt                  // a wait in either

	Sample // Amount is the nanoseconds up to here that it stands for, on the CPU or off it
	Sleep  // the same, for a call that did nothing but sleep
	Pause  // Amount is those for which recording has been paused since the event before

	FileRead // the context of these two is the file's
	FileWrite

	Send    // at the call's start
	Post    // of a receive, likewise
	Receive // these four at its end
	Probe
	Complete // the request of a send or a collective
	Cancel
	Collective

	MissedSends // Amount is how many with this envelope passed in a pause
	MissedReceives
	MissedCollectives

	eventKinds
)

// IsStretch says whether events of the kind nest.
func (k EventKind) IsStretch() bool { return k < Sample }

// IsDetail says whether they tell of a call.
func (k EventKind) IsDetail() bool { return k >= FileRead }

// HasEnvelope says whether they are MPI's.
func (k EventKind) HasEnvelope() bool { return k >= Send }

// OpenMPWait names the function of a TeamHalt.
const OpenMPWait = "(OpenMP wait)"

// Operation is a collective of MPI. It is stored.
type Operation uint8

// The operations.
const (
	Barrier Operation = iota
	Bcast
	Gather
	Gatherv
	Scatter
	Scatterv
	Allgather
	Allgatherv
	Alltoall
	Alltoallv
	Alltoallw
	Allreduce
	Reduce
	ReduceScatter
	Scan
	Exscan
	ReduceScatterBlock
	CreateCommunicator
	Finalize
	Fence // of a window, which stands as a communicator

	LastOperation = Fence
)

// End is when the event ended.
func (e *Event) End() time.Duration { return e.Start + e.Length }

// LogOf makes a log of events that are in memory.
func LogOf(thread int32, events ...Event) Log {
	return Log{Thread: thread, Read: func(visit func([]Event) error) error {
		for piece := range slices.Chunk(events, EventsInPiece) {
			if err := visit(slices.Clone(piece)); err != nil {
				return err
			}
		}
		return nil
	}}
}

// EventsInPiece is about how many events a log gives at a time. A replay holds a piece of every thread.
const EventsInPiece = 256

// Each visits the events one by one.
func (l Log) Each(visit func(*Event)) error {
	return l.Read(func(events []Event) error {
		for i := range events {
			visit(&events[i])
		}
		return nil
	})
}

// Changed returns a log in which each event has been changed.
func (l Log) Changed(change func(*Event)) Log {
	return Log{l.Process, l.Thread, func(visit func([]Event) error) error {
		return l.Read(func(events []Event) error {
			for i := range events {
				change(&events[i])
			}
			return visit(events)
		})
	}}
}

// Logs lists those of all blocks.
func (e *Experiment) Logs() (all []Log, err error) {
	for _, block := range e.Blocks {
		logs, err := block.Logs()
		if err != nil {
			return nil, err
		}
		all = append(all, logs...)
	}
	return all, nil
}

// LaneName is what a timeline calls the thread or the stream of a log.
func (e *Experiment) LaneName(l Log) string {
	p := &e.Processes[l.Process]
	if stream := int(l.Thread) - len(p.Threads); stream >= 0 {
		return p.Streams[stream].Name
	}
	return fmt.Sprint("thread ", l.Thread)
}

// CheckLog checks a log's place against the tables.
func (e *Experiment) CheckLog(l Log) error {
	if !within(l.Process, len(e.Processes)) ||
		!within(l.Thread, len(e.Processes[l.Process].Threads)+len(e.Processes[l.Process].Streams)) {
		return fmt.Errorf("there is no thread %d in process %d", l.Thread, l.Process)
	}
	return nil
}

// latest bounds all times, so that a few can be added.
const latest = 1 << 60

// CheckEvents checks a piece of a log against the tables.
func (e *Experiment) CheckEvents(events []Event) error {
	for i := range events {
		event := &events[i]
		if min(event.Start, event.Length) < 0 || max(event.Start, event.Length) > latest || !within(event.Context, len(e.Contexts)) ||
			event.Kind >= eventKinds || event.Amount < 0 || event.Amount > latest || event.Operation > LastOperation ||
			!within(event.Peer+1, MaxPEs+1) {
			return fmt.Errorf("it holds the impossible event %+v", *event)
		}
	}
	return nil
}
