package relocate

// A twin is a second copy of a group, with the same probes, that also logs what it runs. Nothing leads there from the usual
// copy, which thus pays nothing. The sampling handler moves a thread across by a door: a pair of places at which the two
// are in the same state. Once the log is full, the twin's next mark jumps on to the pacer, a third copy that runs at nearly
// full speed and only counts down trips. Timing those gives the pace of loops whose trips nothing else counts. The pacer
// then jumps back to the usual copy.
//
// A group that is not traced can have these too. The old code is then its usual copy.

import (
	"math"
	"slices"

	"pat/internal/object/burst"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/movable"
)

// A version is one of the copies of a group.
type version int32

const (
	usualCopy version = iota
	pacer
	twin
	versionCount
)

var versionNames = [versionCount]string{pacer: "pacer", twin: "twin"}

type versions [versionCount]*unit

// A door leads into a twin from the start of an instruction, or from the last byte of a call.
type door struct {
	from  int64 // an offset in the usual copy, or an old address
	isOld bool
	to    int32
	loop  int32 // the innermost around it, or none
}

// places says where a copier has put an instruction.
type places struct {
	isCopied   bool
	start, end position
	resumed    position // of a call: past the probes that follow it
}

func (c *Copier) IsTraced() bool { return len(c.Sites) > 0 }

// canHaveTwin is false where the loader must see the caller, where a system call might start a thread in the twin,
// and where logging would break an atomic sequence.
func (c *Copier) canHaveTwin() bool {
	return c.returns == nil && !c.hasExclusives && !slices.ContainsFunc(c.Graph.Insts, func(i cpu.Inst) bool { return i.IsSystemCall() }) &&
		!slices.ContainsFunc(c.Graph.Parts, func(p flow.Part) bool { return p.FDE == nil && p.Patches == 0 })
}

// copyVersions follows the layout of the usual copy, to whose sites it adds the patches for the probes of the others.
func (c *Copier) copyVersions() (*versions, error) {
	family, next := new(versions), c
	for _, v := range []version{pacer, twin} {
		t := c.machine.newCopier(c.Image, c.Graph, c.apart)
		t.version, t.usual, t.next, t.entries = v, c, next, map[flow.Addr]*entry{}
		t.Sites, t.mayStop, t.Lookups, t.Timed, t.Loops = c.Sites, c.mayStop, c.Lookups, c.Timed, c.Loops
		t.patches, t.places = make([][]patch, len(c.Sites)), make([]places, len(c.Graph.Insts))
		for _, address := range c.Graph.Entries {
			if e := c.entries[address]; e != nil {
				t.entries[address] = &entry{Way: e.Way, site: e.site, label: t.NewLabel()}
			}
		}
		if t.findSwitches(); v == pacer {
			t.findLoopTops()
		}
		err := t.copyParts()
		if err == nil {
			family[v], err = t.gather()
		}
		if err != nil {
			return nil, err
		}
		for site, patches := range t.patches {
			for _, p := range patches {
				p.gate = t.at(t.labels[p.gate.index])
				c.patches[site] = append(c.patches[site], p)
			}
		}
		family[v].versions, next = family, t
	}
	family[twin].doors, family[twin].burstLengths = next.findDoors(), burstLengths(c.Graph)
	return family, nil
}

// untracedVersions returns those of a group that has no usual copy, or nil if it can have none.
func (m *Machine) untracedVersions(image *flow.Image, graph *flow.Graph, apart bool) *versions {
	group, err := movable.Examine(image, graph, apart)
	c := m.newCopier(image, graph, apart)
	c.entries = map[flow.Addr]*entry{}
	if err != nil || group.Returns != nil || group.HasExclusives || !c.canHaveTwin() {
		return nil
	}
	for _, address := range graph.Entries {
		c.entries[address] = &entry{Way: movable.Way{Address: address}, site: flow.None}
	}
	family, _ := c.copyVersions()
	return family
}

// findDoors makes one for each instruction of a loop, and for each call. They lead from the old code too, if that may run.
func (c *Copier) findDoors() (doors []door) {
	g, usual := c.Graph, c.usual
	add := func(old flow.Addr, inst, loop int, at func(places) position, back int32) {
		to := c.offset(at(c.places[inst])) - back
		if c.IsTraced() && usual.places[inst].isCopied {
			doors = append(doors, door{int64(usual.offset(at(usual.places[inst])) - back), false, to, int32(loop)})
		}
		if !c.IsTraced() || usual.returning != flow.None {
			doors = append(doors, door{int64(old) - int64(back), true, to, int32(loop)})
		}
	}
	for _, b := range g.Blocks {
		for inst := b.First; inst < b.Limit && b.Reachable; inst++ {
			i := &g.Insts[inst]
			if b.Loop != flow.None {
				add(i.Address, inst, b.Loop, func(p places) position { return p.start }, 0)
			}
			if i.IsCall() {
				add(i.End(), inst, b.Loop, func(p places) position { return p.end }, 1)
			}
		}
	}
	return doors
}

// burstLengths gives each loop enough events for a predictor of branches to learn, and for some trips of the whole nest.
func burstLengths(g *flow.Graph) (lengths []uint16) {
	const fewest, trips = 3000, 8
	for _, loop := range g.Loops {
		if loop.Parent != flow.None {
			lengths = append(lengths, lengths[loop.Parent])
			continue
		}
		events := len(loop.Blocks)
		for _, block := range loop.Blocks {
			for inst := g.Blocks[block].First; inst < g.Blocks[block].Limit; inst++ {
				if burst.IsLogged(&g.Insts[inst]) {
					events++
				}
			}
		}
		lengths = append(lengths, uint16(min(max(trips*events, fewest), math.MaxUint16)))
	}
	return lengths
}

// watchBlock goes at the start of each block, ahead of the count of a trip.
func (c *Copier) watchBlock(block int) {
	switch b := &c.Graph.Blocks[block]; {
	case c.version == twin:
		c.writer.Mark(b.Start, c.next.at(c.next.labels[c.next.blocks[block]]))
	case c.version != pacer || b.Loop == flow.None || c.Graph.Loops[b.Loop].Header != block:
	case c.IsTraced():
		c.writer.Pace(b.First, c.usual.at(c.usual.labels[c.usual.blocks[block]]))
	default:
		c.writer.Pace(b.First, OldAddress(b.Start))
	}
}

// at is how other versions refer to a position, once this one has been laid out.
func (c *Copier) at(p position) Reference {
	return Reference{space: inVersion, index: int32(c.version), value: int64(c.offset(p))}
}

// Function is where a call goes: to the same version of the callee, if it has one.
func (c *Copier) Function(address flow.Addr) Reference {
	return Reference{space: inEntry, index: int32(c.version), value: int64(address)}
}

// callees returns the functions of this file that a group calls or jumps to, from its loops or from anywhere.
func callees(image *flow.Image, g *flow.Graph, fromLoops bool) (addresses []flow.Addr) {
	for block, b := range g.Blocks {
		if !b.Reachable || b.Ending == flow.Stops || fromLoops && b.Loop == flow.None {
			continue
		}
		code := g.Code(block)
		for k := range code {
			i := &code[k]
			if (i.Flow == cpu.Call || i.IsDirect() && g.PartAt(i.Target()) == nil) && !isStub(image, i.Target()) {
				addresses = append(addresses, i.Target())
			}
		}
	}
	return addresses
}

// isStub reports whether the code at an address only jumps through a pointer, as that of the PLT does.
func isStub(image *flow.Image, address flow.Addr) bool {
	_, isStub := image.CPU.Stub(image.From(address), address)
	return isStub
}
