// Package work turns the bursts of one process into the work of its loops: what a trip runs, how it moves through
// memory, and what it waits for. Nothing here depends on the CPU that ran them, beyond its instructions.
package work

import (
	"cmp"
	"slices"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/object/burst"
	"pat/internal/object/dataflow"
)

// Analysis takes bursts one by one, and keeps only sums of them.
type Analysis struct {
	// NestAt returns the loops that hold an instruction, outermost first.
	NestAt func(*object.File, object.Addr) []*object.Loop
	// VectorBits is the width of the core's vectors, on which scalable instructions depend.
	VectorBits int

	code  map[place]*instruction
	known map[*object.Loop]*Loop
	loops []*Loop // as they were met
	run   run
}

type place struct {
	file    *object.File
	address object.Addr
}

// Loop is what the bursts show of one. Each burst counts as often as its weight.
type Loop struct {
	*object.Loop
	File *object.File
	// Work is nil unless a whole trip was logged. Its lines are left to the caller, who finds them by Culprits.
	Work *experiment.Work
	// Culprits holds an address for each of Work.Lines, or 0.
	Culprits [5]object.Addr

	// These take in the trips that a burst cut short, so their ratios hold between loops.
	Runs    int64 // of its body
	Exits   int64
	Around  *Loop // its parent, or else a loop that called its function; or nil
	Returns int64 // from its function, if it has no parent

	starts, runsSeen, exitsSeen, returnsSeen int // bursts that began in it, and those three, with no weights
	// The fewest trips of a hit that lay wholly in a burst, and the most of any.
	fewest, most int32
	paces        []pace

	own      []*instruction // those that ran
	allFlops int            // of all its own instructions, whether they ran or not
	sizes    widths
	longest  stretch // of the burst at hand
}

// Pace returns the nanoseconds of a trip, with its callees but not its inner loops, as timed after bursts; or 0.
func (l *Loop) Pace() float64 {
	if len(l.paces) == 0 {
		return 0
	}
	slices.SortFunc(l.paces, func(a, b pace) int { return cmp.Compare(a.each, b.each) })
	if p := l.paces[len(l.paces)/4]; p.isOwn { // a cold start or a lost core only ever adds to it
		return p.each
	}
	return 0
}

// fewestSeen is the events from which a ratio to them is believed.
const fewestSeen = 12

// TripsAHit returns the mean, or 0 when the bursts saw too few hits end.
func (l *Loop) TripsAHit() float64 {
	switch {
	case l.fewest > 0 && l.fewest == l.most:
		return float64(l.most)
	case l.exitsSeen >= fewestSeen:
		return float64(l.Runs) / float64(l.Exits)
	}
	return 0
}

// ratioOf is 0 where the divisor was seen too seldom, as the ends of long loops are, unless the two always came together.
func ratioOf(count, divisor int64, seen int) float64 {
	if divisor == 0 || seen < fewestSeen && count != divisor {
		return 0
	}
	return float64(count) / float64(divisor)
}

// HitsACall returns the mean for a loop with no parent, or 0 when the bursts cannot tell.
func (l *Loop) HitsACall() float64 { return ratioOf(l.Exits, l.Returns, l.returnsSeen) }

// HitsATripAround returns the mean, or 0 when the bursts cannot tell.
func (l *Loop) HitsATripAround() float64 { return ratioOf(l.Exits, l.Around.Runs, l.Around.runsSeen) }

// instruction is one of the code, with what the bursts have shown of it.
type instruction struct {
	dataflow.Op
	place
	nest     []*Loop
	loop     *Loop // the innermost of those, or nil
	isHeader bool
	second   *instruction // half of a pair, which is a step of its own
	isSecond bool
	next     *instruction // that ran after it last time

	access *access
	branch *branch
	node   node
}

// step is one run of an instruction.
type step struct {
	*instruction
	data    uint64
	depth   int32
	trip    int32 // of its innermost loop, or none
	sources int32 // where its own end in run.sources
}

