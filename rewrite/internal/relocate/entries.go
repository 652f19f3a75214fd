package relocate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/object/x86"
	"pat/internal/probe"
)

// An entry is a way into the old code that now leads to the copy.
type entry struct {
	address flow.Addr
	jumpAt  flow.Addr // where the jump to the copy goes
	site    int       // or none
	label   label
	offset  int32 // of the label, after layout
}

// chooseSites gives each target a site or a refusal. An error refuses them all.
func (c *copier) chooseSites(targets []*target, timeAll bool) error {
	if err := c.checkGroup(); err != nil {
		return err
	}
	problems := c.findEntries()
	if err := cmp.Or(c.keepLoaderCalls(), c.checkOldCode(problems != nil)); err != nil {
		return err
	}
	c.findSwitches()
	g := c.graph
	for _, t := range targets {
		switch loop := g.LoopAt(t.address); {
		case c.isEntry(t):
			c.addFunction(t, timeAll)
		case !t.isLoop && problems[t.address] == nil && slices.ContainsFunc(targets, c.isEntry):
			// With no symbols, a cold part passes for a function. It is traced as a part of its own one.
		case !t.isLoop:
			t.refusal = cmp.Or(problems[t.address], fmt.Errorf("it is a part of the function at %v", g.Entry))
		case loop == flow.None || g.Loops[loop].Address != t.address:
			t.refusal = errors.New("no loop starts there")
		case len(c.entries) == 0:
			t.refusal = fmt.Errorf("its function cannot be traced: %w", problems[g.Entry])
		default:
			c.addLoop(loop, t)
		}
	}
	return nil
}

func (c *copier) isEntry(t *target) bool { return !t.isLoop && c.entries[t.address] != nil }

// findEntries redirects every entry that it can, traced or not, since the old code must not run once it is patched.
func (c *copier) findEntries() (problems map[flow.Addr]error) {
	g := c.graph
	c.entries = make(map[flow.Addr]*entry, len(g.Entries))
	for _, address := range g.Entries {
		jumpAt, err := c.placeJump(address)
		if err == nil {
			c.entries[address] = &entry{address: address, jumpAt: jumpAt, site: flow.None, label: c.newLabel()}
			continue
		}
		if problems == nil {
			problems = map[flow.Addr]error{}
		}
		problems[address] = err
	}
	return problems
}

// checkOldCode refuses to plant a jump where the old code might land in the middle of it. That code may still run if it has
// an entry left, a jump to a label that was not found, or a call that stays there and may end in an exception.
func (c *copier) checkOldCode(hasEntryLeft bool) error {
	g := c.graph
	mayRun := hasEntryLeft || slices.ContainsFunc(g.Blocks, func(b flow.Block) bool { return b.Ending == flow.Computed }) ||
		c.returns != nil && slices.ContainsFunc(g.Parts, func(p flow.Part) bool { return p.LSDA != nil })
	switch {
	case mayRun && slices.ContainsFunc(slices.Collect(maps.Values(c.entries)), c.isJumpedInto):
		return errors.New("code that cannot be moved jumps into its first bytes")
	case mayRun && slices.ContainsFunc(c.returns, c.isJumpedInto):
		return errors.New("code that cannot be moved jumps to just after a call of the loader's")
	}
	return nil
}

// isJumpedInto reports whether the old code has a branch to the middle of an entry's jump.
func (c *copier) isJumpedInto(e *entry) bool {
	g := c.graph
	for block := g.BlockAt(e.address) + 1; block < len(g.Blocks) && g.Blocks[block].Start < e.jumpAt+jumpSize; block++ {
		if slices.ContainsFunc(g.Blocks[block].Preds, func(edge flow.Edge) bool { return edge.Kind != flow.Fall }) {
			return true
		}
	}
	return false
}

func (c *copier) placeJump(address flow.Addr) (flow.Addr, error) {
	g := c.graph
	p := g.PartAt(address)
	if uint64(address) == c.image.File.Entry {
		return 0, errors.New(probe.EntryPointReason)
	}
	if p.FDE != nil {
		row, err := p.FDE.RowAt(address)
		if err != nil {
			return 0, err
		}
		if !row.CFA.AtEntry() || row.Rule(unwind.ReturnAddress).Kind == unwind.Undefined {
			return 0, errors.New("it is not entered by a call")
		}
	}
	limit := p.End
	if next, _ := slices.BinarySearch(g.Entries, address+1); next < len(g.Entries) && g.Entries[next] < limit {
		limit = g.Entries[next]
	} else if limit < address+2*jumpSize && g.Blocks[g.BlockAt(p.End-1)].Ending != flow.FallsOut {
		limit = c.paddingEnd(p.End, address+2*jumpSize)
	}
	if first := &g.Insts[g.InstAt(address)]; first.IsEndBranch() {
		address = first.End() // calls through pointers must still land on it
	}
	if address+jumpSize > limit {
		return 0, errors.New("it is too short to hold a jump")
	}
	return address, nil
}

// paddingEnd returns where the filling that starts at an address ends, looking no further than is wanted.
func (c *copier) paddingEnd(address, wanted flow.Addr) flow.Addr {
	fdes, _ := c.image.FDEs()
	for address < wanted && fdes.Find(address) < 0 && len(c.image.SymbolsAt(address)) == 0 {
		i, err := x86.Decode(c.image.From(address), address)
		if err != nil || !i.IsPadding() {
			break
		}
		address = i.End()
	}
	return address
}

func (c *copier) addFunction(t *target, timeAll bool) {
	site := probe.Site{Address: uint64(t.address), Body: t.body, Counted: !timeAll && !t.body && c.isTiny()}
	c.entries[t.address].site = len(c.sites)
	c.sites, c.mayStop, c.timed = append(c.sites, site), append(c.mayStop, t.mayStop), c.timed || !site.Counted
}

func (c *copier) isTiny() bool {
	g := c.graph
	if len(g.Loops) > 0 || len(g.Entries) > 1 {
		return false
	}
	count := 0
	for k := range g.Insts {
		i := &g.Insts[k]
		if !i.IsPadding() {
			count++
		}
		if count > probe.LongestCounted || i.IsCall() || mayTakeLong(i) {
			return false
		}
	}
	return true
}
