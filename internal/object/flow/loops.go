package flow

// Loops are found as Tarjan and Havlak do, with no dominator tree. Blocks are numbered depth first, and taken last
// to first. From each edge back to a block, we walk backwards until we reach that block, and then merge all that we
// met into it, so that an outer loop sees an inner one as a single block. If the walk meets a block that does not
// descend from the header, the cycle has a second way in. It is then no natural loop, and its blocks count as part
// of the loop around it.

import (
	"fmt"
	"slices"
)

// Loop is a natural loop: a header, and the blocks that lead back to it and cannot be reached without it.
type Loop struct {
	Header    int // a block
	Address   Addr
	Parent    int   // or None
	Depth     int   // 0 for an outermost loop
	Blocks    []int // those of inner loops too; sorted
	Innermost bool

	// A call of the function is an entry from None. A tail call, or falling out of the code, is an exit to None.
	Entries, Backs, Exits []Edge

	// Test is the block that decides, ahead of the body, whether to make a trip, as in an unoptimised while loop.
	// Leaving from there, the header has run once more than the body. Otherwise Test is None.
	Test int

	limit int // the loops inside it come before this index
}

// InLoop reports whether a block lies in a loop, at any depth.
func (g *Graph) InLoop(block, loop int) bool {
	return block != None && g.Blocks[block].Loop >= loop && g.Blocks[block].Loop < g.Loops[loop].limit
}

// search is a depth-first walk of the blocks. The descendants of a block have numbers in [number, limit).
type search struct {
	order         []int
	number, limit []int
}

func (s *search) descends(block, from int) bool {
	return block != None && s.number[block] >= s.number[from] && s.number[block] < s.limit[from]
}

func (g *Graph) depthFirst() search {
	s := search{number: slices.Repeat([]int{None}, len(g.Blocks)), limit: make([]int, len(g.Blocks))}
	type visit struct{ block, next int }
	var stack []visit
	enter := func(block int) {
		if s.number[block] == None {
			s.number[block], s.order, stack = len(s.order), append(s.order, block), append(stack, visit{block, 0})
		}
	}
	for _, entry := range g.Entries {
		for enter(g.BlockAt(entry)); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if succs := g.Blocks[top.block].Succs; top.next < len(succs) {
				top.next++
				enter(succs[top.next-1].To)
			} else {
				s.limit[top.block], stack = len(s.order), stack[:len(stack)-1]
			}
		}
	}
	return s
}

// findCycles returns the header of the smallest cycle around each block, not counting one that the block heads
// itself, and the headers of the natural loops.
func (g *Graph) findCycles() (around, headers []int) {
	s := g.depthFirst()
	around = slices.Repeat([]int{None}, len(g.Blocks))
	merged := slices.Clone(around)
	find := func(block int) int {
		root := block
		for merged[root] != None {
			root = merged[root]
		}
		for block != root {
			block, merged[block] = merged[block], root
		}
		return root
	}
	sideDoors := map[int][]int{} // for a cycle, the blocks that enter it elsewhere than at its header
	for _, entry := range g.Entries {
		sideDoors[g.BlockAt(entry)] = []int{None}
	}
	var work []int
	for _, header := range slices.Backward(s.order) {
		for _, edge := range g.Blocks[header].Preds {
			if s.descends(edge.From, header) {
				work = append(work, edge.From)
			}
		}
		natural := len(work) > 0
		for len(work) > 0 {
			block := work[len(work)-1]
			work = work[:len(work)-1]
			if !s.descends(block, header) {
				natural, sideDoors[header] = false, append(sideDoors[header], block)
				continue
			}
			if block = find(block); block == header {
				continue
			}
			around[block], merged[block] = header, header
			work = append(work, sideDoors[block]...)
			for _, edge := range g.Blocks[block].Preds {
				if s.number[edge.From] != None {
					work = append(work, edge.From)
				}
			}
		}
		if natural {
			headers = append(headers, header)
		} else if doors := sideDoors[header]; len(doors) > 1 {
			slices.Sort(doors)
			sideDoors[header] = slices.Compact(doors)
		}
	}
	return around, headers
}

// maxDepth bounds the work, since each loop lists the blocks of all those inside it.
const maxDepth = 1000

func (g *Graph) findLoops() error {
	around, headers := g.findCycles()
	if len(headers) == 0 {
		return nil
	}
	isHeader := make([]bool, len(g.Blocks))
	for _, header := range headers {
		isHeader[header] = true
	}
	outer := func(block int) int {
		header := around[block]
		for header != None && !isHeader[header] {
			header = around[header]
		}
		return header
	}
	slices.Sort(headers)
	inside := map[int][]int{}
	for _, header := range headers {
		inside[outer(header)] = append(inside[outer(header)], header)
	}
	var add func(headers []int, parent, depth int)
	add = func(headers []int, parent, depth int) {
		for _, header := range headers {
			index := len(g.Loops)
			g.Blocks[header].Loop = index
			g.Loops = append(g.Loops, Loop{Header: header, Address: g.Blocks[header].Start, Parent: parent, Depth: depth})
			add(inside[header], index, depth+1)
			g.Loops[index].limit, g.Loops[index].Innermost = len(g.Loops), len(inside[header]) == 0
		}
	}
	add(inside[None], None, 0)
	if slices.ContainsFunc(g.Loops, func(loop Loop) bool { return loop.Depth >= maxDepth }) {
		return fmt.Errorf("its loops nest more than %d deep", maxDepth)
	}
	for block := range g.Blocks {
		if header := outer(block); !isHeader[block] && header != None {
			g.Blocks[block].Loop = g.Blocks[header].Loop
		}
		for loop := g.Blocks[block].Loop; loop != None; loop = g.Loops[loop].Parent {
			g.Loops[loop].Blocks = append(g.Loops[loop].Blocks, block)
		}
	}
	for loop := range g.Loops {
		g.findEdges(loop)
		g.Loops[loop].Test = g.findTest(loop)
	}
	return nil
}

func (g *Graph) findEdges(index int) {
	loop := &g.Loops[index]
	if has(g.Entries, loop.Address) {
		loop.Entries = append(loop.Entries, Edge{None, loop.Header, Fall})
	}
	for _, edge := range g.Blocks[loop.Header].Preds {
		if g.InLoop(edge.From, index) {
			loop.Backs = append(loop.Backs, edge)
		} else if g.Blocks[edge.From].Reachable {
			loop.Entries = append(loop.Entries, edge)
		}
	}
	for _, block := range loop.Blocks {
		for _, edge := range g.Blocks[block].Succs {
			if !g.InLoop(edge.To, index) {
				loop.Exits = append(loop.Exits, edge)
			}
		}
		switch g.Blocks[block].Ending {
		case TailCall:
			loop.Exits = append(loop.Exits, Edge{block, None, Taken})
		case FallsOut:
			loop.Exits = append(loop.Exits, Edge{block, None, Fall})
		}
	}
}
