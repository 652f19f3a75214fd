package xf

// Waits is the bit of Header.Flags that says that the file places its threads' time off the CPU.
const Waits = 16

// The kinds of node of xf_waits.h.
const (
	KindWait Kind = iota + 32
	KindHolder
	KindPlace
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
