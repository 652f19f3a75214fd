package relocate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/probe"
)

const frameHeaderSize = 12

// ErrTooFar says that a jump or an operand would not reach.
var ErrTooFar = errors.New("the new code would be more than 2 GiB from the old")

func alignUp(offset int64, boundary int) int64 {
	return (offset + int64(boundary) - 1) / int64(boundary) * int64(boundary)
}

// arrange puts the shared routines and then the units one after another.
func (p *Plan) arrange(units []*unit) error {
	var a assembler
	starts := a.sharedRoutines()
	a.layOut()
	for r, start := range starts {
		p.routines[r] = a.offset(a.labels[start])
	}
	size := a.offset(a.here())
	instructions, err := a.frameInstructions(&sharedCIE, position{}, a.here())
	p.units = append([]*unit{{
		code:      a.finish(),
		alignment: Alignment,
		frames:    []frameRecord{{&sharedCIE, 0, size, noLSDA, instructions}},
		copies:    []Copy{{Extent: Extent{Size: uint64(size)}}},
		spans:     probe.Spans{{Probe: true}},
		returning: flow.None,
	}}, units...)

	for v := range p.entries {
		p.entries[v] = map[flow.Addr]int64{}
	}
	for _, u := range p.units {
		u.codeAt, u.tablesAt = alignUp(int64(p.CodeSize), u.alignment), alignUp(p.tablesSize, 8)
		p.CodeSize, p.tablesSize = uint64(u.codeAt)+uint64(len(u.code.bytes)), u.tablesAt+int64(len(u.tables.bytes))
		for _, e := range u.entries {
			if u.returning == flow.None {
				p.entries[u.version][e.address] = u.codeAt + int64(e.offset)
			}
		}
	}
	return err
}

func (p *Plan) numberSites() {
	for _, loops := range []bool{false, true} {
		p.functionCount = len(p.Sites)
		for _, u := range p.units {
			if u.version != usualCopy && u.versions[usualCopy] != nil {
				u.siteNumbers = u.versions[usualCopy].siteNumbers
			} else if !loops {
				u.siteNumbers = make([]int32, len(u.sites))
			}
			for i, site := range u.sites {
				if site.Loop == loops {
					u.siteNumbers[i], p.Sites = int32(len(p.Sites)), append(p.Sites, site)
				}
			}
		}
	}
}

// writeFrames makes the .eh_frame. Its references count from the first unit, which starts the code and the tables.
func (p *Plan) writeFrames(old unwind.Table) {
	p.frames.cies = map[*unwind.CIE]int32{}
	for _, fde := range old {
		p.frames.addFDE(fde.CIE, oldAddress(fde.Start), int32(fde.End-fde.Start), oldAddress(fde.LSDA), fde.Instructions)
	}
	for _, u := range p.units {
		for _, f := range u.frames {
			lsda := oldAddress(0)
			if f.lsda != noLSDA {
				lsda = reference{space: inTables, value: u.tablesAt + int64(f.lsda)}
			}
			p.frames.addFDE(f.cie, reference{space: inCode, value: u.codeAt + int64(f.start)}, f.end-f.start, lsda, f.instructions)
		}
	}
	p.frames.put32(0) // the terminator
}

// readOnlyParts returns the offsets of what follows the header in the read-only segment.
func (p *Plan) readOnlyParts() (frames, tables int64) {
	frames = alignUp(frameHeaderSize+8*int64(len(p.frames.index)), 8)
	return frames, alignUp(frames+int64(len(p.frames.bytes)), 8)
}

func (p *Plan) measure() {
	_, tables := p.readOnlyParts()
	p.tablesSize = alignUp(p.tablesSize, 8) + p.doors.size()
	switches, patches := p.switchSizes()
	p.DataSize, p.ReadOnlySize = uint64(probe.DescriptorSwitches+switches+patches), uint64(tables+p.tablesSize)
	p.Lowest = math.MaxInt64
	reach := func(b *buffer) {
		for _, f := range b.fixups {
			if f.space == inOld || f.space == inEntry {
				p.Lowest, p.Highest = min(p.Lowest, f.value), max(p.Highest, f.value)
			}
		}
	}
	reach(&p.frames.buffer)
	for _, u := range p.units {
		reach(&u.code)
		reach(&u.tables)
		for _, e := range u.jumps() {
			p.Lowest, p.Highest = min(p.Lowest, int64(e.address)), max(p.Highest, int64(e.jumpAt+jumpSize))
		}
	}
	p.Lowest = min(p.Lowest, p.Highest)
}

// A placement is a plan with its addresses.
type placement struct {
	*Plan
	data, code, tables int64
	tooFar             bool
	fixups             []probe.Fixup
}

