package object

// Compilers give a loop's own line to the test that ends it, and that is nearly always the answer. But gcc gives no
// line to the test of an OpenMP loop, which then inherits one from the body. So where the source is at hand, we check
// that the line holds a loop statement. If not, we take the statement that encloses the loop's instructions.

import (
	"cmp"
	"slices"
	"sync"

	"pat/internal/object/flow"
	"pat/internal/object/statements"
	"pat/internal/paths"
)

// testPlace returns the place of a loop's test. Other ways out have lines in the body, which come later,
// or in functions that were inlined there.
func (f *File) testPlace(g *flow.Graph, index int) Place {
	var best []Place
	loop := &g.Loops[index]
	for _, edge := range slices.Concat(loop.Backs, loop.Exits) {
		if edge.Kind == flow.Exception || g.Blocks[edge.From].Loop != index {
			continue
		}
		code := g.Code(edge.From)
		places := f.places(code[len(code)-1].Address)
		last := len(places) - 1
		if last >= 0 && (best == nil || cmp.Or(len(places)-len(best), places[last].Line-best[len(best)-1].Line) < 0) {
			best = places
		}
	}
	if best == nil {
		best = f.places(loop.Address)
	}
	if best == nil {
		return Place{}
	}
	return best[len(best)-1]
}

// places returns where an address lies at each depth of inlining, outermost first, short of system headers.
func (f *File) places(address Addr) []Place {
	at, inlines := f.Source(address)
	if at.Line == 0 {
		return nil
	}
	places := []Place{at}
	for _, inline := range inlines {
		if inline.At.Line != 0 && !paths.IsSystemHeader(inline.At.File) {
			places = append(places, inline.At)
		}
	}
	return places
}

func (f *File) loopStatements(path string) []statements.Loop {
	read, _ := f.statements.LoadOrStore(path, sync.OnceValue(func() []statements.Loop { return statements.Read(path) }))
	return read.(func() []statements.Loop)()
}

// enclosure is a loop statement that encloses some of a machine loop's instructions.
type enclosure struct {
	statement *statements.Loop
	file      string
	votes     int
	depth     int // how many statements enclose it
}

// findStatement corrects a loop's Place, given the statements that the loops inside it stand for.
func (f *File) findStatement(loop *Loop, taken []*statements.Loop) *statements.Loop {
	if loop.Place.Line == 0 || len(f.loopStatements(loop.Place.File)) == 0 {
		return nil
	}
	candidates, oneLine := f.poll(loop)
	most := 0
	for _, c := range candidates {
		most = max(most, c.votes)
	}
	var best *enclosure
	for _, c := range candidates {
		s := c.statement
		if slices.Contains(taken, s) {
			continue
		}
		if c.file == loop.Place.File && s.Controls(loop.Place.Line) && (2*c.votes >= most || !inOpenMP(candidates)) {
			best = c
			break
		}
		wholeArrays := oneLine && s.Fortran && s.End-s.Line > 5 // an array assignment is a loop with no statement
		inner := slices.ContainsFunc(taken, func(t *statements.Loop) bool { return t.Holds(s.Line) && t.Holds(s.End) })
		eligible := s.HasDirective() && !inner && (!wholeArrays || len(taken) > 0)
		if eligible && 100*c.votes >= 85*most && (best == nil || c.depth > best.depth) {
			best = c
		}
	}
	if best == nil {
		return nil
	}
	loop.Place = Place{File: best.file, Line: best.statement.Line}
	return best.statement
}

func inOpenMP(candidates []*enclosure) bool {
	return slices.ContainsFunc(candidates, func(c *enclosure) bool { return c.statement.HasDirective() })
}

// poll asks a spread of a loop's instructions which statements enclose them, and whether all are on one line.
func (f *File) poll(loop *Loop) (candidates []*enclosure, oneLine bool) {
	const voters = 48
	var addresses []Addr
	for _, block := range loop.graph.Loops[loop.index].Blocks {
		for _, inst := range loop.graph.Code(block) {
			addresses = append(addresses, inst.Address)
		}
	}
	oneLine = true
	for i := 0; i < len(addresses); i += 1 + len(addresses)/voters {
		depth := 0
		for _, place := range f.places(addresses[i]) {
			oneLine = oneLine && place == loop.Place
			all := f.loopStatements(place.File)
			for n := 0; n < len(all) && all[n].First <= place.Line; n++ {
				if !all[n].Holds(place.Line) {
					continue
				}
				known := slices.IndexFunc(candidates, func(c *enclosure) bool { return c.statement == &all[n] })
				if known < 0 {
					known, candidates = len(candidates), append(candidates, &enclosure{statement: &all[n], file: place.File, depth: depth})
				}
				candidates[known].votes++
				depth++
			}
		}
	}
	return candidates, oneLine
}
