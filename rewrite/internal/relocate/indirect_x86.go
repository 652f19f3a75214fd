package relocate

// Tables and registers hold addresses in the old code. A switch table whose length is proved is cloned,
// which costs nothing at run time. Any other jump looks its target up in a table with an entry for each
// byte of the old code. What is not found there is taken for a tail call; were it inside the function
// after all, the old code would still run correctly.

import (
	"slices"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/x86"
	"pat/internal/probe"
)

type cloneKey struct {
	table, base flow.Addr
	size        int
	from        int // the block of the jump, where loops make that matter
}

func (c *copier) findSwitches() {
	for i := range c.graph.Switches {
		s := &c.graph.Switches[i]
		load := x86.Of(&c.graph.Insts[s.Load])
		if !s.Bounded || s.Relocated || load.Encoding != x86.Legacy || load.RIPAt != 0 || load.ImmAt != 0 {
			continue
		}
		if c.switches == nil {
			c.switches, c.clones = map[int]*flow.Switch{}, map[cloneKey]int32{}
		}
		c.switches[s.Load] = s
	}
}

// copyTableLoad makes an instruction read the clone, by adding the distance to its displacement.
// The registers keep their values, so it does not matter how they were computed or who else uses them.
func (c *copier) copyTableLoad(s *flow.Switch) {
	load := x86.Of(&c.graph.Insts[s.Load])
	clone := reference{space: inTables, value: int64(c.cloneTable(s)), addend: int64(load.Mem.Disp) - int64(s.Table)}
	from := memoryOf(load.Mem)
	from.late = &clone
	c.put(c.graph.Insts[s.Load].Code[:load.ModRMAt]...)
	c.modRM(load.Reg, from)
}

func (c *copier) cloneTable(s *flow.Switch) int32 {
	from := c.graph.BlockAt(c.graph.Insts[s.Jump].Address)
	key := cloneKey{s.Table, s.Base, len(s.Targets), flow.None}
	if c.loops != nil {
		key.from = from
	}
	if start, known := c.clones[key]; known {
		return start
	}
	kind := absolute32
	if s.EntrySize == 8 {
		kind = absolute64
	}
	c.tables.align(8)
	c.clones[key] = int32(len(c.tables.bytes))
	targets := map[flow.Addr]label{}
	for _, target := range s.Targets {
		if targets[target] == 0 {
			targets[target] = c.targetOf(flow.Edge{From: from, To: c.blockStarting(target), Kind: flow.Case}, target)
		}
		c.tables.field(kind, codeAt(targets[target]).plus(-int64(s.Base)))
	}
	return c.clones[key]
}

func (c *copier) isCloned(jump int) bool {
	i, found := slices.BinarySearchFunc(c.graph.Switches, jump, func(s flow.Switch, jump int) int { return s.Jump - jump })
	return found && c.switches[c.graph.Switches[i].Load] != nil
}

func (c *copier) copyIndirectJump(inst, block int) {
	i := &c.graph.Insts[inst]
	switch {
	case c.switches[inst] != nil:
		c.stopTracking(i)
		c.copyTableLoad(c.switches[inst])
		return
	case c.isCloned(inst):
		c.stopTracking(i)
		c.copyPlain(i)
		return
	}
	c.standBefore(i.Address)
	if c.graph.Blocks[block].Ending != flow.TailCall && !x86.Of(i).Mem.Unusual {
		if ranges := c.landingRanges(block); len(ranges) > 0 && !c.isTraced() {
			c.translate(i, ranges)
		} else if len(ranges) > 0 {
			c.gated(c.lookupSite(i.Address), passing, func() { c.translate(i, ranges) })
		}
	}
	c.leaveFunction(flow.Edge{From: block, Kind: flow.Taken})
	c.standAt(i.Address, false)
	c.copyPlain(i)
}

// stopTracking goes before a switch's jump. Under -mcet-switch each case starts with an endbr64, which a probe may now precede.
func (c *copier) stopTracking(jump *cpu.Inst) {
	g := c.graph
	isMarked := func(edge flow.Edge) bool { return g.Code(edge.To)[0].IsLanding() }
	if !slices.Contains(jump.Code[:x86.Of(jump).OpcodeAt], noTracking) &&
		slices.ContainsFunc(g.Blocks[g.BlockAt(jump.Address)].Succs, isMarked) {
		c.put(noTracking)
	}
}

