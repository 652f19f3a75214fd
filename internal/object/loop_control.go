package object

// In machine code, leaving "while (a && b)" because b is false looks like a break at the start of the body. Only the first
// is no trip. The source tells them apart: by line and column, a branch belongs to the loop's control or to its body.
//
// An optimiser turns a loop so that a test of its control may come before the body or after it. A store, a call or a branch
// of the body shows which, since none of those is run on speculation. Mere arithmetic may be, so it counts for less.

import (
	"slices"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/statements"
)

// Exits says which ways out of a loop come ahead of its body, and so end no trip.
type Exits struct {
	Tests    []Addr // their branches
	Doubtful bool   // some way out may be of either kind
}

// point is a place in the source, with its column.
type point struct {
	file string
	statements.Point
}

// points returns where an address lies at each depth of inlining.
func (f *File) points(address Addr) (points []point) {
	units := f.debug.units()
	if units == nil {
		return nil
	}
	add := func(place Place, column int) {
		if place.Line != 0 {
			points = append(points, point{place.File, statements.Point{Line: place.Line, Column: column}})
		}
	}
	f.readDebug(func() error {
		calls, err := units.Calls(uint64(address))
		for _, call := range calls {
			add(call.Site, call.Column)
		}
		place, _ := units.Line(uint64(address))
		column, _ := units.Column(uint64(address))
		add(place, column)
		return err
	})
	return points
}

// A judge decides on the exits of one loop.
type judge struct {
	*File
	loop      *Loop
	g         *flow.Graph
	statement *statements.Loop // or nil
	works     map[int]work     // by block
}

// work is how surely some code belongs to the body.
type work int

const (
	noWork work = iota
	arithmetic
	effects
)

// Exits judges the ways out of a loop.
func (f *File) Exits(loop *Loop) (exits Exits) {
	j := judge{File: f, loop: loop, g: loop.graph, works: map[int]work{}}
	var blocks []int
	for _, edge := range j.g.Loops[loop.index].Exits {
		if edge.Kind != flow.Exception && j.g.Blocks[edge.From].Loop == loop.index && !slices.Contains(blocks, edge.From) {
			blocks = append(blocks, edge.From)
		}
	}
	if j.statement = j.findStatement(blocks); j.statement != nil && j.statement.Control.NeverAhead {
		return exits
	}
	for _, block := range blocks {
		isTest, isSure := j.bySource(block, blocks)
		if isTest {
			exits.Tests = append(exits.Tests, j.branch(block).Address)
		}
		exits.Doubtful = exits.Doubtful || !isSure
	}
	return exits
}

func (j *judge) branch(block int) cpu.Inst { return j.g.Insts[j.g.Blocks[block].Limit-1] }

func (j *judge) liesIn(inst cpu.Inst, holds func(statements.Point) bool) bool {
	return slices.ContainsFunc(j.points(inst.Address), func(p point) bool { return p.file == j.loop.Place.File && holds(p.Point) })
}

func (j *judge) controls(s *statements.Loop, block int) bool {
	return j.liesIn(j.branch(block), s.Control.Holds) || j.liesIn(j.g.Decider(block), s.Control.Holds)
}

// findStatement returns the one whose control is a way out, or else an endless one around the loop.
func (j *judge) findStatement(exits []int) (endless *statements.Loop) {
	all, line := j.loopStatements(j.loop.Place.File), j.loop.Place.Line
	for i := 0; i < len(all) && all[i].First <= line; i++ {
		switch s := &all[i]; {
		case !s.Holds(line):
		case s.Controls(line) && slices.ContainsFunc(exits, func(block int) bool { return j.controls(s, block) }):
			return s
		case s.Control.NeverAhead && !slices.ContainsFunc(exits, j.sharesPoint):
			endless = s
		default:
			endless = nil
		}
	}
	return endless
}

// sharesPoint reports whether a block's test has the very place of the rest of the block, as what a macro makes has.
func (j *judge) sharesPoint(block int) bool {
	at := j.points(j.branch(block).Address)
	return len(at) > 0 && !slices.ContainsFunc(j.g.Loops[j.loop.index].Blocks, func(other int) bool {
		return !slices.Equal(j.points(j.branch(other).Address), at)
	}) && len(j.g.Loops[j.loop.index].Blocks) > 1
}

