package relocate

// A function is copied block by block in its old order, so that it runs as the compiler laid it out.

import (
	"bytes"
	"cmp"
	"sort"

	"pat/internal/object/burst"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/probe"
)

// A Copier makes one unit.
type Copier struct {
	assembler
	machine     *Machine
	writer      Writer
	problem     error // that the writer has met
	IsFar       bool  // the old code may be out of a direct jump's reach
	Image       *flow.Image
	Graph       *flow.Graph
	apart       bool
	version     version
	usual, next *Copier // of a twin or a pacer; next is where it leads to

	Sites         []probe.Site
	mayStop       []bool    // for each site
	patches       [][]patch // likewise
	returning     int       // the site whose switch leads back to the old code, or none
	Lookups       int       // the site that counts them, or none
	hasExclusives bool
	entries       map[flow.Addr]*entry
	returns       []*entry      // from the calls that stay in the old code, by address
	Timed         bool          // some function may have a timed call to close
	Loops         []*TracedLoop // by the graph's index; nil when none is traced
	blocks        []Label
	places        []places // for each instruction, where a twin needs them
	parts         []part
	part          *part // the one being written
	stubs         []func()
	Tables        Buffer
	switches      map[int]*flow.Switch // by their pivots
	pivoted       map[int]bool         // their jumps
	landings      map[*TracedLoop][]LandingRange
	aligned       map[int]bool // blocks that keep their place in a cache line
	idleSpace     int          // a hole since the last such loop that control never passes through, or none
}

type part struct {
	flow.Part
	rows       []unwind.Row
	start, end position
	callSites  []callSite
	pads       map[padKey]Label
}

// copyAll makes the unit, with a twin if it has been given places to note.
func (c *Copier) copyAll() (*unit, error) {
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
	u.sites, u.switches, u.returning = c.Sites, c.gatherSwitches(), c.returning
	if u.versions = family; family != nil {
		family[usualCopy] = u
	}
	return u, nil
}

func (c *Copier) copyParts() error {
	g := c.Graph
	c.parts = make([]part, len(g.Parts))
	for i, p := range g.Parts {
		if err := c.readPart(&c.parts[i], p); err != nil {
			return err
		}
	}
	c.Bytes = make([]byte, 0, 6*len(g.Insts)+128)
	c.blocks = make([]Label, len(g.Blocks))
	for block := range c.blocks {
		c.blocks[block] = c.NewLabel()
	}
	for i := range c.parts {
		c.copyPart(&c.parts[i])
	}
	c.layOut()
	return c.problem
}

func (c *Copier) readPart(to *part, p flow.Part) (err error) {
	to.Part = p
	if p.LSDA != nil {
		to.pads = map[padKey]Label{}
	}
	if p.FDE != nil {
		to.rows, err = p.FDE.Rows()
	} else if owner := c.Graph.PartAt(p.Patches); p.Patches != 0 && owner != nil && owner.FDE != nil { // a linker's detour has the frame of its place
		var row unwind.Row
		row, err = owner.FDE.RowAt(p.Patches)
		row.Start, row.End = p.Start, p.End
		to.FDE, to.rows = owner.FDE, []unwind.Row{row}
	}
	return err
}

