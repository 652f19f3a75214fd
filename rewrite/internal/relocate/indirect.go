package relocate

// Tables and registers hold addresses in the old code. A switch whose length is proved is made to lead into the copy, by
// a change to one instruction, its pivot. Any other jump looks its target up in a table with an entry for each place in
// the old code. What is not found there is taken for a tail call; were it inside the function after all, the old code
// would still run correctly.

import (
	"slices"

	"pat/internal/object/flow"
	"pat/internal/probe"
)

func (c *Copier) findSwitches() {
	for i := range c.Graph.Switches {
		s := &c.Graph.Switches[i]
		pivot := c.writer.SwitchPivot(s)
		if !s.Bounded || s.Relocated || pivot == flow.None {
			continue
		}
		if c.switches == nil {
			c.switches, c.pivoted = map[int]*flow.Switch{}, map[int]bool{}
		}
		c.switches[pivot], c.pivoted[s.Jump] = s, true
	}
}

// CaseOf returns where a switch should go for one of its targets.
func (c *Copier) CaseOf(s *flow.Switch, target flow.Addr) Label {
	from := c.Graph.BlockAt(c.Graph.Insts[s.Jump].Address)
	return c.TargetOf(flow.Edge{From: from, To: c.BlockStarting(target), Kind: flow.Case}, target)
}

func (c *Copier) copyIndirectJump(inst, block int) {
	i := &c.Graph.Insts[inst]
	if c.pivoted[inst] {
		if c.writer.MarkSwitch(i); c.switches[inst] != nil {
			c.writer.CopyPivot(i, c.switches[inst])
		} else {
			c.writer.CopyPlain(i)
		}
		return
	}
	c.StandBefore(i.Address)
	if c.Graph.Blocks[block].Ending != flow.TailCall && c.writer.CanTranslate(i) {
		if ranges := c.landingRanges(block); len(ranges) > 0 && !c.IsTraced() {
			c.writer.Translate(i, ranges)
		} else if len(ranges) > 0 {
			c.gated(c.lookupSite(i.Address), passing, func() { c.writer.Translate(i, ranges) })
		}
	}
	c.leaveFunction(flow.Edge{From: block, Kind: flow.Taken})
	c.StandAt(i.Address, false)
	c.writer.CopyPlain(i)
}

// A LandingRange is a table that covers some of the old code. An entry is the distance from the table
// to a stub that restores the scratch registers and goes on to the copy, or is 0.
type LandingRange struct {
	First, Last flow.Addr
	Table       int32
}

// lookupSite returns the site that counts the unit's look-ups, for the sake of their cost. It stops by going back to the old
// code, even in the middle of a call.
func (c *Copier) lookupSite(jump flow.Addr) int {
	if c.Lookups == flow.None {
		c.Lookups, c.Sites = len(c.Sites), append(c.Sites, probe.Site{Address: uint64(jump), Counted: true, Lookups: true})
		c.mayStop, c.patches = append(c.mayStop, c.returning != flow.None), append(c.patches, nil)
		if c.returning != flow.None {
			c.patches[c.Lookups] = slices.Clone(c.patches[c.returning])
		}
	}
	return c.Lookups
}

// landingRanges returns the tables, one for each part, that all the jumps within one traced loop share.
func (c *Copier) landingRanges(from int) []LandingRange {
	loop := c.LoopAround(from)
	if ranges, known := c.landings[loop]; known {
		return ranges
	}
	var ranges []LandingRange
	for to, b := range c.Graph.Blocks {
		if !slices.ContainsFunc(b.Preds, func(e flow.Edge) bool { return e.Kind == flow.Case || e.Kind == flow.Guessed }) {
			continue
		}
		if len(ranges) == 0 || ranges[len(ranges)-1].First < c.Graph.PartAt(b.Start).Start {
			c.Tables.Align(4)
			ranges = append(ranges, LandingRange{First: b.Start, Table: int32(len(c.Tables.Bytes))})
		}
		r := &ranges[len(ranges)-1]
		r.Last = b.Start
		into := 4 * int(b.Start-r.First) / c.machine.Alignment
		c.Tables.Put(make([]byte, int(r.Table)+into-len(c.Tables.Bytes))...)
		c.Tables.Field(Relative32, CodeAt(c.landing(flow.Edge{From: from, To: to, Kind: flow.Guessed})).Plus(int64(into)))
	}
	if c.landings == nil {
		c.landings = map[*TracedLoop][]LandingRange{}
	}
	c.landings[loop] = ranges
	return ranges
}

func (c *Copier) landing(edge flow.Edge) Label {
	target := c.Graph.Blocks[edge.To].Start
	return c.Later(func() {
		c.StandBefore(target)
		c.writer.Land()
		c.GoAlong(edge, target)
	})
}
