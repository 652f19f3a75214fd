package xf

import (
	"bytes"
	"fmt"
	"time"
)

// census is what was found of a file's pages, to be set against its header. The runtime's census.c says why.
type census struct {
	blocks, innerPages int          // that are not blank
	skipped            int          // blank pages between the blocks
	blankInner         map[int]bool // by number
}

var blankPage [PageSize]byte

// countBlock takes the block that lies between two offsets.
func (c *census) countBlock(data []byte, start, end int) {
	c.blocks++
	for at := start + PageSize; at < min(end, len(data)); at += PageSize {
		if bytes.HasPrefix(blankPage[:], data[at:min(at+PageSize, len(data))]) {
			c.blankInner[at/PageSize] = true
		} else {
			c.innerPages++
		}
	}
}

// findHoles puts lost pages before any other damage, which follows from them.
func (p *parser) findHoles() {
	blocks := min(int(p.Blocks)-p.census.blocks, p.census.skipped)
	if p.Blocks == 0 && p.Ending == Exited && p.Flags&Child == 0 { // it was written with no count
		blocks = p.census.skipped
	}
	inner := int(p.InnerPages) - p.census.innerPages
	if p.Window.LastClock != 0 && p.Ending != Exited { // baselines may have gone back to zero since they were counted
		inner = 0
	}
	lost := max(blocks, 0) + max(inner, p.blankPagesOfCalledSites())
	if lost == 0 {
		return
	}
	var samples int64
	for i := range p.Nodes {
		if n := &p.Nodes[i]; n.Kind.HoldsSamples() {
			samples += n.Value(0)
		}
	}
	p.Damage = fmt.Sprintf("it has lost %d of its %d pages of 4 KiB, which read as zeros, so any count or time may be too low; "+
		"the samples that are left stand for %.2f s of its %.2f s of CPU time", lost, p.Pages,
		float64(samples)*time.Duration(p.IntervalNs).Seconds(), time.Duration(p.UserNs+p.SystemNs).Seconds())
}

// blankPagesOfCalledSites finds the lost counts that a kill kept out of the census: a site with timed calls has a count.
func (p *parser) blankPagesOfCalledSites() int {
	if len(p.census.blankInner) == 0 || p.Flags&Copied != 0 { // a copy's pages are of different moments
		return 0
	}
	type owner struct {
		thread int32
		module uint32
	}
	slotsOf, lost := map[owner]*Slots{}, map[int]bool{}
	for i := range p.Slots {
		key := owner{p.Slots[i].Thread, p.Slots[i].Module}
		if _, isSecond := slotsOf[key]; isSecond {
			slotsOf[key] = nil
		} else {
			slotsOf[key] = &p.Slots[i]
		}
	}
	for i := range p.Nodes {
		n := &p.Nodes[i]
		if n.Kind != KindSite || n.Value(Calls) <= 0 {
			continue
		}
		s, site := slotsOf[owner{n.Thread, Code(n.Key).Module()}], int(Code(n.Key).Offset())
		if s == nil || site >= len(s.Calls)+len(s.Loops) {
			continue
		}
		at := int(s.id)*8 + sizeOf[SlotsRecord]() + min(site, len(s.Calls))*sizeOf[Count]() +
			max(site-len(s.Calls), 0)*sizeOf[LoopSlot]()
		if p.census.blankInner[at/PageSize] {
			lost[at/PageSize] = true
		}
	}
	return len(lost)
}