func (j *judge) inBody(p statements.Point) bool {
	return p.Compare(j.statement.Control.To) > 0 && p.Line <= j.statement.End
}

func (j *judge) workIn(blocks []int) (most work) {
	for _, block := range blocks {
		if _, known := j.works[block]; !known {
			j.works[block] = noWork
			for _, inst := range j.g.Code(block) {
				if inst.IsPadding() || inst.Flow == cpu.Jump || !j.liesIn(inst, j.inBody) {
					continue
				}
				if j.works[block] = arithmetic; flow.Stores(inst) || inst.IsCall() || inst.Flow == cpu.Branch && !j.controls(j.statement, block) {
					j.works[block] = effects
					break
				}
			}
		}
		if most = max(most, j.works[block]); most == effects {
			break
		}
	}
	return most
}

func (j *judge) bySource(block int, exits []int) (isTest, isSure bool) {
	g, index := j.g, j.loop.index
	switch {
	case j.statement == nil:
		return j.byCode(block)
	case !j.controls(j.statement, block) && j.liesIn(j.branch(block), j.inBody):
		return false, true
	case !j.controls(j.statement, block):
		return j.byCode(block)
	}
	before := j.workIn(g.Before(index, block))
	if before == effects {
		return false, true
	}
	switch after := j.workIn(g.After(index, block)); {
	case after > before:
		return true, true
	case j.workIn(g.Loops[index].Blocks) == noWork && !j.hasColumns(block): // the body may be on the control's line
		return j.byCode(block)
	case !g.EndsPass(index, block) && after == before:
		return true, before == noWork || j.testsData(block)
	}
	// The body seems to come first. But for that, each test must also have been made on the way in, unless its result is known.
	follows := slices.ContainsFunc(exits, func(other int) bool {
		return other != block && j.workIn(g.After(index, other)) >= max(j.workIn(g.Before(index, other)), arithmetic)
	})
	return !follows && (before == noWork || j.testsData(block)) && !j.isGuarded(), true
}

// testsData also takes what the control itself loads and then works on, as for a range or in floating point.
func (j *judge) testsData(block int) bool {
	return j.g.TestsData(block) || j.hasColumns(block) && slices.ContainsFunc(j.g.LoadsTested(block), func(load cpu.Inst) bool {
		return j.liesIn(load, j.statement.Control.Holds)
	})
}

func (j *judge) hasColumns(block int) bool {
	return !j.statement.Fortran && slices.ContainsFunc(j.points(j.branch(block).Address), func(p point) bool { return p.Column != 0 })
}

// isGuarded reports whether a test of the control comes shortly before the loop.
func (j *judge) isGuarded() bool {
	const reach = 8 // blocks
	edges := slices.Clone(j.g.Loops[j.loop.index].Entries)
	for i := 0; i < min(len(edges), reach); i++ {
		if from := edges[i].From; from != flow.None && !j.g.InLoop(from, j.loop.index) {
			if j.branch(from).Flow == cpu.Branch && (j.statement == nil || j.controls(j.statement, from)) {
				return true
			}
			edges = append(edges, j.g.Blocks[from].Preds...)
		}
	}
	return false
}

// byCode has no statement to go by, as in a macro or with no source. It guesses from lines, where there are any.
func (j *judge) byCode(block int) (isTest, isSure bool) {
	g, index := j.g, j.loop.index
	if block == g.Loops[index].Test {
		return true, true
	}
	if slices.ContainsFunc(g.Before(index, block), func(b int) bool { return slices.ContainsFunc(g.Code(b), flow.Stores) }) {
		return false, true
	}
	if g.EndsPass(index, block) {
		return false, !g.TestsData(block) || j.isGuarded()
	}
	if !slices.ContainsFunc(g.Loops[index].Exits, func(e flow.Edge) bool { return e.From != block && e.Kind != flow.Exception }) {
		return true, !slices.ContainsFunc(g.Before(index, block), func(b int) bool { return g.Blocks[b].Loop != index })
	}
	// A test is on the line of another way out, which a break seldom is.
	at := j.places(j.branch(block).Address)
	return at != nil && slices.ContainsFunc(g.Loops[index].Exits, func(other flow.Edge) bool {
		return other.From != block && slices.Equal(j.places(j.branch(other.From).Address), at)
	}), false
}
