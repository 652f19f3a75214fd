// Package known makes random programs whose profile is known: the calls and trips from walking the program here, and
// the times from a ledger that the program keeps as it runs.
package known

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Program is a call graph with time planted in it. A seed always gives the same one.
type Program struct {
	// Files holds the sources by name.
	Files map[string]string
	// Visits are all the calls of functions and the hits of loops.
	Visits []Visit
	// Recursive holds the functions that lie on a circle of calls.
	Recursive map[string]bool

	units      []*unit
	functions  []*function // main is the first
	statements []*statement
	fuel       int64 // how many calls on a path may go back to an earlier function
	places     map[int64]*place
}

// unit is a source file.
type unit struct {
	file      string
	isLibrary bool
}

type function struct {
	name     string
	unit     *unit
	form     form
	isStatic bool
	body     []*statement
}

// form says how a function is entered.
type form int

const (
	plain    form = iota
	entry         // main
	inlined       // into its one caller
	comparer      // by qsort
	routine       // of a thread
	holder        // of a thread, which holds a mutex throughout
	writer        // of a thread, which writes to a pipe at its end
	tiny          // too short to time
)

type statement struct {
	id     int64
	action action
	style  int // which of the ways to write it
	callee *function
	body   []*statement // of a loop; or what is done while a thread or a child runs
	count  int64        // the least trips of a loop
	length time.Duration

	line, lastLine int    // the last is a loop's, or that on which main calls a spawned function
	waitLines      [4]int // by the wait's number
}

type action int

const (
	call action = iota
	callBack
	callPointer
	loop
	spin
	sleep
	burst // a loop of many short trips, with a tiny callee or none
	sort
	thread
	fork
	spawn
)

// These keep a program within a second, and its threads few enough for Pat to keep them apart.
const (
	spinTime, sleepTime   = 160 * time.Millisecond, 120 * time.Millisecond
	fewestLaps, mostLaps  = 14, 44
	mostThreads, mostWalk = 14, 2000
)

// New returns the program of a seed.
func New(seed uint64) *Program {
	random := rand.New(rand.NewPCG(seed, 1))
	for {
		p := draw(random, seed)
		if w := p.walk(); w.fits() {
			w.scale(spin, spinTime)
			w.scale(sleep, sleepTime)
			p.write()
			w = p.walk() // now with lines
			p.Visits, p.Recursive, p.places = w.visits, w.recursive, w.places
			return p
		}
	}
}

type drawer struct {
	*rand.Rand
	*Program
	shared []*function // those that any other may call
}

// Seeds take the mixes of languages in turn, so that a few cover them all.
func draw(random *rand.Rand, seed uint64) *Program {
	d := drawer{Rand: random, Program: &Program{fuel: 1 + random.Int64N(3)}}
	d.units = [][]*unit{
		{{file: "app.c"}, {file: "library.cc", isLibrary: true}},
		{{file: "app.cc"}, {file: "part.f90"}},
		{{file: "app.c"}},
		{{file: "app.c"}, {file: "library.c", isLibrary: true}, {file: "part.f90"}},
		{{file: "app.cc"}, {file: "library.c", isLibrary: true}},
	}[seed%5]
	d.shared = []*function{d.function(entry, d.units[0])}
	for i := range 4 + d.IntN(6) {
		d.shared = append(d.shared, d.function(plain, d.units[i%len(d.units)]))
	}
	for i, f := range d.shared {
		f.body = d.block(i, 2)
	}
	for i, f := range d.shared[1:] {
		caller := d.shared[d.IntN(i+1)]
		caller.body = slices.Insert(caller.body, d.IntN(len(caller.body)+1), d.statement(call, f))
	}
	for _, f := range d.functions {
		each(f.body, func(s *statement) {
			if s.callee != nil && (s.callee.unit != f.unit || s.action == spawn) {
				s.callee.isStatic = false
			}
		})
	}
	return d.Program
}

func each(block []*statement, visit func(*statement)) {
	for _, s := range block {
		visit(s)
		each(s.body, visit)
	}
}

func (d drawer) function(form form, in *unit) *function {
	f := &function{name: fmt.Sprint("f", len(d.functions)), unit: in, form: form, isStatic: form != plain || d.IntN(2) == 0}
	if form == entry {
		f.name = "main"
	}
	d.functions = append(d.functions, f)
	return f
}

// A statement has room after its number for those of its waits.
func (d drawer) statement(action action, callee *function) *statement {
	s := &statement{id: 4*int64(len(d.statements)) + 4, action: action, style: d.IntN(60), callee: callee}
	d.statements = append(d.statements, s)
	return s
}

// block draws statements for a shared function, or for one that only it uses.
func (d drawer) block(owner, depth int) (block []*statement) {
	for range 1 + d.IntN(2) {
		if s := d.draw(owner, depth); s != nil {
			block = append(block, s)
		}
	}
	return block
}

var actions = []action{call, call, callBack, callPointer, loop, loop, spin, spin, spin, spin, spin, spin, sleep, sleep,
	burst, sort, thread, thread, thread, fork, spawn}

func (d drawer) draw(owner, depth int) *statement {
	in, later := d.shared[owner].unit, d.shared[owner+1:]
	action := actions[d.IntN(len(actions))]
	if in.isFortran() {
		action = actions[d.IntN(slices.Index(actions, spin))]
	}
	if depth == 0 && (action == loop || action >= sort) || len(later) == 0 && slices.Contains(needsCallee, action) ||
		owner == 0 && action == callBack {
		if action = spin; in.isFortran() {
			return nil
		}
	}
	s := d.statement(action, nil)
	own := func(form form) {
		s.callee = d.function(form, in)
		s.callee.body = d.block(owner, depth-1)
	}
	switch action {
	case call, callPointer, fork, spawn:
		if s.callee = later[d.IntN(len(later))]; action == call && depth == 1 && s.style%2 == 0 && !in.isFortran() {
			own(inlined)
		}
	case callBack:
		s.callee = d.shared[owner-d.IntN(2)*d.IntN(owner)]
	case loop:
		s.count, s.body = 1+d.Int64N(2), d.block(owner, depth-1)
	case spin, sleep:
		s.length = time.Duration(1+d.IntN(3)*d.IntN(4)) * time.Millisecond
	case burst:
		if s.count = 100_000 + d.Int64N(400_000); s.style%3 > 0 {
			s.callee = d.function(tiny, in)
		}
	case sort:
		own(comparer)
	case thread:
		own([]form{routine, holder, writer}[s.style%3])
	}
	if action >= thread && (s.callee.form == routine || s.callee.form == plain) && d.IntN(2) == 0 {
		s.body = d.block(owner, 0)
	}
	return s
}

var needsCallee = []action{call, callPointer, fork, spawn}
