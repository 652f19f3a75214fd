package flow

import (
	"container/heap"
	"math/bits"
	"slices"

	"pat/internal/object/x86"
)

// Facts describe the instructions of a loop, leaving out those of inner loops.
type Facts struct {
	Instructions int
	VectorBits   int  // width of its packed arithmetic; 0 when most of its arithmetic is scalar
	Unrolled     bool // judged by its accesses to memory
	HasCalls     bool
	HasDivisions bool
}

// Facts describes a loop.
func (g *Graph) Facts(loop int) (facts Facts) {
	var code []*x86.Inst
	for _, block := range g.Loops[loop].Blocks {
		for i := g.Blocks[block].First; i < g.Blocks[block].Limit && g.Blocks[block].Loop == loop; i++ {
			if !g.Insts[i].IsPadding() {
				code = append(code, &g.Insts[i])
			}
		}
	}
	var count, width [x86.PackedMove + 1]int
	for _, inst := range code {
		facts.HasCalls = facts.HasCalls || inst.IsCall()
		facts.HasDivisions = facts.HasDivisions || inst.IsDivision()
		work := inst.Work()
		count[work]++
		width[work] = max(width[work], 8*int(inst.Vector))
	}
	facts.Instructions = len(code)
	if count[x86.Packed] > count[x86.Scalar] {
		facts.VectorBits = width[x86.Packed]
	} else if onlyCopies := count[x86.Scalar] == 0 && 4*count[x86.PackedMove] >= len(code); onlyCopies && !facts.HasCalls {
		facts.VectorBits = width[x86.PackedMove]
	}
	_, back := g.follow(loop)
	facts.Unrolled = isUnrolled(code, &back)
	return facts
}

// isUnrolled looks for one instruction repeated at even distances that add up to the stride of a trip.
func isUnrolled(code []*x86.Inst, back *terms) bool {
	type stream struct {
		opcode [3]uint8
		mem    x86.Mem
		vector bool
	}
	streams := map[stream][]int64{}
	for _, inst := range code {
		if inst.HasMem && inst.Operation().Op != x86.LoadAddress {
			s := stream{[3]uint8{inst.Map, inst.Opcode, inst.Prefix}, inst.Mem, inst.Work() >= x86.Packed}
			s.mem.Disp = 0
			streams[s] = append(streams[s], inst.Displacement())
		}
	}
	for s, offsets := range streams {
		slices.Sort(offsets)
		offsets = slices.Compact(offsets)
		copies := int64(len(offsets))
		if copies < 2 || bits.OnesCount(uint(copies)) != 1 {
			continue
		}
		stride := back.step(s.mem.Base) + back.step(s.mem.Index)*int64(s.mem.Scale)
		distance := offsets[1] - offsets[0]
		even := offsets[copies-1]-offsets[0] == (copies-1)*distance && max(stride, -stride) == copies*distance
		// Two scalars side by side may be a complex number, unless an index counts them singly.
		if even && (s.vector || copies > 2 || int64(s.mem.Scale) == distance) {
			return true
		}
	}
	return false
}

// Shape is what a function's code says about the length of a call to it.
type Shape struct {
	Instructions int
	ShortestPath int // instructions on the shortest way from the entry to a return or tail call; 0 if there is none
	Loops        int
	Calls        int
}

// Shape describes the whole graph.
func (g *Graph) Shape() Shape {
	shape := Shape{Loops: len(g.Loops), ShortestPath: g.shortestPath()}
	for i := range g.Insts {
		if !g.Insts[i].IsPadding() {
			shape.Instructions++
		}
		if g.Insts[i].IsCall() {
			shape.Calls++
		}
	}
	return shape
}

func (g *Graph) shortestPath() int {
	entry := g.BlockAt(g.Entry)
	seen := make([]bool, len(g.Blocks))
	seen[entry] = true
	for frontier := (paths{{entry, len(g.Code(entry))}}); len(frontier) > 0; {
		nearest := heap.Pop(&frontier).(path)
		block := &g.Blocks[nearest.block]
		if block.Ending == Returns || block.Ending == TailCall || block.Ending == FallsOut {
			return nearest.length
		}
		for _, edge := range block.Succs {
			if !seen[edge.To] && edge.Kind != Exception {
				seen[edge.To] = true
				heap.Push(&frontier, path{edge.To, nearest.length + len(g.Code(edge.To))})
			}
		}
	}
	return 0
}

// path is a way from the entry to the end of a block.
type path struct{ block, length int }

// paths is a heap with the shortest on top.
type paths []path

func (p paths) Len() int           { return len(p) }
func (p paths) Less(i, j int) bool { return p[i].length < p[j].length }
func (p paths) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *paths) Push(x any)        { *p = append(*p, x.(path)) }

func (p *paths) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}
