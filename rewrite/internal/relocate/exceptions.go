package relocate

import (
	"slices"
	"sort"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/unwind"
)

// A callSite is a range of the new code that an exception may pass through.
type callSite struct {
	start, end position
	pad        Label // none when it has nothing to run here
	action     uint64
}

type padKey struct {
	pad  flow.Addr
	loop *TracedLoop
}

// coverCallSite gives the code just written for an instruction the call site that the instruction had.
func (c *Copier) coverCallSite(i *cpu.Inst, block int, start position) {
	if c.part.LSDA == nil {
		return
	}
	sites := c.part.LSDA.CallSites
	k := sort.Search(len(sites), func(k int) bool { return sites[k].End >= i.End() })
	if k == len(sites) || sites[k].Start >= i.End() {
		return
	}
	site := callSite{start, c.here(), c.landingPad(sites[k].LandingPad, block), sites[k].Action}
	if last := len(c.part.callSites) - 1; last >= 0 {
		if before := &c.part.callSites[last]; before.end == start && before.pad == site.pad && before.action == site.action {
			before.end = site.end
			return
		}
	}
	c.part.callSites = append(c.part.callSites, site)
}

// landingPad returns a stub that closes the calls and loops that the exception has left, then goes to the pad.
func (c *Copier) landingPad(pad flow.Addr, from int) Label {
	key := padKey{pad, c.LoopAround(from)}
	if stub, known := c.part.pads[key]; known || pad == 0 {
		return stub
	}
	c.part.pads[key] = c.Later(func() {
		c.StandBefore(pad)
		c.writer.MarkLanding()
		c.writer.ResyncProbe()
		if to := c.BlockStarting(pad); to != flow.None {
			c.crossEdge(flow.Edge{From: from, To: to, Kind: flow.Exception})
			c.Branch(Always, c.blocks[to])
		} else {
			c.writer.JumpTo(OldAddress(pad))
		}
	})
	return c.part.pads[key]
}

// writeLSDA adds a part's exception table to the unit's tables, once the code has been laid out.
func (c *Copier) writeLSDA(p *part) (start int32) {
	old, base := p.LSDA, c.offset(p.start)
	sites := Buffer{}
	for _, site := range p.callSites {
		sites.uleb(uint64(c.offset(site.start) - base))
		sites.uleb(uint64(c.offset(site.end) - c.offset(site.start)))
		if site.pad == 0 {
			sites.uleb(0)
		} else {
			sites.uleb(uint64(c.offset(c.labels[site.pad]) - base))
		}
		sites.uleb(site.action)
	}
	middle := Buffer{Bytes: []byte{byte(unwind.ULEB128)}}
	middle.uleb(uint64(len(sites.Bytes)))
	middle.Put(sites.Bytes...)
	middle.Put(old.Actions...)

	t := &c.Tables
	start = int32(len(t.Bytes))
	t.Put(byte(unwind.Omit)) // landing pads count from the start of the code
	if old.TypeEncoding == unwind.Omit {
		t.Put(byte(unwind.Omit))
	} else {
		t.Put(byte(pointerEncoding | old.TypeEncoding&unwind.Indirect))
		t.uleb(uint64(len(middle.Bytes) + len(old.Types)*pointerEncoding.Size()))
	}
	t.Put(middle.Bytes...)
	for _, caught := range slices.Backward(old.Types) {
		t.pointer(OldAddress(caught))
	}
	t.Put(old.Specs...)
	return start
}