const none = -1

// run is the burst at hand. Its memory serves the next one too.
type run struct {
	weight  int64
	thread  int32
	steps   []step
	trips   []trip
	loops   []*Loop // that have trips in it
	sources []source
	lines   map[uint64]*line
	fetched int64 // how many lines have been, so far
	stores  map[uint64]int32
	timing  []timing
}

// Add takes in a burst.
func (a *Analysis) Add(b burst.Burst) {
	r := &a.run
	r.weight, r.thread, r.steps = min(max(b.Weight, 1), 1<<20), b.Thread, r.steps[:0]
	last := new(instruction)
	for _, s := range b.Steps {
		if last.next == nil || last.next.address != s.Address {
			last.next = a.instructionAt(place{b.File, s.Address})
		}
		last = last.next
		r.steps = append(r.steps, step{instruction: last, data: s.Data, depth: s.Depth})
		if half := last.second; half != nil {
			r.steps = append(r.steps, step{instruction: half, data: s.Data + uint64(half.Loaded+half.Stored), depth: s.Depth})
		}
	}
	if r.findTrips(); len(r.trips) == 0 {
		return
	}
	r.takePace(b.TripTime)
	r.keepWorthwhile()
	r.findStretches()
	r.findPatterns()
	r.followLines()
	r.predictBranches()
	r.findSources()
	r.findPath()
	for _, l := range r.loops {
		r.findCarried(l)
	}
	r.count()
}

// Counted is the mean trips of a loop in one of its hits, and in one hit of the loop around it. Each is 0 unless it was counted.
type Counted struct{ Hit, Sweep float64 }

// Loops ends the analysis. It needs the most bytes that the process had in memory, or 0.
func (a *Analysis) Loops(resident int64, counted func(*Loop) Counted) []*Loop {
	for _, l := range a.loops {
		if l.Work.Trips == 0 {
			l.Work = nil
			continue
		}
		l.Work.VectorBits, l.Work.ElementBits = l.sizes.vector(), l.sizes.element()
		l.concludeBranches()
		l.concludeTraffic(resident, counted(l))
	}
	return a.loops
}

func (a *Analysis) instructionAt(p place) *instruction {
	if i := a.code[p]; i != nil {
		return i
	}
	if a.code == nil {
		a.code, a.known = map[place]*instruction{}, map[*object.Loop]*Loop{}
	}
	i := &instruction{Op: opAt(p, a.VectorBits), place: p}
	for _, found := range a.NestAt(p.file, p.address) {
		i.loop = a.loopOf(p.file, found, i.loop)
		i.nest = append(i.nest, i.loop)
	}
	if i.loop != nil {
		i.isHeader, i.loop.own = p.address == i.loop.Address, append(i.loop.own, i)
	}
	if i.Loaded+i.Stored > 0 && !i.OnStack {
		i.access = new(access)
	}
	if i.Transfer == dataflow.Branch {
		i.branch = new(branch)
	}
	if i.Second != 0 {
		i.split()
	}
	a.code[p] = i
	return i
}

func (i *instruction) split() {
	i.second = &instruction{place: i.place, nest: i.nest, loop: i.loop, isSecond: true, access: new(access)}
	if i.Op, i.second.Op = i.Halves(); i.loop != nil {
		i.loop.own = append(i.loop.own, i.second)
	}
}

func (a *Analysis) loopOf(file *object.File, found *object.Loop, parent *Loop) *Loop {
	l := a.known[found]
	if l == nil {
		l = &Loop{Loop: found, File: file, Work: experiment.NewWork(), Around: parent}
		for address := range found.Instructions() {
			l.allFlops += int(opAt(place{file, address}, a.VectorBits).Flops)
		}
		a.known[found], a.loops = l, append(a.loops, l)
	}
	return l
}

// The indexes of Culprits.
const (
	strideCulprit = iota
	scatterCulprit
	divideCulprit
	chainCulprit
	branchCulprit
)
