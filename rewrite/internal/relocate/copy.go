package relocate

// A function is copied block by block in its old order, so that it runs as the compiler laid it out.

import (
	"sort"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/probe"
)

// A copier makes one unit.
type copier struct {
	assembler
	image       *flow.Image
	graph       *flow.Graph
	apart       bool
	version     version
	usual, next *copier // of a twin or a pacer; next is where it leads to

	sites     []probe.Site
	mayStop   []bool    // for each site
	patches   [][]patch // likewise
	returning int       // the site whose switch leads back to the old code, or none
	lookups   int       // the site that counts them, or none
	entries   map[flow.Addr]*entry
	returns   []*entry      // from the calls that stay in the old code, by address
	timed     bool          // some function may have a timed call to close
	loops     []*tracedLoop // by the graph's index; nil when none is traced
	blocks    []label
	places    []places // for each instruction, where a twin needs them
	parts     []part
	part      *part // the one being written
	stubs     []func()
	tables    buffer
	switches  map[int]*flow.Switch // by the instruction that loads from the table
	clones    map[cloneKey]int32
	landings  map[*tracedLoop][]landingRange
	aligned   map[int]bool // blocks that keep their place in a cache line
	idleSpace int          // a hole since the last such loop that control never passes through, or none
}

type part struct {
	flow.Part
	rows       []unwind.Row
	start, end position
	callSites  []callSite
	pads       map[padKey]label
}

// copyAll makes the unit, with a twin if it has been given places to note.
func (c *copier) copyAll() (*unit, error) {
	c.findLoopTops()
	c.planReturn()
	err := c.copyParts()
	var family *versions
	if err == nil && c.places != nil && c.canHaveTwin() {
		family, err = c.copyVersions()
	}
	if err != nil {
		return nil, err
	}
	u, err := c.gather()
	if err != nil {
		return nil, err
	}
	u.sites, u.switches, u.returning = c.sites, c.gatherSwitches(), c.returning
	if u.versions = family; family != nil {
		family[usualCopy] = u
	}
	return u, nil
}

func (c *copier) copyParts() error {
	g := c.graph
	c.parts = make([]part, len(g.Parts))
	for i, p := range g.Parts {
		if err := c.readPart(&c.parts[i], p); err != nil {
			return err
		}
	}
	c.bytes = make([]byte, 0, 6*len(g.Insts)+128)
	c.blocks = make([]label, len(g.Blocks))
	for block := range c.blocks {
		c.blocks[block] = c.newLabel()
	}
	for i := range c.parts {
		c.copyPart(&c.parts[i])
	}
	c.layOut()
	return nil
}

func (c *copier) readPart(to *part, p flow.Part) (err error) {
	to.Part = p
	if p.LSDA != nil {
		to.pads = map[padKey]label{}
	}
	if p.FDE != nil {
		to.rows, err = p.FDE.Rows()
	}
	return err
}

// findLoopTops picks the first block of each innermost loop. The same loop can run up to twice as fast
// or as slow at another place in its cache line, and either would falsify the profile.
func (c *copier) findLoopTops() {
	g := c.graph
	for _, loop := range g.Loops {
		if !loop.Innermost {
			continue
		}
		if c.aligned == nil {
			c.aligned = map[int]bool{}
		}
		start := g.PartAt(loop.Address).Start
		top := sort.Search(len(loop.Blocks), func(i int) bool { return g.Blocks[loop.Blocks[i]].Start >= start })
		c.aligned[loop.Blocks[top]] = true
	}
}

func (c *copier) copyPart(p *part) {
	g := c.graph
	c.part, c.idleSpace = p, c.reservePadding()
	p.start = c.here()
	c.states = append(c.states, stateChange{p.start, c.frameState}) // each part's table starts afresh
	fallsIn := false
	for block := g.BlockAt(p.Start); block < len(g.Blocks) && g.Blocks[block].Start < p.End; block++ {
		c.beginBlock(block, fallsIn)
		fallsIn = c.copyBlock(block)
	}
	for i := 0; i < len(c.stubs); i++ {
		c.stubs[i]()
	}
	c.stubs, p.end = c.stubs[:0], c.here()
}

func (c *copier) beginBlock(block int, fallsIn bool) {
	b := &c.graph.Blocks[block]
	if e := c.entries[b.Start]; e != nil {
		c.standBefore(b.Start)
		if fallsIn {
			c.branch(always, c.blocks[block])
		}
		c.define(e.label)
		if e.site != flow.None && e.site == c.returning {
			c.entryProbe(e.site, b.First)
		} else if e.site != flow.None {
			c.gated(e.site, entering, func() { c.entryProbe(e.site, b.First) })
		}
		c.crossEdge(flow.Edge{From: flow.None, To: block})
	} else if !fallsIn && c.aligned != nil && !c.inInnermostLoop(block-1) {
		c.idleSpace = c.reservePadding()
	}
	if c.aligned[block] {
		if c.idleSpace == flow.None {
			c.standBefore(b.Start)
			c.idleSpace = c.reservePadding()
		}
		c.holes[c.idleSpace].target, c.holes[c.idleSpace].phase = c.blocks[block], uint8(b.Start%Alignment)
	}
	if c.inInnermostLoop(block) {
		c.idleSpace = flow.None
	}
	c.define(c.blocks[block])
	c.watchBlock(block)
	c.countTrip(block)
}