// findLoopTops picks the first block of each innermost loop. The same loop can run up to twice as fast
// or as slow at another place in its cache line, and either would falsify the profile.
func (c *Copier) findLoopTops() {
	g := c.Graph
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

func (c *Copier) copyPart(p *part) {
	g := c.Graph
	c.part, c.idleSpace = p, c.reservePadding()
	p.start = c.here()
	c.states = append(c.states, stateChange{p.start, c.FrameState}) // each part's table starts afresh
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

func (c *Copier) beginBlock(block int, fallsIn bool) {
	b := &c.Graph.Blocks[block]
	if e := c.entries[b.Start]; e != nil {
		c.StandBefore(b.Start)
		if fallsIn {
			c.Branch(Always, c.blocks[block])
		}
		if c.version == usualCopy {
			e.arrival = c.writer.Arrive(e.Way)
			c.StandBefore(b.Start)
		}
		c.Define(e.label)
		if e.site != flow.None && e.site == c.returning {
			c.writer.EntryProbe(e.site, b.First)
		} else if e.site != flow.None {
			c.gated(e.site, entering, func() { c.writer.EntryProbe(e.site, b.First) })
		}
		c.crossEdge(flow.Edge{From: flow.None, To: block})
	} else if !fallsIn && c.aligned != nil && !c.inInnermostLoop(block-1) {
		c.idleSpace = c.reservePadding()
	}
	if c.aligned[block] {
		if c.idleSpace == flow.None {
			c.StandBefore(b.Start)
			c.idleSpace = c.reservePadding()
		}
		c.holes[c.idleSpace].target, c.holes[c.idleSpace].phase = c.blocks[block], uint8(b.Start%Alignment)
	}
	if c.inInnermostLoop(block) {
		c.idleSpace = flow.None
	}
	c.Define(c.blocks[block])
	c.watchBlock(block)
	c.countTrip(block)
}

func (c *Copier) inInnermostLoop(block int) bool {
	loop := c.Graph.Blocks[max(block, 0)].Loop
	return loop != flow.None && c.Graph.Loops[loop].Innermost
}

// copyBlock reports whether control runs on into whatever is written next.
func (c *Copier) copyBlock(block int) (fallsOut bool) {
	g := c.Graph
	b := &g.Blocks[block]
	limit := b.Limit
	for c.aligned[block+1] && limit > b.First && c.isNop(&g.Insts[limit-1]) {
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
		c.Put(c.machine.Trap...)
		return false
	case b.Ending == flow.Stops:
		return true // in case the call does return
	}
	edge := flow.Edge{From: block, To: c.BlockStarting(b.End), Kind: flow.Fall}
	if b.End < c.part.End && !c.IsTailCall(edge) {
		if c.HasProbes(edge) {
			c.StandBefore(b.End)
			c.crossEdge(edge)
		}
		return b.Reachable
	}
	c.SetOrigin(last.Address, true)
	c.GoAlong(edge, b.End)
	return false
}

func (c *Copier) copyInstruction(inst, block int) {
	i := &c.Graph.Insts[inst]
	c.StandAt(i.Address, false)
	if i.IsCall() {
		c.saveProgress(inst, block)
	}
	door := c.here()
	if c.version == twin && burst.IsLogged(i) {
		c.writer.LogOperand(i)
	}
	start := c.here()
	switch back := c.returnFrom(i); {
	case back != nil:
		c.writer.JumpTo(OldAddress(i.Address))
		back.arrival = c.writer.Arrive(back.Way)
	case i.Flow == cpu.Jump || i.Flow == cpu.Branch:
		c.writer.CopyBranch(i, block)
	case i.Flow == cpu.IndirectJump:
		c.copyIndirectJump(inst, block)
	case i.Flow == cpu.Return:
		c.writer.CopyReturn(i)
	case c.switches[inst] != nil:
		c.writer.CopyPivot(i, c.switches[inst])
	default:
		c.writer.CopyPlain(i)
		c.coverCallSite(i, block, start)
	}
	end := c.here()
	if i.IsCall() && i.End() < c.part.End && resumes(c.Graph.Callee(i)) {
		c.StandBefore(i.End())
		if c.Graph.Insts[inst+1].IsLanding() { // it comes back by an indirect jump
			c.writer.MarkLanding()
		}
		c.writer.ResyncProbe()
		c.closeLoopsOutside(block)
	}
	if c.places != nil {
		c.places[inst] = places{true, door, end, c.here()}
	}
	if c.version == twin && i.IsCall() && inst+1 < c.Graph.Blocks[block].Limit {
		c.writer.Mark(i.End(), c.next.at(c.next.places[inst].resumed))
	}
}

func (c *Copier) isNop(i *cpu.Inst) bool {
	return i.IsPadding() && !bytes.Equal(i.Bytes(), c.machine.Trap)
}

// Refuse gives up the unit.
func (c *Copier) Refuse(problem error) { c.problem = cmp.Or(c.problem, problem) }

// resumes reports whether a function may come back when calls that were made since have not ended.
func resumes(callee string) bool { return flow.ReturnsTwice(callee) || callee == "swapcontext" }

func (c *Copier) RowAt(address flow.Addr) *unwind.Row {
	if row := c.Row; row != nil && address >= row.Start && address < row.End {
		return row
	}
	p := sort.Search(len(c.parts), func(p int) bool { return c.parts[p].End > address })
	if p == len(c.parts) || c.parts[p].Start > address {
		return c.Row
	}
	rows := c.parts[p].rows
	if r := sort.Search(len(rows), func(r int) bool { return rows[r].End > address }); r < len(rows) {
		return &rows[r]
	}
	return nil
}

// StandAt says what the code that comes next stands for.
func (c *Copier) StandAt(address flow.Addr, isProbe bool) {
	c.SetState(FrameState{Row: c.writer.TrueRow(address, c.RowAt(address))})
	c.SetOrigin(address, isProbe)
}

func (c *Copier) StandBefore(address flow.Addr) { c.StandAt(address, true) }

// Later has a stub written after the part, in the state that the code is in now.
func (c *Copier) Later(write func()) Label {
	stub, state, old := c.NewLabel(), c.FrameState, c.origins[len(c.origins)-1].old
	c.stubs = append(c.stubs, func() {
		c.Define(stub)
		c.SetState(state)
		c.SetOrigin(old, true)
		write()
	})
	return stub
}
