package elfedit

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pat/internal/elffile"
)

const (
	notesName = ".note.pat"
	// vacatedPrefix and a number name a place where metadata was.
	vacatedPrefix = ".pat.vacated."
	// oldPrefix goes before the name of a section that a new one replaces.
	oldPrefix = ".pat.old"
)

// writeSections makes the new section headers. Old sections keep their indexes, which symbols hold.
func (e *editor) writeSections(edit Edit, notes Extent) error {
	if e.sections == nil {
		return nil
	}
	symbols := e.sectionOf(elf.SHT_SYMTAB)
	var symbolTable, symbolNames []byte
	if symbols >= 0 && !e.isCompressed(symbols) {
		symbolTable = e.content(e.sections[symbols].Section64)
		symbolNames = e.content(e.sections[e.sections[symbols].Link].Section64)
	}
	e.moveSections()
	for _, segment := range e.added {
		e.addSections(segment)
	}
	e.addNotesSection(notes)
	if len(e.sections) >= int(elf.SHN_LORESERVE) {
		return errors.New("it has too many sections to take more")
	}

	names := e.names
	if symbolTable != nil && len(edit.Symbols) > 0 {
		symbolTable, symbolNames = e.addSymbols(symbolTable, symbolNames, edit.Symbols)
		link := e.sections[symbols].Link
		e.replaceContent(symbols, symbolTable)
		if link == uint32(e.header.Shstrndx) {
			names = symbolNames
		} else {
			e.replaceContent(int(link), symbolNames)
		}
	}
	e.nameSections(names)
	return nil
}

// nameSections adds the names that are new to their table, and appends that.
func (e *editor) nameSections(names []byte) {
	for i, s := range e.sections {
		if name, _ := stringAt(names, uint64(s.Name)); name != s.name {
			e.sections[i].Name = uint32(len(names))
			names = append(names, s.name+"\x00"...)
		}
	}
	e.replaceContent(int(e.header.Shstrndx), names)
}

func (e *editor) addSections(segment Segment) {
	for _, s := range segment.Sections {
		e.giveWay(s.Name)
		e.addSection(s.Name, cmp.Or(s.Type, elf.SHT_PROGBITS), sectionFlags(segment.Flags), s.Extent, e.newOffset(s.Address))
	}
}

func (e *editor) addNotesSection(notes Extent) {
	e.addSection(notesName, elf.SHT_NOTE, elf.SHF_ALLOC, notes, e.newOffset(notes.Address))
	e.sections[len(e.sections)-1].Addralign = 4
}

func (f *File) encodeSections() (table []byte) {
	for _, s := range f.sections {
		table = append(table, elffile.Encode(s.Section64)...)
	}
	return table
}

// moveSections gives the metadata that moved new headers. The old ones cover what is left of the places it vacated:
// strip would close a hole, and patchelf takes the first headers to be in the order of the file.
func (e *editor) moveSections() {
	newIndex := map[uint32]uint32{}
	for i, s := range e.sections {
		if !isAllocated(s.Section64) {
			e.sections[i].Off = e.shifted(s.Off)
			continue
		}
		old := Extent{s.Addr, s.Size}
		if place := e.moved(old); place != old && hasContent(s.Section64) && !s.isVacated() {
			newIndex[uint32(i)] = uint32(len(e.sections))
			moved := s
			moved.Addr, moved.Size, moved.Off = place.Address, place.Size, e.newOffset(place.Address)
			e.sections = append(e.sections, moved)
			e.sections[i] = section{name: fmt.Sprint(vacatedPrefix, len(e.sections)), Section64: elf.Section64{
				Type: uint32(elf.SHT_PROGBITS), Flags: s.Flags & uint64(elf.SHF_ALLOC|elf.SHF_WRITE),
				Addr: s.Addr, Off: s.Off, Size: s.Size, Addralign: 1}}
		}
		if left := &e.sections[i]; left.isVacated() && e.room.has(left.Addr) {
			taken := e.room.end() - left.Addr
			left.Addr, left.Off, left.Size = left.Addr+taken, left.Off+taken, left.Size-min(taken, left.Size)
		}
	}
	for i, s := range e.sections {
		e.sections[i].Link = cmp.Or(newIndex[s.Link], s.Link)
	}
}

func (s section) isVacated() bool { return strings.HasPrefix(s.name, vacatedPrefix) }

// addSymbols makes them global, as only the end of the table is free: relocations may hold the indexes of the rest.
func (e *editor) addSymbols(table, names []byte, symbols []Symbol) (newTable, newNames []byte) {
	entries := make([]elf.Sym64, len(symbols))
	for i, symbol := range symbols {
		index := slices.IndexFunc(e.sections, func(s section) bool {
			return elf.SectionFlag(s.Flags)&elf.SHF_EXECINSTR != 0 && Extent{s.Addr, s.Size}.has(symbol.Address)
		})
		entries[i] = elf.Sym64{Name: uint32(len(names)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC),
			Shndx: uint16(max(index, 0)), Value: symbol.Address, Size: symbol.Size}
		names = append(names, symbol.Name+"\x00"...)
	}
	return append(table, elffile.Encode(entries)...), names
}

func (f *File) giveWay(name string) {
	for i, s := range f.sections {
		if s.name == name {
			f.sections[i].name, f.sections[i].Type = oldPrefix+name, uint32(elf.SHT_PROGBITS)
		}
	}
}

func (e *editor) addSection(name string, kind elf.SectionType, flags elf.SectionFlag, at Extent, offset uint64) {
	if at.Size == 0 {
		return
	}
	alignment := min(at.Address&-at.Address, 8)
	e.sections = append(e.sections, section{name: name, Section64: elf.Section64{
		Type: uint32(kind), Flags: uint64(flags), Addr: at.Address, Off: offset, Size: at.Size, Addralign: alignment}})
}

func sectionFlags(segment elf.ProgFlag) elf.SectionFlag {
	flags := elf.SHF_ALLOC
	if segment&elf.PF_W != 0 {
		flags |= elf.SHF_WRITE
	}
	if segment&elf.PF_X != 0 {
		flags |= elf.SHF_EXECINSTR
	}
	return flags
}

// replaceContent gives an unloaded section new content at the end of the file.
func (e *editor) replaceContent(index int, content []byte) {
	e.sections[index].Off, e.sections[index].Size = e.append(content), uint64(len(content))
}

func (e *editor) append(content []byte) (offset uint64) {
	start := e.undo.Size + e.undo.Inserted
	offset = alignUp(start+uint64(len(e.appended)), 8)
	e.appended = append(e.appended, make([]byte, offset-start-uint64(len(e.appended)))...)
	e.appended = append(e.appended, content...)
	return offset
}