// Place gives the plan its addresses. The id, which must not be 0, is what raw files will give as the module's plan.
// It fails when the addresses are too far from the old code.
func (p *Plan) Place(at Addresses, id uint64) (*Output, error) {
	frames, tables := p.readOnlyParts()
	l := &placement{Plan: p, data: int64(at.Data), code: int64(at.Code), tables: int64(at.ReadOnly) + tables}
	out := &Output{
		Data:        p.descriptor(id),
		Code:        bytes.Repeat([]byte{trap}, int(p.CodeSize)),
		ReadOnly:    make([]byte, p.ReadOnlySize),
		FrameHeader: Extent{at.ReadOnly, frameHeaderSize + 8*uint64(len(p.frames.index))},
		Frames:      Extent{at.ReadOnly + flow.Addr(frames), uint64(len(p.frames.bytes))},
		Tables:      Extent{flow.Addr(l.tables), uint64(p.tablesSize)},
	}
	l.writeFrameHeader(out)
	l.writeSwitches(out.Data)
	l.writeDoors(out)
	l.write(out.ReadOnly[frames:], int64(out.Frames.Address), &p.frames.buffer, p.units[0])
	var spans probe.Spans
	for _, u := range p.units {
		start := l.code + u.codeAt
		l.write(out.Code[u.codeAt:], start, &u.code, u)
		l.write(out.ReadOnly[tables+u.tablesAt:], l.tables+u.tablesAt, &u.tables, u)
		for _, e := range u.jumps() {
			var jump buffer
			target := start + int64(e.offset)
			jump.branchBy(always, jumpSize, l.narrow(target-int64(e.jumpAt+jumpSize)))
			out.Patches = append(out.Patches, Patch{e.jumpAt, flow.Addr(target), jump.bytes})
		}
		for _, c := range u.copies {
			c.Address += flow.Addr(start)
			out.Copies = append(out.Copies, c)
		}
		for _, span := range u.spans {
			span.New += uint64(start)
			spans = append(spans, span)
		}
	}
	if l.tooFar {
		return nil, ErrTooFar
	}
	out.Map, out.Fixups = append(spans, probe.Span{New: uint64(at.Code) + p.CodeSize}).Pack(), l.fixups
	return out, nil
}

func (p *Plan) descriptor(id uint64) []byte {
	d := make([]byte, p.DataSize)
	copy(d, probe.Magic)
	binary.LittleEndian.PutUint64(d[probe.DescriptorPlan:], id)
	binary.LittleEndian.PutUint32(d[probe.DescriptorFunctionCount:], uint32(p.functionCount))
	binary.LittleEndian.PutUint32(d[probe.DescriptorLoopCount:], uint32(len(p.Sites)-p.functionCount))
	binary.LittleEndian.PutUint64(d[probe.DescriptorSlotsOffset:], probe.UnboundOffset)
	binary.LittleEndian.PutUint64(d[probe.DescriptorLimitOffset:], probe.UnboundOffset)
	return d
}

func (l *placement) narrow(value int64) int32 {
	l.tooFar = l.tooFar || value != int64(int32(value))
	return int32(value)
}

// copyOf returns where in the new code a reference to an entry leads, if it does.
func (l *placement) copyOf(r reference) (offset int64, isCopied bool) {
	if offset, isCopied = l.entries[r.index][flow.Addr(r.value)]; !isCopied {
		offset, isCopied = l.entries[usualCopy][flow.Addr(r.value)]
	}
	return offset, isCopied
}

func (l *placement) resolve(r reference, u *unit) int64 {
	value := r.value + r.addend
	switch r.space {
	case inEntry:
		if offset, copied := l.copyOf(r); copied {
			return l.code + offset + r.addend
		}
	case inVersion:
		return value + l.code + u.versions[r.index].codeAt
	case inCode:
		return value + l.code + u.codeAt
	case inShared:
		return value + l.code + int64(l.routines[r.index])
	case inData:
		return value + l.data
	case inTables:
		return value + l.tables + u.tablesAt
	case inSlots:
		return value + int64(probe.SlotOffset(int(u.siteNumbers[r.index]), l.functionCount))
	case inRequest:
		return value + int64(u.siteNumbers[r.index])<<probe.EventBits
	}
	return value
}

// write copies a unit's buffer to its place, and fills in its fields.
func (l *placement) write(to []byte, address int64, b *buffer, u *unit) {
	copy(to, b.bytes)
	for _, f := range b.fixups {
		switch field, value := to[f.at.bytes:], l.resolve(f.reference, u); f.kind {
		case absolute64:
			binary.LittleEndian.PutUint64(field, uint64(value))
		case absolute32:
			binary.LittleEndian.PutUint32(field, uint32(l.narrow(value)))
		case relative32:
			binary.LittleEndian.PutUint32(field, uint32(l.narrow(value-address-int64(f.at.bytes))))
		}
		if kind := l.fixupKind(f); l.apart && kind != 0 {
			l.fixups = append(l.fixups, probe.Fixup{Address: uint32(address) + uint32(f.at.bytes), Kind: kind})
		}
	}
}

// fixupKind says how a field changes with the distance between old and new code, or is 0 if it does not.
// The old code is position-independent, so a number that is made of a new address is its distance from an old one.
func (l *placement) fixupKind(f fixup) probe.FixupKind {
	isCopied := false
	if f.space == inEntry {
		_, isCopied = l.copyOf(f.reference)
	}
	switch isNew := f.space == inCode || f.space == inTables; {
	case f.space == inOld || f.space == inEntry && !isCopied:
		return probe.ToLibrary32
	case isNew && f.kind == absolute32:
		return probe.FromLibrary32
	case isNew && f.kind == absolute64:
		return probe.FromLibrary64
	}
	return 0
}

// writeFrameHeader writes the table that unwinders search, sorted now that the new code has its place.
func (l *placement) writeFrameHeader(out *Output) {
	const version = 1
	base, frames := int64(out.FrameHeader.Address), int32(out.Frames.Address-out.FrameHeader.Address)
	rows := make([][2]int32, len(l.frames.index))
	for i, e := range l.frames.index {
		rows[i] = [2]int32{l.narrow(l.resolve(e.code, l.units[0]) - base), frames + e.fde}
	}
	slices.SortStableFunc(rows, func(a, b [2]int32) int { return cmp.Compare(a[0], b[0]) })
	header := buffer{bytes: out.ReadOnly[:0]}
	header.put(version, byte(pointerEncoding), byte(unwind.UData4), byte(unwind.DataRelative|unwind.SData4))
	header.put32(frames - int32(len(header.bytes)))
	header.put32(int32(len(rows)))
	for _, row := range rows {
		header.put32(row[0])
		header.put32(row[1])
	}
}
