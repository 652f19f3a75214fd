package elfedit

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	notesName = ".note.pat"
	// vacatedName covers where metadata was. Given a hole instead, strip would lay the segment out anew.
	vacatedName = ".pat.vacated"
	// oldPrefix goes before the name of a section that a new one replaces.
	oldPrefix = ".pat.old"
)

// writeSections appends new section headers. Old sections keep their indexes, which symbols hold.
func (e *editor) writeSections(edit Edit, notes Extent) error {
	if e.sections == nil {
		return nil
	}
	symbols := slices.IndexFunc(e.sections, func(s section) bool { return elf.SectionType(s.Type) == elf.SHT_SYMTAB })
	var symbolTable, symbolNames []byte
	var symbolsAt uint64
	if symbols >= 0 {
		symbolTable, symbolsAt = e.content(e.sections[symbols].Section64), e.sections[symbols].Off
		symbolNames = e.content(e.sections[e.sections[symbols].Link].Section64)
	}
	e.moveSymbols(symbolTable, symbolsAt, e.moveSections())
	for _, segment := range edit.Segments {
		for _, s := range segment.Sections {
			e.giveWay(s.Name)
			e.addSection(s.Name, elf.SHT_PROGBITS, sectionFlags(segment.Flags), s.Extent, e.newOffset(s.Address))
		}
	}
	e.addSection(notesName, elf.SHT_NOTE, elf.SHF_ALLOC, notes, e.newOffset(notes.Address))
	e.sections[len(e.sections)-1].Addralign = 4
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
	for i, s := range e.sections {
		if name, _ := stringAt(names, uint64(s.Name)); name != s.name {
			e.sections[i].Name = uint32(len(names))
			names = append(names, s.name+"\x00"...)
		}
	}
	e.replaceContent(int(e.header.Shstrndx), names)
	e.header.Shnum, e.header.Shoff = uint16(len(e.sections)), e.append(e.encodeSections())
	return nil
}

func (f *File) encodeSections() (table []byte) {
	for _, s := range f.sections {
		table = append(table, encode(s.Section64)...)
	}
	return table
}

// moveSections follows the metadata that moved, and returns how far each section went, by index.
func (e *editor) moveSections() map[uint16]uint64 {
	shifts := map[uint16]uint64{}
	for i, s := range e.sections {
		old := Extent{s.Addr, s.Size}
		if !isAllocated(s.Section64) {
			e.sections[i].Off = e.shifted(s.Off)
			continue
		}
		if !hasContent(s.Section64) {
			continue
		}
		// What is left of the old place, once the program headers have taken their part.
		left := old
		if old.overlaps(e.room) {
			left.Address = min(e.room.end(), old.end())
			left.Size = old.end() - left.Address
		}
		offset := s.Off + left.Address - old.Address
		if place := e.moved(old); place != old {
			e.sections[i].Addr, e.sections[i].Size, e.sections[i].Off = place.Address, place.Size, e.newOffset(place.Address)
			shifts[uint16(i)] = place.Address - old.Address
			e.addSection(vacatedName, elf.SHT_PROGBITS, elf.SectionFlag(s.Flags)&(elf.SHF_ALLOC|elf.SHF_WRITE), left, offset)
		} else if left != old { // an earlier edit vacated it
			e.sections[i].Addr, e.sections[i].Size, e.sections[i].Off, e.sections[i].Addralign = left.Address, left.Size, offset, 1
		}
	}
	return shifts
}

const symbolSectionAt, symbolValueAt = 6, 8

// moveSymbols keeps symbols such as _DYNAMIC within their sections.
func (e *editor) moveSymbols(table []byte, offset uint64, shifts map[uint16]uint64) {
	for at := 0; at+elf.Sym64Size <= len(table); at += elf.Sym64Size {
		if shift, found := shifts[binary.LittleEndian.Uint16(table[at+symbolSectionAt:])]; found {
			e.overwrite(offset+uint64(at+symbolValueAt), encode(binary.LittleEndian.Uint64(table[at+symbolValueAt:])+shift))
		}
	}
}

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
	return append(table, encode(entries)...), names
}

func (e *editor) giveWay(name string) {
	for i, s := range e.sections {
		if s.name == name {
			e.sections[i].name, e.sections[i].Type = oldPrefix+name, uint32(elf.SHT_PROGBITS)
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
