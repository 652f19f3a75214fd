package relocate

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"pat/internal/elffile"
	"pat/internal/object/flow"
	"pat/internal/probe"
)

// doorTables are the ways into all of a plan's twins, each table sorted for the runtime's search.
type doorTables struct {
	fromCopies, fromOld []probe.Door
	lowestOld           flow.Addr // what those from the old code count from
}

func (p *Plan) gatherDoors() {
	lowest, returnSwitches, switchCount := flow.Addr(1<<63), map[*unit]int{}, 0
	for _, u := range p.units {
		if i := slices.IndexFunc(u.switches, func(s siteSwitch) bool { return s.site == u.returning }); i >= 0 {
			returnSwitches[u] = switchCount + i + 1
		}
		if switchCount += len(u.switches); u.version == twin {
			lowest = min(lowest, u.copies[0].Original.Address)
		}
	}
	d, loops := &p.doors, 0
	for _, u := range p.units {
		for _, way := range u.doors {
			door := probe.Door{To: uint32(u.codeAt) + uint32(way.to)}
			if way.loop != flow.None {
				door.Loop, door.Events = uint16((loops+int(way.loop))%math.MaxUint16+1), u.burstLengths[way.loop]
			}
			if way.isOld {
				door.From, door.After = uint32(way.from-int64(lowest)), uint32(returnSwitches[u.versions[usualCopy]])
				d.fromOld, d.lowestOld = append(d.fromOld, door), lowest
			} else {
				door.From = uint32(u.versions[usualCopy].codeAt + way.from)
				d.fromCopies = append(d.fromCopies, door)
			}
		}
		loops += len(u.burstLengths)
	}
	for _, doors := range [][]probe.Door{d.fromCopies, d.fromOld} {
		slices.SortStableFunc(doors, func(a, b probe.Door) int { return cmp.Compare(a.From, b.From) })
	}
}

func (d *doorTables) size() int64 {
	return int64((len(d.fromCopies) + len(d.fromOld)) * binary.Size(probe.Door{}))
}

// writeDoors puts the tables at the end of the others, and a probe_doors for each in the descriptor.
func (l *placement) writeDoors(out *Output) {
	d, at := &l.doors, l.tablesSize-l.doors.size()
	copy(out.ReadOnly[int64(len(out.ReadOnly))-d.size():], elffile.Encode(d.fromCopies, d.fromOld))
	var fields Buffer
	code := Reference{space: inCode}
	describe := func(doors []probe.Door, base Reference) {
		fields.Field(Relative32, base)
		fields.Field(Relative32, Reference{space: inTables, value: at})
		fields.Put32(int32(len(doors)))
		at += int64(len(doors) * binary.Size(probe.Door{}))
	}
	if describe(d.fromCopies, code); d.fromOld != nil {
		describe(d.fromOld, OldAddress(d.lowestOld))
	}
	l.write(out.Data[probe.DescriptorDoors:], l.data+probe.DescriptorDoors, &fields, l.units[0])
}
