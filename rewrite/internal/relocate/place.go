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
	a, sharedCIE := p.machine.newCopier(nil, nil, false), &p.machine.SharedCIE
	starts := a.writer.SharedRoutines()
	a.layOut()
	for _, start := range starts {
		p.routines = append(p.routines, a.offset(a.labels[start]))
	}
	size := a.offset(a.here())
	instructions, err := a.frameInstructions(sharedCIE, position{}, a.here())
	p.units = append([]*unit{{
		code:      a.finish(),
		alignment: Alignment,
		frames:    []frameRecord{{sharedCIE, 0, size, noLSDA, instructions}},
		copies:    []Copy{{Extent: Extent{Size: uint64(size)}}},
		spans:     probe.Spans{{Probe: true}},
		returning: flow.None,
	}}, units...)

	for v := range p.entries {
		p.entries[v] = map[flow.Addr]int64{}
	}
	for _, u := range p.units {
		u.codeAt, u.tablesAt = alignUp(int64(p.CodeSize), u.alignment), alignUp(p.tablesSize, 8)
		p.CodeSize, p.tablesSize = uint64(u.codeAt)+uint64(len(u.code.Bytes)), u.tablesAt+int64(len(u.tables.Bytes))
		for _, e := range u.entries {
			if u.returning == flow.None {
				p.entries[u.version][e.Address] = u.codeAt + int64(e.offset)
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
		p.frames.addFDE(fde.CIE, OldAddress(fde.Start), int32(fde.End-fde.Start), OldAddress(fde.LSDA), fde.Instructions)
	}
	for _, u := range p.units {
		for _, f := range u.frames {
			lsda := OldAddress(0)
			if f.lsda != noLSDA {
				lsda = Reference{space: inTables, value: u.tablesAt + int64(f.lsda)}
			}
			p.frames.addFDE(f.cie, Reference{space: inCode, value: u.codeAt + int64(f.start)}, f.end-f.start, lsda, f.instructions)
		}
	}
	p.frames.Put32(0) // the terminator
}

// readOnlyParts returns the offsets of what follows the header in the read-only segment.
func (p *Plan) readOnlyParts() (frames, tables int64) {
	frames = alignUp(frameHeaderSize+8*int64(len(p.frames.index)), 8)
	return frames, alignUp(frames+int64(len(p.frames.Bytes)), 8)
}

func (p *Plan) measure() {
	_, tables := p.readOnlyParts()
	p.tablesSize = alignUp(p.tablesSize, 8) + p.doors.size()
	switches, patches := p.switchSizes()
	p.DataSize, p.ReadOnlySize = uint64(probe.DescriptorSwitches+switches+patches), uint64(tables+p.tablesSize)
	p.Lowest = math.MaxInt64
	reach := func(b *Buffer) {
		for _, f := range b.fixups {
			if f.space == inOld || f.space == inEntry {
				p.Lowest, p.Highest = min(p.Lowest, f.value), max(p.Highest, f.value)
			}
		}
	}
	reach(&p.frames.Buffer)
	jump, _ := p.machine.Jump(0, 0, p.far)
	for _, u := range p.units {
		reach(&u.code)
		reach(&u.tables)
		for _, e := range u.jumps() {
			p.Lowest, p.Highest = min(p.Lowest, int64(e.Address)), max(p.Highest, int64(e.JumpAt)+int64(len(jump)))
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
		Code:        bytes.Repeat(p.machine.Trap, int(p.CodeSize)/len(p.machine.Trap)),
		ReadOnly:    make([]byte, p.ReadOnlySize),
		FrameHeader: Extent{at.ReadOnly, frameHeaderSize + 8*uint64(len(p.frames.index))},
		Frames:      Extent{at.ReadOnly + flow.Addr(frames), uint64(len(p.frames.Bytes))},
		Tables:      Extent{flow.Addr(l.tables), uint64(p.tablesSize)},
	}
	l.writeFrameHeader(out)
	l.writeSwitches(out.Data)
	l.writeDoors(out)
	l.write(out.ReadOnly[frames:], int64(out.Frames.Address), &p.frames.Buffer, p.units[0])
	var spans probe.Spans
	for _, u := range p.units {
		start := l.code + u.codeAt
		l.write(out.Code[u.codeAt:], start, &u.code, u)
		l.write(out.ReadOnly[tables+u.tablesAt:], l.tables+u.tablesAt, &u.tables, u)
		for _, e := range u.jumps() {
			target := start + int64(e.arrivalOffset)
			jump, fits := p.machine.Jump(int64(e.JumpAt), target, p.far)
			out.Patches, l.tooFar = append(out.Patches, Patch{e.JumpAt, flow.Addr(target), jump}), l.tooFar || !fits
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
	binary.LittleEndian.PutUint64(d[probe.DescriptorSlotsOffset:], p.machine.Unbound)
	binary.LittleEndian.PutUint64(d[probe.DescriptorLimitOffset:], p.machine.Unbound)
	return d
}

func (l *placement) narrow(value int64) int32 {
	l.tooFar = l.tooFar || value != int64(int32(value))
	return int32(value)
}

// copyOf returns where in the new code a reference to an entry leads, if it does.
func (l *placement) copyOf(r Reference) (offset int64, isCopied bool) {
	if offset, isCopied = l.entries[r.index][flow.Addr(r.value)]; !isCopied {
		offset, isCopied = l.entries[usualCopy][flow.Addr(r.value)]
	}
	return offset, isCopied
}

func (l *placement) isOld(r Reference) bool {
	if r.space != inEntry {
		return r.space == inOld
	}
	_, isCopied := l.copyOf(r)
	return !isCopied
}

func (l *placement) resolve(r Reference, u *unit) int64 {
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
func (l *placement) write(to []byte, address int64, b *Buffer, u *unit) {
	copy(to, b.Bytes)
	for _, f := range b.fixups {
		switch field, value := to[f.at.bytes:], l.resolve(f.Reference, u); f.kind {
		case Absolute64:
			binary.LittleEndian.PutUint64(field, uint64(value))
		case Absolute32:
			binary.LittleEndian.PutUint32(field, uint32(l.narrow(value)))
		case Relative32:
			binary.LittleEndian.PutUint32(field, uint32(l.narrow(value-address-int64(f.at.bytes))))
		default:
			l.tooFar = !l.machine.Fill(field, f.kind, address+int64(f.at.bytes), value, l.isOld(f.Reference)) || l.tooFar
		}
		if kind := l.fixupKind(f); l.apart && kind != 0 {
			l.fixups = append(l.fixups, probe.Fixup{Address: uint32(address) + uint32(f.at.bytes), Kind: kind})
		}
	}
}

// fixupKind says how a field changes with the distance between old and new code, or is 0 if it does not.
// The old code is position-independent, so a number that is made of a new address is its distance from an old one.
func (l *placement) fixupKind(f fixup) probe.FixupKind {
	switch isNew := f.space == inCode || f.space == inTables; {
	case l.isOld(f.Reference) && f.kind >= OwnKinds:
		return probe.ToLibraryPage
	case l.isOld(f.Reference):
		return probe.ToLibrary32
	case isNew && f.kind == Absolute32:
		return probe.FromLibrary32
	case isNew && f.kind == Absolute64:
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
	header := Buffer{Bytes: out.ReadOnly[:0]}
	header.Put(version, byte(pointerEncoding), byte(unwind.UData4), byte(unwind.DataRelative|unwind.SData4))
	header.Put32(frames - int32(len(header.Bytes)))
	header.Put32(int32(len(rows)))
	for _, row := range rows {
		header.Put32(row[0])
		header.Put32(row[1])
	}
}
