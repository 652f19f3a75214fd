package flow

import (
	"sort"

	"pat/internal/object/cpu"
	"pat/internal/object/unwind"
)

// None is the index of nothing.
const None = -1

// Graph is the control flow of some linked parts. Once made, it is safe for concurrent use.
type Graph struct {
	Entry       Addr       // of the function that was asked for
	Entries     []Addr     // all the ways in by a call, sorted
	Parts       []Part     // by address
	Insts       []cpu.Inst // of all the parts, padding included, by address
	Blocks      []Block    // by address; they cover Insts
	Switches    []Switch   // by address of the jump
	Loops       []Loop     // a loop precedes those inside it; siblings go by address
	LandingPads []Addr     // sorted
	Labels      []Addr     // places inside it, other than entries, whose address is taken; sorted

	image    *Image
	writes   func() []cpu.RegSet // of the instructions in loops
	computed bool                // some reachable block ends in Computed
}

// Part is a contiguous piece of code, bounded by an FDE or else by a symbol.
type Part struct {
	Start, End Addr
	FDE        *unwind.FDE  // or nil
	LSDA       *unwind.LSDA // or nil
	Cold       bool         // reached by jumps alone
	Patches    Addr         // for a linker's detour, where its instruction belongs; else 0
}

func (p Part) holds(address Addr) bool { return address >= p.Start && address < p.End }

// Block is a run of instructions with one way in. A call ends it only if it has a landing pad or never returns.
type Block struct {
	Start, End   Addr
	First, Limit int // its instructions are Insts[First:Limit]
	Succs, Preds []Edge
	Ending       Ending
	Reachable    bool
	Loop         int // the innermost loop that holds it, or None
}

// Ending is what the last instruction of a block does, beyond following its edges.
type Ending uint8

// The endings.
const (
	Continues Ending = iota
	Returns
	TailCall // direct or indirect; a conditional one also has a Fall edge
	FallsOut // runs off the end of its part, into other code
	Stops    // a trap, or a call that never returns
	Switches // through a table in Graph.Switches
	Computed // an indirect jump whose targets are unknown; it may even be a tail call
)

// Edge joins two blocks.
type Edge struct {
	From, To int
	Kind     EdgeKind
}

// EdgeKind says how control passes along an edge.
type EdgeKind uint8

// The kinds of edge.
const (
	Fall      EdgeKind = iota // to the next instruction
	Taken                     // by a direct jump or branch
	Case                      // through a switch table
	Guessed                   // from a Computed jump, to a label or to code that nothing else reaches
	Exception                 // to a landing pad
)

// InstAt returns the index of the instruction that starts at an address, or None.
func (g *Graph) InstAt(address Addr) int {
	i := sort.Search(len(g.Insts), func(i int) bool { return g.Insts[i].Address >= address })
	if i == len(g.Insts) || g.Insts[i].Address != address {
		return None
	}
	return i
}

// BlockAt returns the index of the block that holds an address, or None.
func (g *Graph) BlockAt(address Addr) int {
	i := sort.Search(len(g.Blocks), func(i int) bool { return g.Blocks[i].End > address })
	if i == len(g.Blocks) || g.Blocks[i].Start > address {
		return None
	}
	return i
}

// PartAt returns the part that holds an address, or nil.
func (g *Graph) PartAt(address Addr) *Part {
	i := sort.Search(len(g.Parts), func(i int) bool { return g.Parts[i].End > address })
	if i == len(g.Parts) || g.Parts[i].Start > address {
		return nil
	}
	return &g.Parts[i]
}

// LoopAt returns the innermost loop that holds an address, or None.
func (g *Graph) LoopAt(address Addr) int {
	if block := g.BlockAt(address); block != None {
		return g.Blocks[block].Loop
	}
	return None
}

// Code returns the instructions of a block.
func (g *Graph) Code(block int) []cpu.Inst {
	return g.Insts[g.Blocks[block].First:g.Blocks[block].Limit]
}

func (g *Graph) last(block int) *cpu.Inst { return &g.Insts[g.Blocks[block].Limit-1] }

func (g *Graph) isPadding(block int) bool {
	code := g.Code(block)
	for i := range code {
		if !code[i].IsPadding() {
			return false
		}
	}
	return true
}

func (g *Graph) connect(from, to int, kind EdgeKind) {
	edge := Edge{from, to, kind}
	g.Blocks[from].Succs = append(g.Blocks[from].Succs, edge)
	g.Blocks[to].Preds = append(g.Blocks[to].Preds, edge)
}

// reach marks all that can be reached from a block.
func (g *Graph) reach(block int) {
	for stack := []int{block}; len(stack) > 0; {
		b := &g.Blocks[stack[len(stack)-1]]
		stack = stack[:len(stack)-1]
		if !b.Reachable {
			b.Reachable = true
			for _, edge := range b.Succs {
				stack = append(stack, edge.To)
			}
		}
	}
}
