package object

import (
	"cmp"
	"fmt"
	"slices"

	"pat/internal/object/flow"
	"pat/internal/object/statements"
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
	Number    int    // from 1; it depends on the file alone, never on the source
	Function  *Function
	Address   Addr  // of its header
	Place     Place // of the for or do statement, which may be in an inlined function
	Parent    *Loop // or nil; a loop in an OpenMP body has none outside that body
	Innermost bool

	graph    *flow.Graph
	index    int
	testLine int // the line that the compiler gave to its test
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
			loop := &Loop{Function: fn, Address: found.Address, Innermost: found.Innermost, graph: g, index: i}
			loop.Place = f.testPlace(g, i)
			loop.testLine = loop.Place.Line
			if found.Parent != flow.None {
				loop.Parent = loops.byFlow[&g.Loops[found.Parent]]
			}
			loops.byFlow[&g.Loops[i]], inside[loop.Parent] = loop, append(inside[loop.Parent], loop)
		}
		loops.graphs = append(loops.graphs, g)
	}
	f.nameLoops(loops, inside, nil)
	return loops
}

// nameLoops numbers and names the loops inside a parent, and returns the statements that they stand for.
func (f *File) nameLoops(loops *Loops, inside map[*Loop][]*Loop, parent *Loop) (taken []*statements.Loop) {
	slices.SortFunc(inside[parent], func(a, b *Loop) int {
		return cmp.Or(cmp.Compare(a.testLine, b.testLine), cmp.Compare(a.Address, b.Address))
	})
	for _, loop := range inside[parent] {
		loops.All = append(loops.All, loop)
		loop.Number = len(loops.All)
		inner := f.nameLoops(loops, inside, loop)
		if statement := f.findStatement(loop, inner); statement != nil {
			inner = append(inner, statement)
		}
		taken = append(taken, inner...)
		loop.Name = fmt.Sprintf("%s.LOOP.%d.li.%d", loops.Function.Name(), loop.Number, loop.Place.Line)
		if loop.Place.Line == 0 {
			loop.Name = fmt.Sprintf("%s.LOOP.%d.at.%v", loops.Function.Name(), loop.Number, loop.Address)
		}
	}
	return taken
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
