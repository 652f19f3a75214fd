// Package jobs reads the records that monitor mode leaves, and reports on them as pat-jobs does (docs/pat-jobs.md).
package jobs

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// Schema is the version of a record. It changes only when a field is removed or changes its meaning.
const Schema = 1

// Record is what stays of one step. It names no user: that is the owner of its file.
type Record struct {
	Step
	PatVersion   string             `json:"pat_version"`
	Efficiencies map[string]float64 `json:"efficiencies,omitempty"`
	MPICalls     []Call             `json:"mpi_calls,omitempty"`
	Findings     []Finding          `json:"findings,omitempty"`
}

// Step is the part of a record that pat-jobs keeps in memory.
type Step struct {
	Schema        int       `json:"schema"`
	Cluster       string    `json:"cluster,omitempty"`
	Job           string    `json:"job,omitempty"`
	Number        string    `json:"step,omitempty"`
	Account       string    `json:"account,omitempty"`
	Partition     string    `json:"partition,omitempty"`
	Program       string    `json:"program"`
	Start         time.Time `json:"start"`
	Elapsed       float64   `json:"elapsed"`
	Ending        string    `json:"ending"`
	ExitStatus    int       `json:"exit_status"`
	Ranks         int       `json:"ranks"`
	RanksRecorded int       `json:"ranks_recorded"`
	Cores         int       `json:"cores"`
	CoresUsed     int       `json:"cores_used"`
	CPUSeconds    float64   `json:"cpu_seconds"`
	MemoryMiB     float64   `json:"memory_mib"`
	RankMemoryMiB float64   `json:"rank_memory_mib"`
	ReadMiB       float64   `json:"read_mib"`
	WrittenMiB    float64   `json:"written_mib"`
	Devices       int       `json:"devices,omitempty"`
	DeviceBusy    float64   `json:"device_busy,omitempty"` // in percent of the step, as the mean over them
	Shares        Shares    `json:"shares"`
	Nodes         []Node    `json:"nodes"`

	owner uint32
	user  string
}

// The ways in which a step ends.
const (
	Completed = "completed"
	Failed    = "failed"
	Killed    = "killed"
	TimedOut  = "timeout"
)

// Shares divides the time of the mean rank, in percent. The keys are those of a report's verdict,
// but MPI takes in its start and end.
type Shares struct {
	Compute    float64 `json:"compute"`
	System     float64 `json:"system"`
	MPI        float64 `json:"mpi"`
	MPIWait    float64 `json:"mpi_wait"`
	OpenMPWait float64 `json:"openmp_wait"`
	IO         float64 `json:"io"`
	CoreWait   float64 `json:"core_wait"`
	Blocked    float64 `json:"blocked"`
	Device     float64 `json:"device,omitempty"`
	// OpenMP is the time inside parallel regions, which overlaps the others.
	OpenMP float64 `json:"openmp"`
}

// Node is one node's part in a step.
type Node struct {
	Name  string  `json:"name"`
	Ranks int     `json:"ranks"`
	Work  float64 `json:"work"` // its mean rank's seconds outside MPI
}

// Call is an MPI function, as the mean over the ranks.
type Call struct {
	Name    string  `json:"name"`
	Calls   float64 `json:"calls"`
	Seconds float64 `json:"seconds"`
}

// Finding keeps no words, since those may name the user's files.
type Finding struct {
	Kind    string  `json:"kind"`
	Percent float64 `json:"percent"`
}

var (
	errNewer      = errors.New("written by a newer Pat")
	errImpossible = errors.New("a field is missing or out of range")
)

// check keeps one user's invented figures from making every total infinite, or every chart endless.
func (s *Step) check() error {
	const mostCores, longest, mostMiB, longestName = 1 << 26, 366 * 24 * 3600, 1 << 50, 255
	within := func(most float64, values ...float64) bool {
		return slices.Min(values) >= 0 && slices.Max(values) <= most
	}
	shares := s.Shares
	switch {
	case s.Schema > Schema:
		return errNewer
	case s.Schema < 1, s.Program == "", s.Start.Year() < 2000, s.Start.Year() > 2200,
		max(len(s.Program), len(s.Account), len(s.Job), len(s.Number), len(s.Cluster), len(s.Partition)) > longestName,
		!slices.Contains([]string{Completed, Failed, Killed, TimedOut}, s.Ending),
		s.Ranks < 1, s.Ranks > mostCores, s.Cores < 1, s.Cores > mostCores, s.CoresUsed < 0, s.CoresUsed > s.Cores,
		!within(longest, s.Elapsed), !within(longest*mostCores, s.CPUSeconds), !within(mostMiB, s.MemoryMiB, s.RankMemoryMiB),
		s.Devices < 0, s.Devices > mostCores, !within(100, s.DeviceBusy, shares.Device),
		!within(100, shares.MPI, shares.MPIWait, shares.OpenMPWait, shares.IO, shares.CoreWait, shares.Blocked),
		slices.ContainsFunc(s.Nodes, func(n Node) bool { return len(n.Name) > longestName || !within(longest, n.Work) }):
		return errImpossible
	}
	return nil
}

// Name is the step's, as Slurm writes it.
func (s *Step) Name() string { return strings.TrimSuffix(s.Job+"."+s.Number, ".") }

// CoreHours is what the step took.
func (s *Step) CoreHours() float64 { return s.Elapsed * float64(s.Cores) / 3600 }

// DeviceHours is the same for the devices that it used.
func (s *Step) DeviceHours() float64 { return s.Elapsed * float64(s.Devices) / 3600 }

// causes are the ways in which core-hours go to something other than computing.
var causes = [...]struct{ key, label string }{
	{"idle_cores", "idle cores"}, {"mpi_wait", "MPI waits"}, {"mpi", "MPI"}, {"openmp_wait", "OpenMP waits"},
	{"io", "I/O"}, {"core_wait", "shared cores"}, {"blocked", "blocked"},
}

// waste has an amount for each cause.
type waste [len(causes)]float64

// byCause is in percent of a rank's time, of which idle cores take none.
func (s Shares) byCause() waste {
	return waste{0, s.MPIWait, s.MPI, s.OpenMPWait, s.IO, s.CoreWait, s.Blocked}
}

// waste is in core-hours.
func (s *Step) waste() waste {
	used := s.Elapsed * float64(s.CoresUsed) / 3600
	hours := s.Shares.byCause()
	for cause := range hours {
		hours[cause] *= used / 100
	}
	hours[0] = s.CoreHours() - used
	return hours
}
