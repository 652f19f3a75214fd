package relocate

import (
	"math"
	"slices"

	"pat/internal/object"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/probe"
)

// Counting a trip takes about as long as a few instructions, so a body with this many hardly notices.
const bodyWorthCounting = 200

// tripSource is how a loop's trips become known.
type tripSource uint8

const (
	UnknownTrips tripSource = iota
	FromInduction
	CountedTrips
)

// A TracedLoop is a loop of the graph that has a site.
type TracedLoop struct {
	*flow.Loop
	index, Site int
	Trips       tripSource
	exits       *object.Exits
	Induction   flow.Induction
	atCalls     map[int]flow.Reading // the induction register before each call, by instruction
}

func (c *Copier) addLoop(index int, t *target) {
	g := c.Graph
	if c.Loops == nil {
		c.Loops = make([]*TracedLoop, len(g.Loops))
	}
	loop := &TracedLoop{Loop: &g.Loops[index], index: index, Site: len(c.Sites), exits: t.exits}
	site := probe.Site{Address: uint64(loop.Address), Loop: true, Doubtful: t.exits != nil && t.exits.Doubtful}
	switch facts := g.Mix(index); {
	case (loop.Innermost || !facts.HasCalls) && c.findInduction(loop):
		loop.Trips, site.Stride = FromInduction, uint64(max(loop.Induction.Step, -loop.Induction.Step))
		site.TripProbes = len(loop.atCalls)
	case t.named || c.hasLongTrips(index, facts.Instructions):
		loop.Trips, site.Stride, site.TripProbes = CountedTrips, 1, 1
	}
	c.Loops[index], c.Sites, c.mayStop = loop, append(c.Sites, site), append(c.mayStop, t.mayStop)
}

// hasLongTrips reports whether counting a trip is cheap beside making one.
func (c *Copier) hasLongTrips(index, instructions int) bool {
	g := c.Graph
	loop := &g.Loops[index]
	isInterpreter := slices.ContainsFunc(loop.Blocks, func(block int) bool {
		b := &g.Blocks[block]
		return b.Loop == index && (b.Ending == flow.Switches || b.Ending == flow.Computed)
	})
	if !isInterpreter && (!loop.Innermost || instructions >= bodyWorthCounting) {
		return true
	}
	// Otherwise there must be a call on every way round.
	seen := map[int]bool{}
	for work := []int{loop.Header}; len(work) > 0; work = work[1:] {
		if slices.ContainsFunc(g.Code(work[0]), func(i cpu.Inst) bool { return i.IsCall() }) {
			continue
		}
		for _, edge := range g.Blocks[work[0]].Succs {
			if edge.To == loop.Header {
				return false
			}
			if g.InLoop(edge.To, index) && !seen[edge.To] {
				seen[edge.To], work = true, append(work, edge.To)
			}
		}
	}
	return true
}

// findInduction looks for a register that tells the trips on every way out. A call is one of those,
// since it may throw, longjmp or exit.
func (c *Copier) findInduction(loop *TracedLoop) (found bool) {
	g := c.Graph
	if loop.Induction, found = g.Induction(loop.index); !found || !isModest(loop.Induction.Step) {
		return false
	}
	loop.atCalls = map[int]flow.Reading{}
	for _, block := range loop.Blocks {
		b := &g.Blocks[block]
		if b.Ending == flow.Switches && !c.pivoted[b.Limit-1] {
			return false
		}
		reading, known := loop.Induction.Ends[block]
		for inst := b.Limit - 1; inst >= b.First && isModest(reading.Offset); inst-- {
			if known {
				reading, known = loop.Induction.Before(&g.Insts[inst], reading)
			}
			if g.Insts[inst].IsCall() {
				if !known {
					return false
				}
				loop.atCalls[inst] = reading
			}
		}
		if !isModest(reading.Offset) {
			return false
		}
	}
	return true
}

// isModest reports whether a few such numbers add up within an instruction's immediate.
func isModest(n int64) bool { return max(n, -n) < math.MaxInt32/4 }

// EndsTrip reports whether the body has begun when a loop is left along an edge.
func (c *Copier) EndsTrip(loop *TracedLoop, edge flow.Edge) bool {
	if edge.Kind == flow.Exception {
		return true
	}
	if loop.exits == nil {
		return edge.From != loop.Test
	}
	return !slices.Contains(loop.exits.Tests, c.Graph.Insts[c.Graph.Blocks[edge.From].Limit-1].Address)
}

// LoopAround returns the innermost traced loop that holds a block, or nil.
func (c *Copier) LoopAround(block int) *TracedLoop {
	if c.Loops == nil || block == flow.None {
		return nil
	}
	return c.tracedFrom(c.Graph.Blocks[block].Loop)
}

func (c *Copier) tracedFrom(index int) *TracedLoop {
	for ; index != flow.None; index = c.Graph.Loops[index].Parent {
		if c.Loops[index] != nil {
			return c.Loops[index]
		}
	}
	return nil
}

// loopsOnlyAround returns the traced loops that hold one block and not another, innermost first.
func (c *Copier) loopsOnlyAround(block, other int) (loops []*TracedLoop) {
	for loop := c.LoopAround(block); loop != nil && !c.Graph.InLoop(other, loop.index); loop = c.tracedFrom(loop.Parent) {
		loops = append(loops, loop)
	}
	return loops
}

func (c *Copier) HasProbes(edge flow.Edge) bool {
	return c.LoopAround(edge.From) != c.LoopAround(edge.To)
}

// crossEdge writes the probes of the loops that an edge leaves and enters.
func (c *Copier) crossEdge(edge flow.Edge) {
	if !c.HasProbes(edge) {
		return
	}
	for _, loop := range c.loopsOnlyAround(edge.From, edge.To) {
		c.gated(loop.Site, leaving, func() { c.writer.LoopExitProbe(loop, edge) })
	}
	for _, loop := range slices.Backward(c.loopsOnlyAround(edge.To, edge.From)) {
		c.gated(loop.Site, entering, func() { c.writer.LoopEntryProbe(loop, edge) })
	}
}

// closeLoopsOutside follows a setjmp, to which any loop of the function may have jumped.
func (c *Copier) closeLoopsOutside(block int) {
	for _, loop := range slices.Backward(c.Loops) {
		if loop != nil && !c.Graph.InLoop(block, loop.index) {
			c.gated(loop.Site, leaving, func() { c.writer.LoopExitProbe(loop, flow.Edge{From: flow.None, Kind: flow.Exception}) })
		}
	}
}

// countTrip goes at the start of each block.
func (c *Copier) countTrip(block int) {
	if loop := c.LoopAround(block); loop != nil && loop.Header == block && loop.Trips == CountedTrips {
		c.StandBefore(loop.Address)
		c.gated(loop.Site, passing, func() { c.writer.TripProbe(loop, c.Graph.Blocks[block].First) })
	}
}

// saveProgress goes before each call, which may leave the loop unseen.
func (c *Copier) saveProgress(call, block int) {
	if loop := c.LoopAround(block); loop != nil && loop.Trips == FromInduction {
		address := c.Graph.Insts[call].Address
		c.StandBefore(address)
		c.gated(loop.Site, passing, func() { c.writer.ProgressProbe(loop, loop.atCalls[call]) })
		c.StandAt(address, false)
	}
}