func (c *copier) inInnermostLoop(block int) bool {
	loop := c.graph.Blocks[max(block, 0)].Loop
	return loop != flow.None && c.graph.Loops[loop].Innermost
}

// copyBlock reports whether control runs on into whatever is written next.
func (c *copier) copyBlock(block int) (fallsOut bool) {
	g := c.graph
	b := &g.Blocks[block]
	limit := b.Limit
	for c.aligned[block+1] && limit > b.First && isNop(&g.Insts[limit-1]) {
		limit-- // the loop gets padding of its own
	}
	for inst := b.First; inst < limit; inst++ {
		c.copyInstruction(inst, block)
	}
	last := &g.Insts[b.Limit-1]
	switch {
	case last.Flow == cpu.Jump || last.Flow == cpu.IndirectJump || last.Flow == cpu.Return:
		return false
	case b.Ending == flow.Stops && b.End == c.part.End:
		c.put(trap)
		return false
	case b.Ending == flow.Stops:
		return true // in case the call does return
	}
	edge := flow.Edge{From: block, To: c.blockStarting(b.End), Kind: flow.Fall}
	if b.End < c.part.End && !c.isTailCall(edge) {
		if c.hasProbes(edge) {
			c.standBefore(b.End)
			c.crossEdge(edge)
		}
		return b.Reachable
	}
	c.setOrigin(last.Address, true)
	c.goAlong(edge, b.End)
	return false
}

func (c *copier) copyInstruction(inst, block int) {
	i := &c.graph.Insts[inst]
	c.standAt(i.Address, false)
	if i.IsCall() {
		c.saveProgress(inst, block)
	}
	door := c.here()
	c.logOperand(i)
	start := c.here()
	switch back := c.returnFrom(i); {
	case back != nil:
		c.branchFar(always, oldAddress(i.Address))
		c.define(back.label)
	case i.Flow == cpu.Jump || i.Flow == cpu.Branch:
		c.copyBranch(i, block)
	case i.Flow == cpu.IndirectJump:
		c.copyIndirectJump(inst, block)
	case i.Flow == cpu.Return:
		c.copyReturn(i)
	case c.switches[inst] != nil:
		c.copyTableLoad(c.switches[inst])
	default:
		c.copyPlain(i)
		c.coverCallSite(i, block, start)
	}
	end := c.here()
	if i.IsCall() && i.End() < c.part.End && resumes(c.graph.Callee(i)) {
		c.standBefore(i.End())
		if c.graph.Insts[inst+1].IsLanding() { // it comes back by an indirect jump
			c.endBranch()
		}
		c.callShared(resynchronise)
		c.closeLoopsOutside(block)
	}
	if c.places != nil {
		c.places[inst] = places{true, door, end, c.here()}
	}
	if c.version == twin && i.IsCall() && inst+1 < c.graph.Blocks[block].Limit {
		c.mark(i.End(), c.next.at(c.next.places[inst].resumed))
	}
}

// resumes reports whether a function may come back when calls that were made since have not ended.
func resumes(callee string) bool { return flow.ReturnsTwice(callee) || callee == "swapcontext" }

func (c *copier) rowAt(address flow.Addr) *unwind.Row {
	if row := c.row; row != nil && address >= row.Start && address < row.End {
		return row
	}
	p := sort.Search(len(c.parts), func(p int) bool { return c.parts[p].End > address })
	if p == len(c.parts) || c.parts[p].Start > address {
		return c.row
	}
	rows := c.parts[p].rows
	if r := sort.Search(len(rows), func(r int) bool { return rows[r].End > address }); r < len(rows) {
		return &rows[r]
	}
	return nil
}

// standAt says what the code that comes next stands for.
func (c *copier) standAt(address flow.Addr, isProbe bool) {
	c.setState(frameState{row: c.rowAt(address)})
	c.setOrigin(address, isProbe)
}

func (c *copier) standBefore(address flow.Addr) { c.standAt(address, true) }

// later has a stub written after the part, in the state that the code is in now.
func (c *copier) later(write func()) label {
	stub, state, old := c.newLabel(), c.frameState, c.origins[len(c.origins)-1].old
	c.stubs = append(c.stubs, func() {
		c.define(stub)
		c.setState(state)
		c.setOrigin(old, true)
		write()
	})
	return stub
}
