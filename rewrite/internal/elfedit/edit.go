package elfedit

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"

	"pat/internal/elffile"
)

// Edit is all that is done to a file.
type Edit struct {
	Strings     []String // in place of the file's
	Notes       []byte
	Start       StartCode // for a program
	Segments    []Segment // at addresses that Place gave
	Patches     []Patch
	Symbols     []Symbol // for a file that has a symbol table
	FrameHeader Extent   // the new PT_GNU_EH_FRAME, unless empty
}

// Segment is new content to load.
type Segment struct {
	Address  uint64
	Flags    elf.ProgFlag
	Content  []byte
	Sections []Section
}

// Section names a part of a new segment. An old section of the same name gives way to it.
type Section struct {
	Name string
	Extent
	Type elf.SectionType // SHT_PROGBITS unless given
}

// Patch replaces bytes of the file.
type Patch struct {
	Address uint64
	Content []byte
}

// Symbol is a function in a new segment.
type Symbol struct {
	Name string
	Extent
}

// spareEntries lets other tools add to a dynamic section that has moved.
const spareEntries = 4

// editor builds the output: the file's loaded part, the new segments, the rest of the file, and new tables.
type editor struct {
	*File
	undo     undo
	inserted []byte // the new segments, which go in at undo.Cut
	appended []byte
	loads    []elf.Prog64 // the new segments' headers
	room     Extent       // what the longer program header table takes
	moves    []move
	added    []Segment // the new segments, for their sections
}

// move is a block of metadata and its new place.
type move struct {
	from, to Extent
}

// Apply returns the edited file, in pieces to be written in turn. It spends the File.
func (f *File) Apply(edit Edit) ([][]byte, error) {
	e := &editor{File: f, undo: undo{Size: uint64(len(f.data))}}
	for _, s := range f.segments {
		if isLoad(s) && s.Filesz > 0 {
			e.undo.Cut = max(e.undo.Cut, s.Off+s.Filesz)
		}
	}
	for _, patch := range edit.Patches {
		offset, found := f.offsetOf(patch.Address, uint64(len(patch.Content)))
		if !found {
			return nil, fmt.Errorf("it has no bytes at %#x", patch.Address)
		}
		e.overwrite(offset, patch.Content)
	}
	for _, s := range edit.Segments {
		e.add(s)
	}
	notes, err := e.addMetadata(edit)
	if err != nil {
		return nil, err
	}
	e.inserted = append(e.inserted, make([]byte, -len(e.inserted)&(maxAlignment-1))...)
	e.undo.Inserted = uint64(len(e.inserted))
	e.writeSegments(edit.FrameHeader, notes)
	if err := e.writeSections(edit, notes); err != nil {
		return nil, err
	}
	return e.seal(), nil
}

// maxAlignment is the most that metadata and unloaded sections need.
const maxAlignment = 64

