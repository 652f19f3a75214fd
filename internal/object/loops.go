package object

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pat/internal/object/flow"
)

// Loops holds the loops of one function, in all its parts.
type Loops struct {
	Function *Function
	// All is in order of number: by line, with each loop directly ahead of those inside it.
	All []*Loop
	// Problem says why the loops of some part could not be found, or is nil.
	Problem error

	graphs []*flow.Graph
	byFlow map[*flow.Loop]*Loop
}

// Loop is a loop of the machine code. A compiler may make several of one in the source.
type Loop struct {
	Name      string // "fn.LOOP.2.li.340", or "fn.LOOP.2.at.0x1a2b0" with no line
	Number    int    // from 1
	Address   Addr   // of its header
	Place     Place  // of the for or do statement, which may be in an inlined function
	Parent    *Loop  // or nil; a loop in an OpenMP body has none outside that body
	Innermost bool

	graph *flow.Graph
	index int
}

// Facts describes the loop's machine code.
func (l *Loop) Facts() flow.Facts { return l.graph.Facts(l.index) }

// Loops analyses a function. The result is the same every time, and it is not cached.
func (f *File) Loops(fn *Function) *Loops {
	loops := &Loops{Function: fn, byFlow: map[*flow.Loop]*Loop{}}
	inside := map[*Loop][]*Loop{}
	for _, part := range fn.Parts {
		if part.Kind == Cold || part.Kind == Stub || loops.graphAt(part.Start) != nil {
			continue
		}
		g, err := f.Image.Function(part.Start)
		if err != nil {
			loops.Problem = cmp.Or(loops.Problem, err)
			continue
		}
		for i, found := range g.Loops {
			if owner, _ := f.FunctionAt(found.Address); owner != fn || loops.graphAt(found.Address) != nil {
				continue
			}
			loop := &Loop{Address: found.Address, Place: f.loopStatement(g, i), Innermost: found.Innermost, graph: g, index: i}
			if found.Parent != flow.None {
				loop.Parent = loops.byFlow[&g.Loops[found.Parent]]
			}
			loops.byFlow[&g.Loops[i]], inside[loop.Parent] = loop, append(inside[loop.Parent], loop)
		}
		loops.graphs = append(loops.graphs, g)
	}
	loops.number(inside, nil, fn.Name())
	return loops
}

func (l *Loops) number(inside map[*Loop][]*Loop, parent *Loop, function string) {
	slices.SortFunc(inside[parent], func(a, b *Loop) int {
		return cmp.Or(cmp.Compare(a.Place.Line, b.Place.Line), cmp.Compare(a.Address, b.Address))
	})
	for _, loop := range inside[parent] {
		l.All = append(l.All, loop)
		loop.Number = len(l.All)
		loop.Name = fmt.Sprintf("%s.LOOP.%d.li.%d", function, loop.Number, loop.Place.Line)
		if loop.Place.Line == 0 {
			loop.Name = fmt.Sprintf("%s.LOOP.%d.at.%v", function, loop.Number, loop.Address)
		}
		l.number(inside, loop, function)
	}
}

func (l *Loops) graphAt(address Addr) *flow.Graph {
	for _, g := range l.graphs {
		if g.PartAt(address) != nil {
			return g
		}
	}
	return nil
}

// At returns the loops that hold an address, outermost first. For a return address, ask about the byte before it.
func (l *Loops) At(address Addr) (nest []*Loop) {
	g := l.graphAt(address)
	if g == nil || g.LoopAt(address) == flow.None {
		return nil
	}
	for loop := l.byFlow[&g.Loops[g.LoopAt(address)]]; loop != nil; loop = loop.Parent {
		nest = append(nest, loop)
	}
	slices.Reverse(nest)
	return nest
}

// Shape describes the function's code, in all its parts. Its shortest path is that of the first part.
func (l *Loops) Shape() flow.Shape {
	total := flow.Shape{Loops: len(l.All)}
	for i, g := range l.graphs {
		shape := g.Shape()
		total.Instructions += shape.Instructions
		total.Calls += shape.Calls
		if i == 0 {
			total.ShortestPath = shape.ShortestPath
		}
	}
	return total
}

// Shape describes a function's code. Where its Loops are at hand, ask them instead.
func (f *File) Shape(fn *Function) (flow.Shape, error) {
	loops := f.Loops(fn)
	return loops.Shape(), loops.Problem
}

// loopStatement finds a loop's for or do statement. Compilers give that line to the test that ends the loop and to
// the jump back. Other ways out have lines in the body, which come later, or in functions inlined there.
func (f *File) loopStatement(g *flow.Graph, index int) (best Place) {
	loop := &g.Loops[index]
	bestDepth := 0
	for _, edge := range slices.Concat(loop.Backs, loop.Exits) {
		if edge.Kind == flow.Exception || g.Blocks[edge.From].Loop != index {
			continue
		}
		code := g.Code(edge.From)
		place, depth := f.statement(code[len(code)-1].Address)
		if place.Line != 0 && (best.Line == 0 || cmp.Or(cmp.Compare(depth, bestDepth), cmp.Compare(place.Line, best.Line)) < 0) {
			best, bestDepth = place, depth
		}
	}
	if best.Line == 0 {
		best, _ = f.statement(loop.Address)
	}
	return best
}

// statement returns the innermost place of an address that is not in a system header, and its depth of inlining.
func (f *File) statement(address Addr) (Place, int) {
	place, inlines := f.Source(address)
	for i, inline := range slices.Backward(inlines) {
		if !strings.Contains(inline.At.File, "/include/c++/") && !strings.HasPrefix(inline.At.File, "/usr/include/") {
			return inline.At, i + 1
		}
	}
	return place, 0
}
