package known

import (
	"cmp"
	"slices"
	"time"
)

// Step is a function on a call path or, with a line, a loop of that function.
type Step struct {
	Function string
	Line     int // of a function: where the path goes on from it
	Loop     int
	// LoopEnd is the last line of a loop, which may hold its test and so give it its name.
	LoopEnd   int
	IsInlined bool
	// IsShort is set for a function that Pat may count with no clock, and so with no caller.
	IsShort bool
}

// Library stands for any function that was not generated.
const Library = "(library)"

// Path goes from main, or from a thread's routine, inwards.
type Path []Step

func (p Path) with(s Step) Path { return append(slices.Clip(p), s) }

// onLine moves the innermost function to a line.
func (p Path) onLine(line int) Path {
	p = slices.Clone(p)
	for i := range slices.Backward(p) {
		if p[i].Loop == 0 {
			p[i].Line = line
			break
		}
	}
	return p
}

// Visit is some calls of the function at the end of a path, or one hit of its loop.
type Visit struct {
	Path         Path
	Calls, Trips int64
}

// Cause is what a thread waits for.
type Cause string

// The causes, in Pat's words where it has one.
const (
	Sleep     Cause = "sleep"
	Mutex     Cause = "lock"
	Semaphore Cause = "condition"
	Pipe      Cause = "pipe"
	Join      Cause = "join"
	Child     Cause = "child"
)

// place is what the ledger charges a lap to.
type place struct {
	paths  []Path // its time is on these, in shares that are not known
	cause  Cause
	holder string
	laps   int
}

// walker does what the program will do.
type walker struct {
	recursive     map[string]bool
	visits        []Visit
	places        map[int64]*place
	runs          map[*statement]int
	laps, threads int
}

// These two are ledger_step and ledger_trips.
func step(at, statement int64) int64 { return (at*1021 + statement) % 4503599627370449 }
func trips(at, least int64) int64    { return least + at%3 }

const firstPlace = 1

// frame is where a walk stands.
type frame struct {
	path     Path
	function string // the one that the machine runs, and whose loops are named after it
	at, fuel int64
}

func (p *Program) walk() *walker {
	w := &walker{recursive: map[string]bool{}, places: map[int64]*place{}, runs: map[*statement]int{}}
	main := p.functions[0]
	w.places[firstPlace] = &place{paths: []Path{{{Function: main.name}}}}
	w.enter(main, frame{at: firstPlace, fuel: p.fuel})
	return w
}

func (w *walker) fits() bool {
	spins := 0
	for s, runs := range w.runs {
		if s.action == spin {
			spins += runs
		}
	}
	return len(w.visits) < mostWalk && w.threads <= mostThreads && w.laps <= mostLaps && w.laps >= fewestLaps && spins > 5
}

// scale makes the statements of one kind take so long in all.
func (w *walker) scale(action action, total time.Duration) {
	var sum time.Duration
	for s, runs := range w.runs {
		if s.action == action {
			sum += s.length * time.Duration(runs)
		}
	}
	for s := range w.runs {
		if s.action == action {
			s.length = s.length * total / sum
		}
	}
}

func (w *walker) enter(f *function, from frame) {
	if first := slices.IndexFunc(from.path, func(s Step) bool { return s.Function == f.shownName() }); first >= 0 {
		for _, s := range from.path[first:] {
			w.recursive[s.Function] = true
		}
	}
	from.path = from.path.with(Step{Function: f.shownName(), IsInlined: f.form == inlined, IsShort: len(f.body) == 0})
	if f.form != inlined {
		from.function, w.visits = f.shownName(), append(w.visits, Visit{Path: from.path, Calls: 1})
	}
	w.block(f.body, from)
}

func (w *walker) block(block []*statement, here frame) {
	for _, s := range block {
		if len(w.visits) < mostWalk {
			w.runs[s]++
			w.do(s, here)
		}
	}
}

func (w *walker) lap(at int64, cause Cause, paths ...Path) {
	if w.places[at] == nil {
		w.places[at] = &place{paths: paths, cause: cause}
	}
	w.places[at].laps++
	w.laps++
}

func (w *walker) do(s *statement, here frame) {
	here.path = here.path.onLine(s.line)
	next := here
	next.at = step(here.at, s.id)
	wait := func(number int64, cause Cause) {
		path := here.path.onLine(cmp.Or(s.waitLines[number], s.line))
		w.lap(step(here.at, s.id+number), cause, path, path.with(Step{Function: Library}))
	}
	switch s.action {
	case call, callPointer, sort:
		w.enter(s.callee, next)
	case callBack:
		if next.fuel--; next.fuel >= 0 {
			w.enter(s.callee, next)
		}
	case loop:
		here.path = w.hit(s, here)
		for range trips(here.at, s.count) {
			w.block(s.body, here)
		}
	case spin:
		w.lap(next.at, "", here.path)
	case sleep:
		wait(0, Sleep)
	case burst:
		paths := []Path{here.path, w.hit(s, here)}
		if s.callee != nil {
			paths = append(paths, paths[1].with(Step{Function: s.callee.shownName(), IsShort: true}))
			w.visits = append(w.visits, Visit{Path: paths[2], Calls: trips(here.at, s.count)})
		}
		w.lap(next.at, "", paths...)
	case thread:
		w.threads++
		next.path = nil
		w.enter(s.callee, next)
		w.block(s.body, here)
		switch s.callee.form {
		case holder:
			wait(1, Semaphore)
			wait(2, Mutex)
			w.places[step(here.at, s.id+2)].holder = s.callee.shownName()
		case writer:
			wait(1, Pipe)
		}
		wait(3, Join)
	case fork, spawn:
		w.threads++
		if s.action == spawn {
			next.path = Path{{Function: "main", Line: s.lastLine}}
			w.visits = append(w.visits, Visit{Path: next.path, Calls: 1})
		}
		w.places[next.at] = &place{paths: []Path{next.path}} // where it exits
		w.enter(s.callee, next)
		w.block(s.body, here)
		wait(3, Child)
	}
}

func (w *walker) hit(s *statement, here frame) Path {
	path := here.path.with(Step{Function: here.function, Loop: s.line, LoopEnd: s.lastLine})
	w.visits = append(w.visits, Visit{path, 1, trips(here.at, s.count)})
	return path
}
