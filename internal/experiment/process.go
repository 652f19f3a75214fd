package experiment

import "time"

// Process is what is known of one process apart from its values.
type Process struct {
	PE      int           `json:"PE"`
	PID     int           `json:"PID"`
	Child   bool          `json:"Child"` // started by another process of the same PE
	Host    string        `json:"Host"`
	Program string        `json:"Program"`
	Start   time.Time     `json:"Start"`
	Elapsed time.Duration `json:"Elapsed"`          // less any pauses; up to the last sign of life, when it did not end by itself
	Window  *Window       `json:"Window,omitempty"` // nil when it recorded all along
	Clock   *Correction   `json:"Clock,omitempty"`  // nil when its logs need no correction
	LogEnd  time.Duration `json:"LogEnd,omitempty"` // since Start: when its logs were full; 0 if they are whole
	Ending  Ending        `json:"Ending"`
	Status  int           `json:"Status"` // the exit status, when Ending is Exited

	User        time.Duration `json:"User"`
	System      time.Duration `json:"System"`
	HighWater   int64         `json:"HighWater"` // bytes resident
	MinorFaults int64         `json:"MinorFaults"`
	MajorFaults int64         `json:"MajorFaults"`

	// What the whole node used during the process, in microjoules; 0 where that could not be read.
	PackageEnergy int64 `json:"PackageEnergy"`
	MemoryEnergy  int64 `json:"MemoryEnergy"`

	ProbeCost time.Duration    `json:"ProbeCost"`          // what was taken out of the traced times for the probes
	Slowdown  time.Duration    `json:"Slowdown,omitempty"` // the CPU time that they added in all; where it is 0, ProbeCost stands for it
	Losses    map[string]int64 `json:"Losses"`             // what could not be recorded, by reason
	Threads   []Thread         `json:"Threads"`            // Threads[0] is the first thread

	Devices []Device `json:"Devices,omitempty"`
	Streams []Stream `json:"Streams,omitempty"` // those that have events
}

// Window is the part of its life that a process recorded. All of its values, times and usage are of that part.
type Window struct {
	From     time.Duration `json:"From"`     // since Start: the beginning of the first part
	To       time.Duration `json:"To"`       // and the end of the last
	Parts    int           `json:"Parts"`    // 0 when it never recorded
	Lifetime time.Duration `json:"Lifetime"` // pauses included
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
	TID      int           `json:"TID"`
	Worker   bool          `json:"Worker"` // an OpenMP worker, for which the thread that starts its team stands
	Lives    int           `json:"Lives"`  // how many threads the record covers
	Elapsed  time.Duration `json:"Elapsed"`
	CPU      time.Duration `json:"CPU"`
	Runnable time.Duration `json:"Runnable"` // waiting for a core; blocked time is Elapsed - CPU - Runnable
	Cores    string        `json:"Cores"`    // those it may run on, such as "0-3,8"
}
