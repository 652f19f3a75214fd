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
	pad        label // none when it has nothing to run here
	action     uint64
}

type padKey struct {
	pad  flow.Addr
	loop *tracedLoop
}

// coverCallSite gives the code just written for an instruction the call site that the instruction had.
func (c *copier) coverCallSite(i *cpu.Inst, block int, start position) {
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
func (c *copier) landingPad(pad flow.Addr, from int) label {
	key := padKey{pad, c.loopAround(from)}
	if stub, known := c.part.pads[key]; known || pad == 0 {
		return stub
	}
	c.part.pads[key] = c.later(func() {
		c.standBefore(pad)
		c.endBranch()
		c.callShared(resynchronise)
		if to := c.blockStarting(pad); to != flow.None {
			c.crossEdge(flow.Edge{From: from, To: to, Kind: flow.Exception})
			c.branch(always, c.blocks[to])
		} else {
			c.branchFar(always, oldAddress(pad))
		}
	})
	return c.part.pads[key]
}

// writeLSDA adds a part's exception table to the unit's tables, once the code has been laid out.
func (c *copier) writeLSDA(p *part) (start int32) {
	old, base := p.LSDA, c.offset(p.start)
	sites := buffer{}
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
	middle := buffer{bytes: []byte{byte(unwind.ULEB128)}}
	middle.uleb(uint64(len(sites.bytes)))
	middle.put(sites.bytes...)
	middle.put(old.Actions...)

	t := &c.tables
	start = int32(len(t.bytes))
	t.put(byte(unwind.Omit)) // landing pads count from the start of the code
	if old.TypeEncoding == unwind.Omit {
		t.put(byte(unwind.Omit))
	} else {
		t.put(byte(pointerEncoding | old.TypeEncoding&unwind.Indirect))
		t.uleb(uint64(len(middle.bytes) + len(old.Types)*pointerEncoding.Size()))
	}
	t.put(middle.bytes...)
	for _, caught := range slices.Backward(old.Types) {
		t.pointer(oldAddress(caught))
	}
	t.put(old.Specs...)
	return start
}
