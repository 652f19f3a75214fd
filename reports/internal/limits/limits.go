// Package limits says what holds each hot loop back. It prices the work that was logged of a loop by the ceilings of
// the machine, once for each resource, and compares with the time that the loop took. docs/loop-limits.md has the method.
package limits

import (
	"cmp"
	"context"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/machine"
	"pat/reports/internal/scan"
)

// Limit is the one thing that holds a loop back, in the words of the JSON and CSV reports.
type Limit string

// The limits.
const (
	Bandwidth  Limit = "memory-bandwidth" // of memory or of the last cache
	Latency    Limit = "memory-latency"
	Stride     Limit = "stride"
	Scalar     Limit = "scalar" // it would gain from vectors
	Divide     Limit = "divide" // or square root
	Dependency Limit = "dependency"
	Branches   Limit = "branches"
	Calls      Limit = "calls"
	Peak       Limit = "peak" // of the vectors that it was compiled for
	Unknown    Limit = "unknown"
)

// Obstacle is something that keeps a scalar loop scalar.
type Obstacle string

// The obstacles, the hardest first.
const (
	Recurrence Obstacle = "recurrence"
	Call       Obstacle = "call"
	Gather     Obstacle = "gather"
	Branch     Obstacle = "branch"
	LongStride Obstacle = "stride"
	Reduction  Obstacle = "reduction"
)

// Loop is a hot loop, judged. Its counts are of its own instructions, without inner loops and callees. Its times
// take in the callees, but not their hot loops, which have rows of their own, nor MPI, I/O and OpenMP.
//
// Times in seconds are means over the PEs, on the clock of the profile. A figure of 0 is not known,
// but that Flops and Bytes are known wherever there is Work.
type Loop struct {
	Index int              // in Experiment.Loops
	Work  *experiment.Work // nil when none of its trips were logged

	Seconds float64
	Share   float64 // of the profile's total, from 0 to 1
	Called  float64 // the part of Seconds in callees
	Kernel  float64 // the part that is put down to page faults
	Ceiling float64 // what Seconds would be were the limit lifted, or reached where it cannot be; never more than Seconds
	Wide    float64 // what it would be with this CPU's full vectors; Seconds where they would not help, or need other source

	Trips       float64 // of all a PE's threads
	TripsAHit   float64
	Nanoseconds float64 // of CPU time, a trip
	Cycles      float64 // the same
	Flops       float64 // a trip
	Bytes       float64 // a trip
	FromMemory  float64 // bytes a trip that come from beyond the caches, in whole lines
	Threads     float64 // of a PE that run it at once
	Streams     float64 // threads of a node that do
	GFLOPS, GBs float64 // of a PE, with all those threads

	EstimatedTime, EstimatedTrips, EstimatedFlops, EstimatedBytes bool

	VectorBits int // 0 for scalars
	Pattern    experiment.Pattern
	Stride     int64  // in bytes, when Pattern is Strided
	WorkingSet int64  // in bytes, of one thread; always an estimate
	Level      string // the name of the farthest level that much of its data comes from

	Limit Limit
	Why   string // the evidence for the limit, or what is lacking for one: a clause with no capital or full stop
	Line  int    // of the access, divide, branch, call or step of a chain that is the limit; or None
	Costs Costs

	Obstacles     []Obstacle // of a scalar loop, the hardest first; none where nothing shows
	FixedDivisor  bool       // most of its divides are by a value that is the same on every trip
	SharedDivisor bool       // a fair part of the others repeat a divisor within a trip
	Swappable     bool       // its strided access would have unit stride in the loop around it
	ShortRuns     bool       // its latency is that of rows or blocks that lie apart, more than of single loads
	Callees       []Callee   // the dearest first
}

// Costs is the cycles that a trip would take if one resource alone counted.
type Costs struct {
	Issue     float64 // the width of the core, and its ports
	Divide    float64
	Chain     float64
	Branches  float64 // lost to mispredictions
	Bandwidth float64 // for the lines of unit stride, and the used bytes of the others
	Stride    float64 // for the lines of strided accesses, at most
	Latency   float64 // for those of irregular ones, beyond the first cache, at most
}

// Callee is a function that a loop calls, with all below it.
type Callee struct {
	Function int // in Experiment.Functions
	Line     int // of the call that takes the most time, or None
	Seconds  float64
}

// HotShare is the least share of the profile that gives a loop a row.
const HotShare = 0.01

// Of judges the hot loops of a traced run, in a reading of its own.
func Of(ctx context.Context, e *experiment.Experiment, m *machine.Machine) ([]Loop, error) {
	s := NewSurvey(e, m)
	if err := scan.Values(ctx, e.Blocks, nil, s); err != nil {
		return nil, err
	}
	return s.Loops(), nil
}

// Loops judges the hot loops once the reading is over, and lists them by time. A sampled run has no Work, so only
// calls can be named there.
func (s *Survey) Loops() []Loop { return s.LoopsAbove(HotShare) }

// LoopsAbove is Loops for those with another least share.
func (s *Survey) LoopsAbove(share float64) []Loop {
	s.takeRealClock()
	loops, scopes := s.measure(), s.scopes()
	s.priceMemory(loops)
	s.chargeKernel(loops)
	var rows []Loop
	for _, l := range loops {
		if l.Share > 0 && l.Share >= share {
			s.judge(l)
			s.confirm(l, scopes)
			rows = append(rows, l.Loop)
		}
	}
	slices.SortStableFunc(rows, func(a, b Loop) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return rows
}

func ratio(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}
