package xf

import (
	"bytes"
	"fmt"
	"slices"
	"time"
)

// census is what was found of a file's pages, to be set against its header. The runtime's census.c says why.
type census struct {
	blocks, innerPages int          // that are not blank
	skipped            []int        // the numbers of the blank pages between the blocks
	blankInner         map[int]bool // by number
}

var blankPage [PageSize]byte

// countBlock takes the block that lies between two offsets.
func (p *parser) countBlock(data []byte, start, end int) {
	c := &p.census
	c.blocks++
	for at := start + PageSize; at < min(end, len(data)); at += PageSize {
		if bytes.HasPrefix(blankPage[:], data[at:min(at+PageSize, len(data))]) {
			c.blankInner[p.pages[at/PageSize]] = true
		} else {
			c.innerPages++
		}
	}
}

// findHoles puts lost pages before any other damage, which follows from them.
func (p *parser) findHoles() {
	lost := p.lostBlocks() + p.lostInnerPages()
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

func (p *parser) lostBlocks() int {
	skipped := p.census.skipped
	switch {
	case p.Blocks > 0:
		return min(max(int(p.Blocks)-p.census.blocks, 0), len(skipped))
	case p.Flags&Child != 0: // with no count, its blank pages cannot be told from its parent's
		return 0
	case p.Ending == Exited:
		return len(skipped)
	}
	// Each thread may have been killed with a page just handed out.
	early, _ := slices.BinarySearch(skipped, int(p.Pages)-len(p.Threads))
	return early
}

func (p *parser) lostInnerPages() int {
	missing := int(p.InnerPages) - p.census.innerPages
	// After a pause, baselines may have gone back to zero since they were counted.
	for i := 0; p.Window.LastClock != 0 && p.Ending != Exited && i < len(p.Slots); i++ {
		s := &p.Slots[i]
		start := s.offsetOf(len(s.Calls) + len(s.Loops))
		end := start + len(s.callBaselines)*sizeOf[baseline]() + len(s.loopBaselines)*sizeOf[loopBaselines]()
		for page := start / PageSize; page*PageSize < end; page++ {
			if p.census.blankInner[page] {
				missing--
			}
		}
	}
	return max(missing, p.blankPagesOfCalledSites())
}

// offsetOf returns where in the file a site's slot is.
func (s *Slots) offsetOf(site int) int {
	return int(s.id)*8 + sizeOf[SlotsRecord]() + min(site, len(s.Calls))*sizeOf[Count]() + max(site-len(s.Calls), 0)*sizeOf[LoopSlot]()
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
		if page := s.offsetOf(site) / PageSize; p.census.blankInner[page] {
			lost[page] = true
		}
	}
	return len(lost)
}
