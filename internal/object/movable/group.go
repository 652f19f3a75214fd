package movable

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"pat/internal/object/arm64"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/probe"
)

// Way is a way into the old code, and the place for a jump from there to the copy.
type Way struct{ Address, JumpAt flow.Addr }

// Group is some parts that jump into one another, and can be copied together.
type Group struct {
	Entries []Way // all that have room for a jump, traced or not, since the old code must not run once it is patched
	Returns []Way // from the calls that stay in the old code, by address

	HasExclusives bool // so it can have no probe at every block

	exclusive map[int]bool // the instructions within such sequences
	image     *flow.Image
	graph     *flow.Graph
	jumpSize  flow.Addr
	problems  map[flow.Addr]error // of the other entries
}

// Examine returns an error if nothing in a group can be traced. Apart is as for CheckFile.
func Examine(image *flow.Image, graph *flow.Graph, apart bool) (*Group, error) {
	c := &Group{image: image, graph: graph, jumpSize: image.CPU.JumpSize, problems: map[flow.Addr]error{}}
	if IsFar(image, apart) {
		c.jumpSize = farJumpSize
	}
	if err := cmp.Or(c.checkGroup(), c.findExclusives()); err != nil {
		return nil, err
	}
	for _, address := range graph.Entries {
		if jumpAt, err := c.placeJump(address); err != nil {
			c.problems[address] = err
		} else {
			c.Entries = append(c.Entries, Way{address, jumpAt})
		}
	}
	if apart {
		if err := c.keepLoaderCalls(); err != nil {
			return nil, err
		}
	}
	return c, c.checkOldCode()
}

// IsInner reports whether an address is none of the group's entries.
func (c *Group) IsInner(address flow.Addr) bool { return !slices.Contains(c.graph.Entries, address) }

// CheckFunction says why the calls that enter at an address cannot be traced, or returns nil.
func (c *Group) CheckFunction(entry flow.Addr) error {
	if c.IsInner(entry) {
		return fmt.Errorf("it is a part of the function at %v", c.graph.Entry)
	}
	return c.problems[entry]
}

// CheckLoop does the same for the loop with a header.
func (c *Group) CheckLoop(header flow.Addr) error {
	switch g, loop := c.graph, c.graph.LoopAt(header); {
	case loop == flow.None || g.Loops[loop].Address != header:
		return errors.New("no loop starts there")
	case c.HasExclusives && c.splitsExclusive(loop):
		return errors.New("its probes would lie between an exclusive load and its store")
	case len(c.Entries) == 0:
		return fmt.Errorf("its function cannot be traced: %w", cmp.Or(c.problems[g.Entry], errors.New("it has no entry")))
	}
	return nil
}

// checkGroup refuses code whose copy would behave differently.
func (c *Group) checkGroup() error {
	g := c.graph
	for _, p := range g.Parts {
		switch {
		case p.FDE == nil && flow.IsGo(c.image.File):
			return errors.New("it is Go code, and Go's runtime knows it by its address")
		case p.FDE != nil && !c.isUsual(p.FDE.CIE):
			return errors.New("it has the unwind table of a signal's return, or one of an unusual form")
		case c.image.LoaderWrites(p.Start, p.End):
			return errors.New("the loader fills in its instructions; compile it with -fPIC")
		case p.LSDA != nil && c.image.LoaderWrites(p.LSDA.Address, p.LSDA.End):
			return errors.New("the loader fills in its exception table; compile it with -fPIC")
		}
	}
	for k := range g.Insts {
		if i := &g.Insts[k]; i.Flow == cpu.Call && i.Target() == i.End() && i.End() != g.PartAt(i.Address).End {
			return fmt.Errorf("it takes its own address with the call at %v", i.Address)
		}
	}
	return nil
}

func (c *Group) isUsual(cie *unwind.CIE) bool {
	if c.image.File.Machine == elf.EM_AARCH64 {
		return (cie.CodeAlign == 1 || cie.CodeAlign == arm64.Len) && cie.ReturnColumn == uint64(arm64.LR) && cie.DataAlign != 0 && !cie.SignalFrame
	}
	return cie.CodeAlign == 1 && cie.DataAlign != 0 && !cie.SignalFrame
}

// checkOldCode refuses to plant a jump where the old code might land in the middle of it. That code may still run if it has
// an entry left, a jump to a label that was not found, or a call that stays there and may end in an exception.
func (c *Group) checkOldCode() error {
	g := c.graph
	mayRun := len(c.problems) > 0 || slices.ContainsFunc(g.Blocks, func(b flow.Block) bool { return b.Ending == flow.Computed }) ||
		c.Returns != nil && slices.ContainsFunc(g.Parts, func(p flow.Part) bool { return p.LSDA != nil })
	switch {
	case mayRun && slices.ContainsFunc(c.Entries, c.isJumpedInto):
		return errors.New("code that cannot be moved jumps into its first bytes")
	case mayRun && slices.ContainsFunc(c.Returns, c.isJumpedInto):
		return errors.New("code that cannot be moved jumps to just after a call of the loader's")
	}
	return nil
}

// isJumpedInto reports whether the old code has a branch to the middle of an entry's jump.
func (c *Group) isJumpedInto(e Way) bool {
	g := c.graph
	for block := g.BlockAt(e.Address) + 1; block < len(g.Blocks) && g.Blocks[block].Start < e.JumpAt+c.jumpSize; block++ {
		if slices.ContainsFunc(g.Blocks[block].Preds, func(edge flow.Edge) bool { return edge.Kind != flow.Fall }) {
			return true
		}
	}
	return false
}

func (c *Group) placeJump(address flow.Addr) (flow.Addr, error) {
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
		if !c.image.CPU.AtEntry(row.CFA) || row.Rule(unwind.Register(p.FDE.CIE.ReturnColumn)).Kind == unwind.Undefined {
			return 0, errors.New("it is not entered by a call")
		}
	}
	limit := p.End
	if next, _ := slices.BinarySearch(g.Entries, address+1); next < len(g.Entries) && g.Entries[next] < limit {
		limit = g.Entries[next]
	} else if limit < address+2*c.jumpSize && g.Blocks[g.BlockAt(p.End-1)].Ending != flow.FallsOut {
		limit = c.paddingEnd(p.End, address+2*c.jumpSize)
	}
	if first := &g.Insts[g.InstAt(address)]; first.IsLanding() {
		address = first.End() // calls through pointers must still land on it
	}
	if address+c.jumpSize > limit || c.coversLiteral(address) {
		return 0, errors.New("it is too short to hold a jump")
	}
	return address, nil
}

// coversLiteral reports whether a jump would take the place of a constant, which the copy still loads from there.
func (c *Group) coversLiteral(jumpAt flow.Addr) bool {
	return c.image.File.Machine == elf.EM_AARCH64 && slices.ContainsFunc(c.graph.Insts, func(i cpu.Inst) bool {
		if i.IsData() {
			return i.Address-jumpAt < c.jumpSize
		}
		return arm64.Of(&i).Form() == arm64.Literal && i.Operand-jumpAt < c.jumpSize
	})
}

// paddingEnd returns where the filling that starts at an address ends, looking no further than is wanted.
func (c *Group) paddingEnd(address, wanted flow.Addr) flow.Addr {
	fdes, _ := c.image.FDEs()
	for address < wanted && fdes.Find(address) < 0 && len(c.image.SymbolsAt(address)) == 0 {
		i, err := c.image.CPU.Decode(c.image.From(address), address)
		if err != nil || !i.IsPadding() {
			break
		}
		address = i.End()
	}
	return address
}
