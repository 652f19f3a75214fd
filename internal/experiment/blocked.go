package experiment

import "strings"

// Time off the CPU lies on whole stacks, in every run but a monitored one, and has a metric for each cause. With
// IdleTime they add up to a thread's elapsed time less its CPU time.
var (
	SleepWait     = newCause(22, "sleep")
	LockWait      = newCause(23, "lock")
	ConditionWait = newCause(24, "condition")
	BarrierWait   = newCause(25, "barrier")
	ChildWait     = newCause(26, "child")
	FileWait      = newCause(27, "file")
	PipeWait      = newCause(28, "pipe")
	SocketWait    = newCause(29, "network")
	PollWait      = newCause(30, "poll")
	FaultWait     = newCause(31, "page fault")
	CoreWait      = newCause(32, "core")
	UnknownWait   = newCause(33, "unknown") // a sleep in no known call, which lies where it was noticed

	// IdleTime is that of threads which wait for work, or for threads and processes that are themselves measured.
	IdleTime = NewMetric(34, MetricInfo{Name: "idle", Unit: Nanoseconds, Clock: WallClock, Effort: true})
	// LockHeld is the time of the waits for a lock once more, spinning included, by who held it. It lies on the path
	// that waited, continued by the frame HeldBy and then by the path that released the lock, if that is known.
	LockHeld = NewMetric(35, MetricInfo{Name: "lock_held", Unit: Nanoseconds, Clock: WallClock, Effort: true})
	// LaunchWait is the sleep in MPI's start and end, which a traced run leaves out of the Time of those calls.
	LaunchWait = NewMetric(48, MetricInfo{Name: "launch_wait", Unit: Nanoseconds, Clock: WallClock})
	// OpenWaits counts the waits that had not ended when their process's data did.
	OpenWaits = NewMetric(36, MetricInfo{Name: "open_waits", Unit: Count})
)

// HeldBy names the frame between the path that waited for a lock and the one that held it.
const HeldBy = "(held by)"

// Causes lists the metrics of time off the CPU, but for IdleTime.
var Causes = []Metric{SleepWait, LockWait, ConditionWait, BarrierWait, ChildWait, FileWait, PipeWait, SocketWait, PollWait,
	FaultWait, CoreWait, UnknownWait}

const causePrefix = "blocked_"

// IsCause says whether a metric is one of Causes.
func (m Metric) IsCause() bool { return m >= SleepWait && m <= UnknownWait }

// Cause returns the words for one of Causes.
func (m Metric) Cause() string {
	return strings.ReplaceAll(strings.TrimPrefix(m.Info().Name, causePrefix), "_", " ")
}

func newCause(m Metric, cause string) Metric {
	return NewMetric(m, MetricInfo{Name: causePrefix + strings.ReplaceAll(cause, " ", "_"), Unit: Nanoseconds, Clock: WallClock, Effort: true})
}
