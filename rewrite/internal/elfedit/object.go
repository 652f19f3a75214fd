package elfedit

import (
	"debug/elf"
	"slices"
	"strings"

	"pat/internal/elffile"
)

// ObjectPlaces returns the addresses of segments of the given sizes in a new shared object, whose headers come first.
func (f *File) ObjectPlaces(sizes ...uint64) []uint64 {
	addresses, _ := f.layOut(f.pageSize, sizes)
	return addresses
}

// NewObject returns a shared object that holds just what an edit would add to the file, and the memory that it takes. It exports
// and needs nothing, and runs no code as it loads. Its segments are at the addresses that ObjectPlaces gave.
func (f *File) NewObject(edit Edit, buildID []byte) (content []byte, size uint64) {
	o := &editor{File: &File{machine: f.machine, sections: []section{{}}}, inserted: make([]byte, smallestPage)}
	o.loads = []elf.Prog64{{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R), Filesz: smallestPage, Memsz: smallestPage, Align: f.pageSize}}
	for _, s := range edit.Segments {
		o.load(s.Address, s.Flags, s.Content)
		o.addSections(s)
	}
	for i, s := range o.sections {
		o.sections[i].name = strings.TrimPrefix(s.name, ".pat") // gdb fails on a file with no .text
	}
	properties := f.properties()
	dynamic, notes := o.addLinkage(edit, buildID, properties)
	o.segments = slices.Concat(o.loads, []elf.Prog64{
		o.describe(elf.PT_DYNAMIC, elf.PF_R|elf.PF_W, dynamic), o.describe(elf.PT_NOTE, elf.PF_R, notes),
		o.describe(elf.PT_GNU_EH_FRAME, elf.PF_R, edit.FrameHeader),
		{Type: uint32(elf.PT_GNU_STACK), Flags: uint32(elf.PF_R | elf.PF_W)}, // else the loader makes all stacks executable
		o.describe(elf.PT_GNU_PROPERTY, elf.PF_R, Extent{notes.Address - uint64(len(properties)), uint64(len(properties))}),
	})
	o.segments[len(o.segments)-1].Align = 8
	o.undo.Inserted = uint64(len(o.inserted))
	o.addSymbolTable(edit.Symbols)
	o.header = elf.Header64{Type: uint16(elf.ET_DYN), Machine: f.header.Machine, Version: uint32(elf.EV_CURRENT),
		Ehsize: headerSize, Phoff: headerSize, Phentsize: segmentSize, Phnum: uint16(len(o.segments)), Shentsize: sectionSize,
		Shstrndx: uint16(len(o.sections) - 1)}
	copy(o.header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	o.nameSections(o.names)
	o.header.Shnum, o.header.Shoff = uint16(len(o.sections)), o.append(o.encodeSections())
	copy(o.inserted, append(elffile.Encode(o.header), elffile.Encode(o.segments)...))
	if size = o.imageEnd(o.loads); o.pageSize > smallestPage {
		size += o.pageSize // where pages are smaller, the loader takes this much more, to align the object
	}
	return append(o.inserted, o.appended...), size
}

func (o *editor) describe(kind elf.ProgType, flags elf.ProgFlag, at Extent) elf.Prog64 {
	s := elf.Prog64{Type: uint32(kind), Flags: uint32(flags), Align: 4}
	point(&s, o.newOffset(at.Address), at)
	return s
}

// addLinkage loads the least that the loader wants of an object, and the notes.
func (o *editor) addLinkage(edit Edit, buildID, properties []byte) (dynamic, notes Extent) {
	o.strings = []byte{0}
	entries, names := o.withStrings(edit.Strings)
	segment := Segment{Address: o.imageEnd(o.loads), Flags: elf.PF_R | elf.PF_W}
	add := func(name string, kind elf.SectionType, content []byte) Extent {
		at := segment.append(content)
		segment.Sections = append(segment.Sections, Section{name, at, kind})
		return at
	}
	const buckets, chains = 1, 1 // both empty
	entries = append(entries,
		elf.Dyn64{Tag: int64(elf.DT_HASH), Val: add(".pat.hash", 0, elffile.Encode([]uint32{buckets, chains, 0, 0})).Address},
		elf.Dyn64{Tag: int64(elf.DT_SYMTAB), Val: add(".pat.dynsym", 0, elffile.Encode(elf.Sym64{})).Address},
		elf.Dyn64{Tag: int64(elf.DT_SYMENT), Val: elf.Sym64Size},
		elf.Dyn64{Tag: int64(elf.DT_STRTAB), Val: add(".dynstr", elf.SHT_STRTAB, names).Address},
		elf.Dyn64{Tag: int64(elf.DT_STRSZ), Val: uint64(len(names))})
	dynamic = add(".dynamic", elf.SHT_DYNAMIC, elffile.Encode(append(entries, elf.Dyn64{})))
	o.load(segment.Address, segment.Flags, segment.Content)
	o.addSections(segment)
	last := &o.sections[len(o.sections)-1]
	last.Link, last.Entsize = uint32(len(o.sections)-2), dynamicSize

	content := append(elffile.AppendNote(nil, elffile.GNU, elffile.BuildID, buildID), edit.Notes...)
	address := o.imageEnd(o.loads)
	notes = Extent{address + uint64(len(properties)), uint64(len(content))}
	o.load(address, elf.PF_R, slices.Concat(properties, content))
	o.addNotesSection(notes)
	return dynamic, notes
}

// addSymbolTable adds the last two sections: the symbols, and one table for their names and those of the sections.
func (o *editor) addSymbolTable(symbols []Symbol) {
	var table []byte
	table, o.names = o.addSymbols(elffile.Encode(elf.Sym64{}), []byte{0}, symbols)
	index := len(o.sections)
	o.sections = append(o.sections,
		section{name: ".symtab", Section64: elf.Section64{
			Type: uint32(elf.SHT_SYMTAB), Link: uint32(index + 1), Info: 1, Addralign: 8, Entsize: elf.Sym64Size}},
		section{name: ".strtab", Section64: elf.Section64{Type: uint32(elf.SHT_STRTAB), Addralign: 1}})
	o.replaceContent(index, table)
}