// addMetadata clears the way for the program headers, and loads the start-up code, what moved and the notes.
// It returns the place of the notes.
func (e *editor) addMetadata(edit Edit) (notes Extent, err error) {
	dynamic, strings := e.withStrings(edit.Strings)
	dynamic = e.withStart(dynamic, 0, Extent{}) // for their number
	old, oldStrings := *e.segment(elf.PT_DYNAMIC), Extent{e.Value(elf.DT_STRTAB), uint64(len(e.strings))}
	growing := []uint64{e.relocations().Address}
	if len(strings) > len(e.strings) {
		growing = append(growing, oldStrings.Address)
	}
	if uint64(len(dynamic)+1)*dynamicSize > old.Filesz {
		growing = append(growing, old.Vaddr)
	}
	moving, err := e.makeRoom(edit, growing)
	if err != nil {
		return notes, err
	}

	// The loader writes to the array and to the dynamic section, so a moved one follows the array.
	array := max(e.imageEnd(e.segments), e.imageEnd(e.loads))
	places := StartPlaces{Preinit: e.Preinit(), Dynamic: array + 2*wordSize}
	movedDynamic := Extent{Address: places.Dynamic}
	if i := slices.IndexFunc(moving, func(block Extent) bool { return block.has(old.Vaddr) }); i >= 0 {
		movedDynamic.Size, places.OldDynamic = uint64(len(dynamic)+1+spareEntries)*dynamicSize, e.oldDynamic()
		e.moves = append(e.moves, move{moving[i], movedDynamic})
		moving = slices.Delete(moving, i, i+1)
	}
	places.Code = alignUp(movedDynamic.end(), e.pageSize)

	// The code shares a segment with the metadata, as under some linkers, since room for program headers is scarce.
	constant := Segment{Address: places.Code, Flags: elf.PF_R | elf.PF_X}
	constant.Sections = []Section{{".pat.start", constant.append(edit.Start(places)), 0}}
	notes = constant.append(edit.Notes)
	grown := map[Extent][]byte{oldStrings: strings, e.relocations(): e.relocationsWith(array, places.Code)}
	if err := e.move(moving, grown, &constant); err != nil {
		return notes, err
	}
	relocations := e.moved(e.relocations())
	if e.relocations().Size == 0 {
		relocations = constant.append(grown[e.relocations()])
		constant.Sections = append(constant.Sections, Section{".pat.rela", relocations, 0})
	}

	for i, d := range dynamic {
		if pointsAtTable(d) {
			dynamic[i].Val = e.moved(Extent{Address: d.Val}).Address
		}
	}
	dynamic = e.withStart(withValue(dynamic, elf.DT_STRSZ, uint64(len(strings))), array, relocations)
	if movedDynamic.Size == 0 {
		e.overwrite(old.Off, encodeDynamic(dynamic, old.Filesz))
	}
	writable := append(make([]byte, places.Dynamic-array), encodeDynamic(dynamic, movedDynamic.Size)...)
	e.add(Segment{array, elf.PF_R | elf.PF_W, writable, []Section{{".pat.preinit", Extent{array, places.Dynamic - array}, 0}}})
	e.add(constant)
	return notes, nil
}

// append adds content at a multiple of 8 bytes, and returns its place.
func (s *Segment) append(content []byte) Extent {
	s.Content = append(s.Content, make([]byte, -len(s.Content)&7)...)
	place := Extent{s.Address + uint64(len(s.Content)), uint64(len(content))}
	s.Content = append(s.Content, content...)
	return place
}

// move puts blocks in a new segment. Some tables have new content.
func (e *editor) move(blocks []Extent, grown map[Extent][]byte, to *Segment) error {
	for _, block := range blocks {
		content := e.At(block.Address, block.Size)
		for table, replacement := range grown {
			if table == block && content != nil {
				content = replacement
			} else if table.overlaps(block) {
				content = nil
			}
		}
		if content == nil {
			return damaged("its table at %#x has a wrong size", block.Address)
		}
		e.moves = append(e.moves, move{block, to.append(content)})
		if block.Address < e.room.end()+smallestPage { // zeros show a later edit that the place is free, even with no section headers
			offset, _ := e.offsetOf(block.Address, block.Size)
			e.overwrite(offset, make([]byte, min(block.Size, smallestPage)))
		}
	}
	return nil
}

// makeRoom returns the blocks that must move: those at some addresses, and those in the way of the new program headers.
func (e *editor) makeRoom(edit Edit, growing []uint64) (moving []Extent, err error) {
	headers := len(edit.Segments) + 3 // the array, the metadata and the notes
	if edit.FrameHeader.Size > 0 && e.segment(elf.PT_GNU_EH_FRAME) == nil {
		headers++
	}
	disarmed := e.disarmed()
	if headers -= len(disarmed); len(e.segments)+headers > maxSegments {
		return nil, fmt.Errorf("it would need more than the %d program headers that the kernel allows; link it again", maxSegments)
	}
	if e.room, err = e.overrun(headers); err != nil {
		return nil, err
	}
	e.segments = slices.DeleteFunc(e.segments, func(s elf.Prog64) bool { return slices.Contains(disarmed, s) })
	moving = slices.DeleteFunc(e.movable(), func(block Extent) bool {
		return !block.overlaps(e.room) && !slices.ContainsFunc(growing, block.has)
	})
	dynamic := e.segment(elf.PT_DYNAMIC).Vaddr
	switch {
	case slices.Contains(growing, dynamic) && !slices.ContainsFunc(moving, func(block Extent) bool { return block.has(dynamic) }):
		return nil, damaged("its dynamic section is not loaded")
	case !e.isVacant(e.room, moving):
		return nil, errNoRoom
	}
	return moving, nil
}

