package relocate

import (
	"cmp"
	"slices"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/movable"
	"pat/internal/probe"
)

// An entry is a way into the old code that now leads to the copy.
type entry struct {
	movable.Way
	site                  int   // or none
	label, arrival        Label // where calls from other copies go, and where the jump does
	offset, arrivalOffset int32 // of those, after layout
}

// chooseSites gives each target a site or a refusal. An error refuses them all.
func (c *Copier) chooseSites(targets []*target, timeAll bool) error {
	group, err := movable.Examine(c.Image, c.Graph, c.apart)
	if err != nil {
		return err
	}
	c.hasExclusives = group.HasExclusives
	c.entries = make(map[flow.Addr]*entry, len(group.Entries))
	for _, way := range group.Entries {
		c.entries[way.Address] = c.newEntry(way)
	}
	for _, way := range group.Returns {
		c.returns = append(c.returns, c.newEntry(way))
	}
	c.findSwitches()
	for _, t := range targets {
		switch {
		case t.isLoop:
			if t.refusal = group.CheckLoop(t.address); t.refusal == nil {
				c.addLoop(c.Graph.LoopAt(t.address), t)
			}
		case c.isEntry(t):
			c.addFunction(t, timeAll)
		case !group.IsInner(t.address) || !slices.ContainsFunc(targets, c.isEntry):
			// With no symbols, a cold part passes for a function. It is traced as a part of its own one, if that is.
			t.refusal = group.CheckFunction(t.address)
		}
	}
	return nil
}

func (c *Copier) newEntry(way movable.Way) *entry {
	return &entry{Way: way, site: flow.None, label: c.NewLabel()}
}

func (c *Copier) isEntry(t *target) bool { return !t.isLoop && c.entries[t.address] != nil }

// returnFrom returns the way back from a call that stays in the old code, or nil for any other instruction.
func (c *Copier) returnFrom(i *cpu.Inst) *entry {
	k, found := slices.BinarySearchFunc(c.returns, i.End(), func(e *entry, end flow.Addr) int { return cmp.Compare(e.Address, end) })
	if !found {
		return nil
	}
	return c.returns[k]
}

func (c *Copier) addFunction(t *target, timeAll bool) {
	site := probe.Site{Address: uint64(t.address), Body: t.body, Counted: !timeAll && !t.body && c.isTiny()}
	c.entries[t.address].site = len(c.Sites)
	c.Sites, c.mayStop, c.Timed = append(c.Sites, site), append(c.mayStop, t.mayStop), c.Timed || !site.Counted
}

func (c *Copier) isTiny() bool {
	g := c.Graph
	if len(g.Loops) > 0 || len(g.Entries) > 1 {
		return false
	}
	count := 0
	for k := range g.Insts {
		i := &g.Insts[k]
		if !i.IsPadding() {
			count++
		}
		if count > probe.LongestCounted || i.IsCall() || c.writer.MayTakeLong(i) {
			return false
		}
	}
	return true
}