// A landingRange is a table that covers some of the old code. An entry is the distance from the table
// to a stub that restores the scratch registers and goes on to the copy, or is 0.
type landingRange struct {
	first, last flow.Addr
	table       int32
}

// lookupSite returns the site that counts the unit's look-ups, for the sake of their cost. It stops by going back to the old
// code, even in the middle of a call.
func (c *copier) lookupSite(jump flow.Addr) int {
	if c.lookups == flow.None {
		c.lookups, c.sites = len(c.sites), append(c.sites, probe.Site{Address: uint64(jump), Counted: true, Lookups: true})
		c.mayStop, c.patches = append(c.mayStop, c.returning != flow.None), append(c.patches, nil)
		if c.returning != flow.None {
			c.patches[c.lookups] = slices.Clone(c.patches[c.returning])
		}
	}
	return c.lookups
}

// translate jumps to the copy of an instruction's target, or else falls through with all as it was.
func (c *copier) translate(i *cpu.Inst, ranges []landingRange) {
	counted, miss := c.newLabel(), c.newLabel()
	c.withScratch(true, func() {
		if c.isTraced() {
			c.loadSlots(x86.RAX, counted, ballast{30, 4})
			c.decrement(slot(x86.RAX, c.lookups, 0))
		}
		c.define(counted)
		c.programValue(x86.RAX, 0)
		c.load(x86.RCX, c.jumpOperand(x86.Of(i)))
		for _, r := range ranges {
			next := c.newLabel()
			c.loadAddress(x86.RAX, atLate(x86.RIP, oldAddress(r.first)))
			c.negate(8, x86.RAX)
			c.add(register(x86.RAX), x86.RCX)
			c.compareNumber(register(x86.RAX), int32(r.last-r.first))
			c.branch(ifAbove, next)
			c.loadAddress(x86.RCX, atLate(x86.RIP, reference{space: inTables, value: int64(r.table)}))
			c.loadSigned32(x86.RAX, indexed(x86.RCX, x86.RAX, 4, 0))
			c.test(x86.RAX)
			c.branch(ifZero, miss)
			c.add(register(x86.RAX), x86.RCX)
			c.put(noTracking)
			c.jumpThrough(register(x86.RAX))
			c.define(next)
		}
		c.define(miss)
	})
}

func (c *copier) jumpOperand(i *x86.Inst) operand {
	switch {
	case !i.HasMem:
		return register(i.RM)
	case i.RIPAt != 0:
		return atLate(x86.RIP, oldAddress(i.RIPTarget()))
	case i.Mem.Base == x86.RSP:
		return indexed(x86.RSP, i.Mem.Index, i.Mem.Scale, i.Mem.Disp+c.depth)
	}
	return memoryOf(i.Mem)
}

// landingRanges returns the tables, one for each part, that all the jumps within one traced loop share.
func (c *copier) landingRanges(from int) []landingRange {
	loop := c.loopAround(from)
	if ranges, known := c.landings[loop]; known {
		return ranges
	}
	var ranges []landingRange
	for to, b := range c.graph.Blocks {
		if !slices.ContainsFunc(b.Preds, func(e flow.Edge) bool { return e.Kind == flow.Case || e.Kind == flow.Guessed }) {
			continue
		}
		if len(ranges) == 0 || ranges[len(ranges)-1].first < c.graph.PartAt(b.Start).Start {
			c.tables.align(4)
			ranges = append(ranges, landingRange{first: b.Start, table: int32(len(c.tables.bytes))})
		}
		r := &ranges[len(ranges)-1]
		r.last = b.Start
		into := 4 * int(b.Start-r.first)
		c.tables.put(make([]byte, int(r.table)+into-len(c.tables.bytes))...)
		c.tables.field(relative32, codeAt(c.landing(flow.Edge{From: from, To: to, Kind: flow.Guessed})).plus(int64(into)))
	}
	if c.landings == nil {
		c.landings = map[*tracedLoop][]landingRange{}
	}
	c.landings[loop] = ranges
	return ranges
}

func (c *copier) landing(edge flow.Edge) label {
	target := c.graph.Blocks[edge.To].Start
	return c.later(func() {
		c.standBefore(target)
		c.moved(redZone + 3*8)
		c.restoreScratch(true)
		c.goAlong(edge, target)
	})
}