// moved returns the new place of something. What filled a block that grew grows with it.
func (e *editor) moved(old Extent) Extent {
	for _, m := range e.moves {
		if old.Address == m.from.Address && old.Size > 0 && (old.Size == m.from.Size || m.to.Size != m.from.Size) {
			return m.to
		}
		if m.from.has(old.Address) {
			return Extent{m.to.Address + old.Address - m.from.Address, old.Size}
		}
	}
	return old
}

func (e *editor) add(s Segment) {
	e.load(s.Address, s.Flags, s.Content)
	e.added = append(e.added, s)
}

// load adds a segment at the start of a page.
func (e *editor) load(address uint64, flags elf.ProgFlag, content []byte) {
	offset, size := alignUp(e.undo.Cut+uint64(len(e.inserted)), e.pageSize), uint64(len(content))
	e.inserted = append(e.inserted, make([]byte, offset-e.undo.Cut-uint64(len(e.inserted)))...)
	e.inserted = append(e.inserted, content...)
	e.loads = append(e.loads, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(flags), Off: offset,
		Vaddr: address, Paddr: address, Filesz: size, Memsz: size, Align: e.pageSize})
}

// newOffset returns where in the output an address of a new segment is.
func (e *editor) newOffset(address uint64) uint64 {
	for _, s := range e.loads {
		if address-s.Vaddr <= s.Filesz && address-s.Vaddr < alignUp(s.Filesz, e.pageSize) {
			return s.Off + address - s.Vaddr
		}
	}
	return 0
}

// shifted returns where in the output an offset of the input is.
func (e *editor) shifted(offset uint64) uint64 {
	if offset >= e.undo.Cut {
		return offset + e.undo.Inserted
	}
	return offset
}

func (e *editor) overwrite(offset uint64, content []byte) {
	old := e.data[offset:][:len(content)]
	if !bytes.Equal(old, content) {
		e.undo.Changes = append(e.undo.Changes, change{offset, bytes.Clone(old)})
		copy(old, content)
	}
}

func point(s *elf.Prog64, offset uint64, at Extent) {
	s.Off, s.Vaddr, s.Paddr, s.Filesz, s.Memsz = offset, at.Address, at.Address, at.Size, at.Size
}

func (e *editor) writeSegments(frameHeader, notes Extent) {
	add := func(kind elf.ProgType) *elf.Prog64 {
		e.segments = append(e.segments, elf.Prog64{Type: uint32(kind), Flags: uint32(elf.PF_R), Align: 4})
		return &e.segments[len(e.segments)-1]
	}
	for i, s := range e.segments {
		if old := (Extent{s.Vaddr, s.Filesz}); holdsMetadata(s) && e.moved(old) != old {
			point(&e.segments[i], e.newOffset(e.moved(old).Address), e.moved(old))
		} else if s.Filesz > 0 {
			e.segments[i].Off = e.shifted(s.Off)
		}
	}
	if frameHeader.Size > 0 {
		s := e.segment(elf.PT_GNU_EH_FRAME)
		if s == nil {
			s = add(elf.PT_GNU_EH_FRAME)
		}
		point(s, e.newOffset(frameHeader.Address), frameHeader)
	}
	point(add(elf.PT_NOTE), e.newOffset(notes.Address), notes)
	e.segments = orderSegments(append(e.segments, e.loads...))
	if table := e.segment(elf.PT_PHDR); table != nil {
		table.Filesz = uint64(len(e.segments)) * segmentSize
		table.Memsz = table.Filesz
	}
	e.header.Phnum = uint16(len(e.segments))
	e.overwrite(e.header.Phoff, elffile.Encode(e.segments))
}
