package experiment

import "time"

// Process is what is known of one process apart from its values.
type Process struct {
	PE      int
	PID     int
	Child   bool // started by another process of the same PE
	Host    string
	Program string
	Start   time.Time
	Elapsed time.Duration // less any pauses; up to the last sign of life, when it did not end by itself
	Window  *Window       `json:",omitempty"` // nil when it recorded all along
	Ending  Ending
	Status  int // the exit status, when Ending is Exited

	User        time.Duration
	System      time.Duration
	HighWater   int64 // bytes resident
	MinorFaults int64
	MajorFaults int64

	// What the whole node used during the process, in microjoules; 0 where that could not be read.
	PackageEnergy int64
	MemoryEnergy  int64

	ProbeCost time.Duration    // what the probes took in all; traced times are already net of it
	Losses    map[string]int64 // what could not be recorded, by reason
	Threads   []Thread         // Threads[0] is the first thread
}

// Window is the part of its life that a process recorded. All of its values, times and usage are of that part.
type Window struct {
	From, To time.Duration // since Start: the beginning of the first part, and the end of the last
	Parts    int           // 0 when it never recorded
	Lifetime time.Duration // pauses included
}

// Ending says how a process's data ends.
type Ending string

// The ways in which data ends.
const (
	Exited   Ending = "exited"
	Replaced Ending = "replaced" // by exec
	CutShort Ending = "cut-short"
	Running  Ending = "running"
	Detached Ending = "detached" // sampled from outside, by one who was not told how it ended
)

// Thread is one thread, or several short-lived ones that took turns in one record.
type Thread struct {
	TID      int
	Worker   bool // an OpenMP worker, for which the thread that starts its team stands
	Lives    int  // how many threads the record covers
	Elapsed  time.Duration
	CPU      time.Duration
	Runnable time.Duration // waiting for a core; blocked time is Elapsed - CPU - Runnable
	Cores    string        // those it may run on, such as "0-3,8"
}
