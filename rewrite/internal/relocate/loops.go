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
	unknownTrips tripSource = iota
	fromInduction
	countedTrips
)

// A tracedLoop is a loop of the graph that has a site.
type tracedLoop struct {
	*flow.Loop
	index, site int
	trips       tripSource
	exits       *object.Exits
	induction   flow.Induction
	atCalls     map[int]flow.Reading // the induction register before each call, by instruction
}

func (c *copier) addLoop(index int, t *target) {
	g := c.graph
	if c.loops == nil {
		c.loops = make([]*tracedLoop, len(g.Loops))
	}
	loop := &tracedLoop{Loop: &g.Loops[index], index: index, site: len(c.sites), exits: t.exits}
	site := probe.Site{Address: uint64(loop.Address), Loop: true, Doubtful: t.exits != nil && t.exits.Doubtful}
	switch facts := g.Facts(index); {
	case (loop.Innermost || !facts.HasCalls) && c.findInduction(loop):
		loop.trips, site.Stride = fromInduction, uint64(max(loop.induction.Step, -loop.induction.Step))
		site.TripProbes = len(loop.atCalls)
	case t.named || c.hasLongTrips(index, facts.Instructions):
		loop.trips, site.Stride, site.TripProbes = countedTrips, 1, 1
	}
	c.loops[index], c.sites, c.mayStop = loop, append(c.sites, site), append(c.mayStop, t.mayStop)
}

// hasLongTrips reports whether counting a trip is cheap beside making one.
func (c *copier) hasLongTrips(index, instructions int) bool {
	g := c.graph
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
func (c *copier) findInduction(loop *tracedLoop) (found bool) {
	g := c.graph
	if loop.induction, found = g.Induction(loop.index); !found || !isModest(loop.induction.Step) {
		return false
	}
	loop.atCalls = map[int]flow.Reading{}
	for _, block := range loop.Blocks {
		b := &g.Blocks[block]
		if b.Ending == flow.Switches && !c.isCloned(b.Limit-1) {
			return false
		}
		reading, known := loop.induction.Ends[block]
		for inst := b.Limit - 1; inst >= b.First && isModest(reading.Offset); inst-- {
			if known {
				reading, known = readingBefore(&g.Insts[inst], reading)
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

func readingBefore(i *cpu.Inst, after flow.Reading) (flow.Reading, bool) {
	if !i.Effects().Writes.Has(after.Register) {
		return after, true
	}
	switch o := i.Operation(); {
	case o.Op == cpu.Add && o.From.Kind == cpu.Constant:
		return flow.Reading{Register: after.Register, Offset: after.Offset - o.From.Value}, true
	case o.Op == cpu.Subtract && o.From.Kind == cpu.Constant:
		return flow.Reading{Register: after.Register, Offset: after.Offset + o.From.Value}, true
	}
	return after, false
}

// endsTrip reports whether the body has begun when a loop is left along an edge.
func (c *copier) endsTrip(loop *tracedLoop, edge flow.Edge) bool {
	if edge.Kind == flow.Exception {
		return true
	}
	if loop.exits == nil {
		return edge.From != loop.Test
	}
	return !slices.Contains(loop.exits.Tests, c.graph.Insts[c.graph.Blocks[edge.From].Limit-1].Address)
}

// loopAround returns the innermost traced loop that holds a block, or nil.
func (c *copier) loopAround(block int) *tracedLoop {
	if c.loops == nil || block == flow.None {
		return nil
	}
	return c.tracedFrom(c.graph.Blocks[block].Loop)
}

func (c *copier) tracedFrom(index int) *tracedLoop {
	for ; index != flow.None; index = c.graph.Loops[index].Parent {
		if c.loops[index] != nil {
			return c.loops[index]
		}
	}
	return nil
}

// loopsOnlyAround returns the traced loops that hold one block and not another, innermost first.
func (c *copier) loopsOnlyAround(block, other int) (loops []*tracedLoop) {
	for loop := c.loopAround(block); loop != nil && !c.graph.InLoop(other, loop.index); loop = c.tracedFrom(loop.Parent) {
		loops = append(loops, loop)
	}
	return loops
}

func (c *copier) hasProbes(edge flow.Edge) bool {
	return c.loopAround(edge.From) != c.loopAround(edge.To)
}

// crossEdge writes the probes of the loops that an edge leaves and enters.
func (c *copier) crossEdge(edge flow.Edge) {
	if !c.hasProbes(edge) {
		return
	}
	keepFlags := edge.To == flow.None || c.needsFlags(c.graph.Blocks[edge.To].First)
	for _, loop := range c.loopsOnlyAround(edge.From, edge.To) {
		c.gated(loop.site, leaving, func() { c.withScratch(keepFlags, func() { c.loopExitProbe(loop, edge) }) })
	}
	for _, loop := range slices.Backward(c.loopsOnlyAround(edge.To, edge.From)) {
		c.gated(loop.site, entering, func() { c.withScratch(keepFlags, func() { c.loopEntryProbe(loop) }) })
	}
}

// closeLoopsOutside follows a setjmp, to which any loop of the function may have jumped.
func (c *copier) closeLoopsOutside(block int) {
	for _, loop := range slices.Backward(c.loops) {
		if loop != nil && !c.graph.InLoop(block, loop.index) {
			c.gated(loop.site, leaving, func() {
				c.withScratch(false, func() { c.loopExitProbe(loop, flow.Edge{From: flow.None, Kind: flow.Exception}) })
			})
		}
	}
}

// countTrip goes at the start of each block.
func (c *copier) countTrip(block int) {
	if loop := c.loopAround(block); loop != nil && loop.Header == block && loop.trips == countedTrips {
		c.standBefore(loop.Address)
		c.gated(loop.site, passing, func() { c.tripProbe(loop, c.graph.Blocks[block].First) })
	}
}

// saveProgress goes before each call, which may leave the loop unseen.
func (c *copier) saveProgress(call, block int) {
	if loop := c.loopAround(block); loop != nil && loop.trips == fromInduction {
		address := c.graph.Insts[call].Address
		c.standBefore(address)
		c.gated(loop.site, passing, func() { c.progressProbe(loop, loop.atCalls[call]) })
		c.standAt(address, false)
	}
}
