package relocate

// The probes of a site that may stop can be taken out while other threads run them. Each stands in a stub behind a gate:
// a 3-byte nop and a jump, which a change of one byte turns into a single 8-byte nop. A thread that is between the two
// still finds the jump. A function does better where all of its unit may stop: its old entry gets its bytes back, by one
// store within a cache line, and later calls cost nothing at all.

import (
	"cmp"
	"encoding/binary"
	"slices"

	"pat/internal/elffile"
	"pat/internal/object/flow"
	"pat/internal/probe"
)

// role orders a site's patches, so that a hit is never closed with only some of its trips.
type role uint8

const (
	entering role = iota
	leaving
	passing
)

// A patch changes the old code, or else closes a gate.
type patch struct {
	role  role
	old   flow.Addr
	bytes []byte
	gate  reference
}

// A siteSwitch is a probe.Switch before it has addresses.
type siteSwitch struct {
	site, kin int
	patches   buffer
}

const (
	openGate   = "\x0f\x1f\x00"
	closedGate = 0x84 // in place of the last byte: it takes the jump for an index and a displacement
	jumpOpcode = 0xe9
)

// gated writes a probe, behind a gate if its site may stop.
func (c *copier) gated(site int, role role, write func()) {
	if !c.mayStop[site] {
		write()
		return
	}
	p := patch{role: role, bytes: []byte{closedGate}, gate: codeAt(c.labelHere())}
	back := c.newLabel()
	stub := c.later(func() {
		write()
		c.branch(always, back)
	})
	c.put([]byte(openGate)...)
	c.branchOfSize(always, stub, jumpSize)
	c.define(back)
	c.patches[site] = append(c.patches[site], p)
}

// planReturn finds out whether the unit can give way to the old code, and if so, with which function.
func (c *copier) planReturn() {
	c.patches, c.returning, c.lookups = make([][]patch, len(c.sites)), flow.None, flow.None
	if len(c.entries) != 1 || c.returns != nil || slices.Contains(c.mayStop, false) {
		return
	}
	for _, e := range c.entries {
		if e.site != flow.None && e.jumpAt%Alignment+jumpSize <= Alignment {
			if old := c.image.From(e.jumpAt); len(old) >= jumpSize {
				c.returning, c.patches[e.site] = e.site, []patch{{old: e.jumpAt, bytes: old[:jumpSize]}}
			}
		}
	}
}

// gatherSwitches puts what returns to the old code ahead of what stops with it: look-ups, the function, then its loops.
func (c *copier) gatherSwitches() (switches []siteSwitch) {
	for site, patches := range c.patches {
		s := siteSwitch{site: site}
		slices.SortStableFunc(patches, func(a, b patch) int { return cmp.Compare(a.role, b.role) })
		for _, p := range patches {
			s.patches.patch(p)
		}
		c.resolveLabels(s.patches.fixups)
		switches = append(switches, s)
	}
	if c.returning == flow.None {
		return switches
	}
	for _, site := range []int{c.returning, c.lookups} {
		if i := slices.IndexFunc(switches, func(s siteSwitch) bool { return s.site == site }); i >= 0 {
			s := switches[i]
			switches = slices.Insert(slices.Delete(switches, i, i+1), 0, s)
		}
	}
	for i := range switches {
		if site := switches[i].site; site == c.returning || site == c.lookups {
			switches[i].kin = len(switches) - i - 1
		}
	}
	return switches
}

// patch writes a probe.Patch.
func (b *buffer) patch(p patch) {
	was := byte(jumpOpcode)
	if p.old != 0 {
		b.field(relative32, oldAddress(p.old))
	} else {
		was = openGate[len(openGate)-1]
		b.field(relative32, p.gate.plus(int64(len(openGate)-1)))
	}
	content := probe.Patch{}.Bytes
	copy(content[:], p.bytes)
	b.put(byte(len(p.bytes)), was)
	b.put(content[:]...)
}

// switchSizes returns the sizes of the two tables that follow the descriptor.
func (p *Plan) switchSizes() (switches, patches int) {
	for _, u := range p.units {
		for _, s := range u.switches {
			switches, patches = switches+binary.Size(probe.Switch{}), patches+len(s.patches.bytes)
		}
	}
	return switches, patches
}

func (l *placement) writeSwitches(data []byte) {
	size, _ := l.switchSizes()
	patchSize, first := binary.Size(probe.Patch{}), probe.DescriptorSwitches+size
	var switches []probe.Switch
	at := first
	for _, u := range l.units {
		entered := slices.IndexFunc(u.sites, func(s probe.Site) bool { return !s.Loop && !s.Lookups })
		for _, s := range u.switches {
			site := u.siteNumbers[s.site]
			function := site
			if entered >= 0 && u.sites[s.site].Loop {
				function = u.siteNumbers[entered]
			}
			entry, trip := l.Sites[site].Weights()
			switches = append(switches, probe.Switch{Site: uint32(site), Kin: uint32(s.kin), Function: uint32(function),
				FirstPatch: uint32((at - first) / patchSize), PatchCount: uint32(len(s.patches.bytes) / patchSize),
				EntryWeight: uint32(entry), TripWeight: uint32(trip), Stride: l.Sites[site].Stride})
			l.write(data[at:], l.data+int64(at), &s.patches, u)
			at += len(s.patches.bytes)
		}
	}
	binary.LittleEndian.PutUint32(data[probe.DescriptorSwitchCount:], uint32(len(switches)))
	copy(data[probe.DescriptorSwitches:], elffile.Encode(switches))
}
