package xf

import (
	"math"
	"slices"
	"time"
)

// Cause is enum xf_cause.
type Cause int64

// The causes.
const (
	CauseUnknown Cause = iota + 1
	CauseCore
	CauseFault
	CauseSleep
	CauseLock
	CauseCondition
	CauseFutex
	CauseBarrier
	CauseJoin
	CauseChild
	CauseFile
	CausePipe
	CauseSocket
	CausePoll
)

// Indexes into the values of a KindWait node.
const (
	WaitCause = iota
	WaitGroup
	WaitNs
	WaitSleeps
	WaitPreemptions
	WaitTicks
	WaitSince
)

// WaitRoutine returns the label of the routine that a KindWait node blocked in, or 0.
func (n *Node) WaitRoutine() uint64 { return n.Detail >> 32 }

// IsOpenOnFile says whether a node is a wrapped call on a file that has not ended. It may have no KindWait yet.
func (f *File) IsOpenOnFile(n *Node) bool {
	return n.Kind == KindCall && n.Value(Ticks) < 0 && f.Label(n.Detail) == "IO"
}

// FollowOpenWaits carries the clocks of a process that is alive, and records, up to the present if one of its threads
// stands in a wait. A program that hangs gives no sign of life.
func (f *File) FollowOpenWaits() {
	isPlain := f.Window.LastClock == 0 && f.Commands.Count == 0 && f.ControlState.LeftNs == math.MaxUint64 && f.Flags&Copied == 0
	isOpen := func(n Node) bool { return n.Kind == KindWait && n.Value(WaitSince) > 0 || f.IsOpenOnFile(&n) }
	age := float64(time.Since(time.Unix(0, int64(f.StartUnixNs))))
	if f.Ending == Exited || !isPlain || f.ElapsedNs == 0 || age < float64(f.ElapsedNs) || f.LastTicks <= f.StartTicks ||
		!slices.ContainsFunc(f.Nodes, isOpen) || !f.IsAlive() {
		return
	}
	f.LastTicks = f.StartTicks + uint64(float64(f.LastTicks-f.StartTicks)*age/float64(f.ElapsedNs))
	f.ElapsedNs = uint64(age)
}
