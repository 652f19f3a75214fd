// Package experiment is the one data model between a run and whatever reads it.
//
// An experiment holds facts about code (code.go), a tree of contexts over that code (context.go),
// the processes that ran (process.go), and the values that they measured (value.go). The first
// three are in memory. Values are read a block of processes at a time (block.go), so that no reader needs
// the data of all ranks at once.
//
// An index stores the JSON names, and the numbers of kinds and metrics, so those never change.
package experiment

import (
	"time"

	"pat/internal/settings"
)

// Experiment is one run of one job, symbolised: nothing that reads it opens a binary.
//
// Tables refer to one another by index. Index 0 is an ordinary entry; None marks an absent one.
type Experiment struct {
	Run       Run
	Modules   []Module
	Functions []Function
	Lines     []Line
	Loops     []Loop
	Parallels []Parallel
	Labels    []string  // names of regions and files, and reasons for cut stacks
	Contexts  []Context // Contexts[Root] is the root; a parent precedes its children
	Processes []Process // ordered by PE; each PE's first process is the one that the launcher started
	Rates     []Rate    // emptied by SplitWaits
	Sources   []Source  // of the hot functions
	Notes     []Note
	Blocks    []Block // in process order; the processes of one PE share a block
	Origin    Origin
}

// Origin says which raw files an experiment was made from, so that newer ones can be noticed.
type Origin struct {
	Job   uint64 `json:"Job"`
	Files int    `json:"Files"`
	// Unsettled holds, for each file that may yet change, a number that grows when it does.
	Unsettled map[string]uint64 `json:"Unsettled"`
}

// None is the index of nothing.
const None = -1

// Mode says how a run was measured.
type Mode string

// Sampling stays on in a traced run, so Traced experiments hold samples too.
const (
	Sampled Mode = "sampled"
	Traced  Mode = "traced"
)

// Run is what holds for the whole job.
type Run struct {
	Mode       Mode            `json:"Mode"`
	Program    string          `json:"Program"`  // the file that ran
	Original   string          `json:"Original"` // the file that it was made from; Program itself under pat-run
	Command    []string        `json:"Command"`  // the arguments of the first PE, from argv[0]
	Start      time.Time       `json:"Start"`
	Interval   time.Duration   `json:"Interval"` // the CPU time that one sample stands for
	PEs        int             `json:"PEs"`      // ranks in the job, whether they recorded or not
	Launcher   string          `json:"Launcher"` // such as "Open MPI"; empty for a serial run
	UsesMPI    bool            `json:"UsesMPI"`  // an MPI library was loaded
	CPU        CPU             `json:"CPU"`      // of the first PE
	Settings   settings.Values `json:"Settings"` // the PAT_RT_ variables in force
	Counters   []string        `json:"Counters"` // names of the metrics from FirstCounter on
	PatVersion string          `json:"PatVersion"`
	Span       *Span           `json:"Span,omitempty"`     // nil unless the experiment was cut afterwards
	Ceilings   *Ceilings       `json:"Ceilings,omitempty"` // of the first PE's type of node; nil where they were not measured
	Overflow   *Overflow       `json:"Overflow,omitempty"` // nil unless an event was sampled
	Trace      *Trace          `json:"Trace,omitempty"`    // nil unless it has logs, which conversion has replayed
	Imported   bool            `json:"Imported"`           // read from a pprof profile, so there are no facts about processes
}

// CPU describes the processor.
type CPU struct {
	Model      string `json:"Model"`
	MHz        int    `json:"MHz"`
	VectorBits int    `json:"VectorBits"`          // the widest vector unit
	IsArm      bool   `json:"IsArm,omitempty"`     // AArch64, and not x86-64
	PageBytes  int    `json:"PageBytes,omitempty"` // 0 for 4096
}

// Note is something that a reader must know in order to trust the numbers.
type Note struct {
	Kind NoteKind `json:"Kind"`
	Text string   `json:"Text"` // whole sentences: what happened, and the next step
	PEs  []int    `json:"PEs"`  // those it concerns; empty for all
}

// NoteKind lets a program tell notes apart without reading their text.
type NoteKind string

// The kinds of note. Readers show one that they do not know like any other.
const (
	MissingRank      NoteKind = "missing-rank"
	DamagedFile      NoteKind = "damaged-file"
	ChangedBinary    NoteKind = "changed-binary" // rebuilt or removed since the run, so left unnamed
	PartialDebugInfo NoteKind = "partial-debug-info"
	FoldedFunctions  NoteKind = "folded-functions"
	RefusedFunction  NoteKind = "refused-function"
	LibraryNotTraced NoteKind = "copy-not-loaded" // a library that was planned for was not loaded
	MissingCounter   NoteKind = "missing-counter"
	MissingRegions   NoteKind = "missing-regions" // OpenMP regions ran, but could not be measured
	UnwrappedMPI     NoteKind = "unwrapped-mpi"
	CostlyWrappers   NoteKind = "costly-wrappers" // counting library calls took a large part of the run
	UncountedIO      NoteKind = "uncounted-io"    // bytes went by a way that no wrapper sees
	Mismatch         NoteKind = "mismatch"        // two measures of one time differ by more than chance allows
	PartialTrace     NoteKind = "partial-trace"   // it ends early, or lacks the other end of some messages
	RuntimeWarning   NoteKind = "runtime-warning"
)
