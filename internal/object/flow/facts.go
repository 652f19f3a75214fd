package flow

import (
	"container/heap"
	"maps"
	"math/bits"
	"slices"

	"pat/internal/object/cpu"
)

// Facts describe the instructions of a loop, leaving out those of inner loops.
type Facts struct {
	Instructions int
	VectorBits   int  // width of its packed arithmetic; 0 when most of its arithmetic is scalar
	IsScalable   bool // its vectors are as long as the core's, of which VectorBits is the least
	Unrolled     bool // judged by its accesses to memory
	HasCalls     bool
	HasDivisions bool
	// HasFloatingPoint is set for a scalar loop with floating-point arithmetic.
	HasFloatingPoint bool
	LongStride       int // the most bytes by which an access moves on each trip, if that is a constant of 1 KiB or more
}

// Compilers stop unrolling well short of this many instructions. A longer loop that repeats itself
// has had its small inner loops flattened, and still makes one trip for each of the source's.
const longestUnrolled = 300

// Facts describes a loop.
func (g *Graph) Facts(loop int) Facts {
	facts := g.Mix(loop)
	if facts.Instructions <= longestUnrolled {
		streams := g.streams(loop)
		facts.Unrolled, facts.LongStride = isUnrolled(streams), longStride(streams)
	}
	return facts
}

// Mix is much quicker than Facts, and leaves out Unrolled and LongStride.
func (g *Graph) Mix(loop int) (facts Facts) {
	var code []*cpu.Inst
	for _, block := range g.Loops[loop].Blocks {
		for i := g.Blocks[block].First; i < g.Blocks[block].Limit && g.Blocks[block].Loop == loop; i++ {
			if !g.Insts[i].IsPadding() {
				code = append(code, &g.Insts[i])
			}
		}
	}
	var count, width [cpu.PackedMove + 1]int
	for _, inst := range code {
		facts.HasCalls = facts.HasCalls || inst.IsCall()
		d := inst.Details()
		facts.HasDivisions = facts.HasDivisions || d.Divides
		count[d.Work]++
		facts.IsScalable = facts.IsScalable || d.IsScalable && d.Work >= cpu.Packed
		width[d.Work] = max(width[d.Work], 8*int(d.Vector))
	}
	facts.Instructions = len(code)
	// A vector loop that must add in order does so with one scalar instruction for each lane.
	if lanes := width[cpu.Packed] / 64; count[cpu.Packed]*lanes > count[cpu.Scalar] {
		facts.VectorBits = width[cpu.Packed]
	} else if onlyCopies := count[cpu.Scalar] == 0 && 4*count[cpu.PackedMove] >= len(code); onlyCopies && !facts.HasCalls {
		facts.VectorBits = width[cpu.PackedMove]
	}
	facts.IsScalable = facts.IsScalable && facts.VectorBits > 0
	facts.HasFloatingPoint = facts.VectorBits == 0 && count[cpu.Scalar] > 0
	return facts
}

// stream is one kind of instruction that steps through memory from trip to trip.
type stream struct {
	opcode      uint32
	base, index cpu.Reg // as of the loop's header
	scale       int64
	stride      int64
	vector      bool
}

// streams returns the offsets, within one trip, of a loop's streams.
func (g *Graph) streams(loop int) map[stream][]int64 {
	streams := map[stream][]int64{}
	f := g.follow(loop)
	for _, block := range g.Loops[loop].Blocks {
		if g.Blocks[block].Loop != loop {
			continue
		}
		state := *f.starts[block]
		value := func(r cpu.Reg) term {
			if r >= cpu.PC || state[r].width == 0 {
				return term{origin: cpu.NoReg}
			}
			return state[r]
		}
		for i := g.Blocks[block].First; i < g.Blocks[block].Limit; i++ {
			if d := g.Insts[i].Details(); d.Touches && !d.Prefetches {
				base, index, scale := value(d.Mem.Base), value(d.Mem.Index), int64(d.Mem.Scale)
				stride := f.back.step(base.origin).least() + f.back.step(index.origin).least()*scale
				s := stream{d.Opcode, base.origin, index.origin, scale, stride, d.Work >= cpu.Packed}
				offset := int64(d.Mem.Disp) + base.offset.least() + index.offset.least()*scale
				for k := int64(0); stride != 0 && k <= int64(d.Repeats); k++ {
					streams[s] = append(streams[s], offset+k*int64(d.Bytes))
				}
			}
			f.run(&state, i)
		}
	}
	return streams
}

// longStride passes over the strides that unrolling or an array of structures would give.
func longStride(streams map[stream][]int64) (longest int) {
	const shortest = 1024
	for s := range streams {
		if stride := int(max(s.stride, -s.stride)); stride >= shortest {
			longest = max(longest, stride)
		}
	}
	return longest
}

// isUnrolled looks for an instruction repeated at even distances that add up to the stride of a trip. A loop over
// small arrays does that too, but it also touches something just once a trip.
func isUnrolled(streams map[stream][]int64) bool {
	type array struct{ base, index cpu.Reg }
	touches := map[array]int{}
	repeated := false
	for s, offsets := range streams {
		touches[array{s.base, s.index}] += len(offsets)
		slices.Sort(offsets)
		offsets = slices.Compact(offsets)
		if copies := int64(len(offsets)); copies > 1 && bits.OnesCount(uint(copies)) == 1 {
			distance := offsets[1] - offsets[0]
			even := offsets[copies-1]-offsets[0] == (copies-1)*distance && max(s.stride, -s.stride) == copies*distance
			// Two scalars side by side may be a complex number, unless an index counts them singly.
			repeated = repeated || even && (s.vector || copies > 2 || s.scale == distance)
		}
	}
	return repeated && !slices.Contains(slices.Collect(maps.Values(touches)), 1)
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
		if !g.Insts[i].IsPadding() && !g.Insts[i].IsData() {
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
