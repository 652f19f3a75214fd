package relocate

// The probes of a site that may stop can be taken out while other threads run them. Each stands in a stub behind a gate:
// a jump, which one store turns into a nop. On some CPUs a function does better where all of its unit may stop: its old
// entry gets its bytes back, by one store within a cache line, and later calls cost nothing at all.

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
	was   byte // the first byte, until then
	bytes []byte
	gate  Reference
}

// A siteSwitch is a probe.Switch before it has addresses.
type siteSwitch struct {
	site, kin int
	patches   Buffer
}

// gated writes a probe, behind a gate if its site may stop.
func (c *Copier) gated(site int, role role, write func()) {
	if !c.mayStop[site] {
		write()
		return
	}
	p := patch{role: role, was: c.machine.Gate.Was, bytes: c.machine.Gate.Closed, gate: CodeAt(c.LabelHere())}
	back := c.NewLabel()
	stub := c.Later(func() {
		write()
		c.Branch(Always, back)
	})
	c.writer.OpenGate(stub)
	c.Define(back)
	c.patches[site] = append(c.patches[site], p)
}

// planReturn finds out whether the unit can give way to the old code, and if so, with which function.
func (c *Copier) planReturn() {
	c.patches, c.returning, c.Lookups = make([][]patch, len(c.Sites)), flow.None, flow.None
	if !c.machine.CanReturn || len(c.entries) != 1 || c.returns != nil || slices.Contains(c.mayStop, false) {
		return
	}
	for _, e := range c.entries {
		jump, _ := c.machine.Jump(0, 0, c.IsFar)
		if e.site != flow.None && int(e.JumpAt%Alignment)+len(jump) <= Alignment {
			if old := c.Image.From(e.JumpAt); len(old) >= len(jump) {
				c.returning, c.patches[e.site] = e.site, []patch{{old: e.JumpAt, was: jump[0], bytes: old[:len(jump)]}}
			}
		}
	}
}

// gatherSwitches puts what returns to the old code ahead of what stops with it: look-ups, the function, then its loops.
func (c *Copier) gatherSwitches() (switches []siteSwitch) {
	for site, patches := range c.patches {
		s := siteSwitch{site: site}
		slices.SortStableFunc(patches, func(a, b patch) int { return cmp.Compare(a.role, b.role) })
		for _, p := range patches {
			s.patches.patch(p, c.machine.Gate.Offset)
		}
		c.resolveLabels(s.patches.fixups)
		switches = append(switches, s)
	}
	if c.returning == flow.None {
		return switches
	}
	for _, site := range []int{c.returning, c.Lookups} {
		if i := slices.IndexFunc(switches, func(s siteSwitch) bool { return s.site == site }); i >= 0 {
			s := switches[i]
			switches = slices.Insert(slices.Delete(switches, i, i+1), 0, s)
		}
	}
	for i := range switches {
		if site := switches[i].site; site == c.returning || site == c.Lookups {
			switches[i].kin = len(switches) - i - 1
		}
	}
	return switches
}

// patch writes a probe.Patch.
func (b *Buffer) patch(p patch, intoGate int64) {
	if p.old != 0 {
		b.Field(Relative32, OldAddress(p.old))
	} else {
		b.Field(Relative32, p.gate.Plus(intoGate))
	}
	content := probe.Patch{}.Bytes
	copy(content[:], p.bytes)
	b.Put(byte(len(p.bytes)), p.was)
	b.Put(content[:]...)
}

// switchSizes returns the sizes of the two tables that follow the descriptor.
func (p *Plan) switchSizes() (switches, patches int) {
	for _, u := range p.units {
		for _, s := range u.switches {
			switches, patches = switches+binary.Size(probe.Switch{}), patches+len(s.patches.Bytes)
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
				FirstPatch: uint32((at - first) / patchSize), PatchCount: uint32(len(s.patches.Bytes) / patchSize),
				EntryWeight: uint32(entry), TripWeight: uint32(trip), Stride: l.Sites[site].Stride})
			l.write(data[at:], l.data+int64(at), &s.patches, u)
			at += len(s.patches.Bytes)
		}
	}
	binary.LittleEndian.PutUint32(data[probe.DescriptorSwitchCount:], uint32(len(switches)))
	copy(data[probe.DescriptorSwitches:], elffile.Encode(switches))
}
