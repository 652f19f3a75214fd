// Package elfedit adds segments, dependencies and a note to a linked ELF file, and takes them away again.
//
// Code and data never move. The program header table grows where it is, because strip rebuilds it there and
// kernels before 5.18 look for it there. What it overruns is metadata, which the loader finds through pointers
// that can be changed, so that moves to a new segment. Every loaded byte keeps a section header, since strip
// and objcopy keep only what has one.
package elfedit

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"pat/internal/elffile"
)

const (
	headerSize  = 64
	segmentSize = 56
	sectionSize = 64
	dynamicSize = 16

	maxAddress = 1 << 47
)

// File is the structure of a dynamically linked program or library.
type File struct {
	machine
	data     []byte
	header   elf.Header64
	segments []elf.Prog64
	sections []section // none when the file has no section headers
	dynamic  []elf.Dyn64
	strings  []byte // the dynamic string table
	names    []byte // the table of section names
}

type section struct {
	elf.Section64
	name string
}

// Errors for files that are sound, but not what Pat can edit.
var (
	ErrOtherCPU  = errors.New("it is for another CPU")
	ErrNotLinked = errors.New("it is not a linked program")
	ErrStatic    = errors.New("it is statically linked")
)

func damaged(format string, arguments ...any) error {
	return fmt.Errorf("it is damaged or cut short: "+format, arguments...)
}

// Parse checks the structure of a file. The File's methods change data in place.
func Parse(data []byte) (*File, error) {
	f := &File{data: data}
	for _, read := range []func() error{f.readHeader, f.readSegments, f.readSections, f.readDynamic} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *File) readHeader() error {
	if !bytes.HasPrefix(f.data, []byte(elf.ELFMAG)) {
		return elffile.ErrNotELF
	}
	if _, err := binary.Decode(f.data, binary.LittleEndian, &f.header); err != nil {
		return damaged("it ends within its header")
	}
	h := &f.header
	f.machine = machines[f.Machine()]
	switch {
	case elf.Data(h.Ident[elf.EI_DATA]) != elf.ELFDATA2LSB:
		return fmt.Errorf("%w (big-endian)", ErrOtherCPU)
	case f.machine == machine{}:
		return fmt.Errorf("%w (%v)", ErrOtherCPU, f.Machine())
	case elf.Class(h.Ident[elf.EI_CLASS]) != elf.ELFCLASS64:
		return fmt.Errorf("%w (32-bit)", ErrOtherCPU)
	case elf.Type(h.Type) != elf.ET_EXEC && elf.Type(h.Type) != elf.ET_DYN:
		return fmt.Errorf("%w (its type is %v)", ErrNotLinked, elf.Type(h.Type))
	case h.Phentsize != segmentSize || h.Phoff < headerSize || h.Shoff != 0 && h.Shentsize != sectionSize:
		return damaged("its header is not valid")
	}
	return nil
}

func (f *File) readSegments() error {
	if f.header.Phnum > maxSegments {
		return tooMany("program headers", maxSegments)
	}
	f.segments = make([]elf.Prog64, f.header.Phnum)
	if !f.decode(f.header.Phoff, f.segments) {
		return damaged("its program headers lie past its end")
	}
	for i, s := range f.segments {
		if s.Filesz > 0 && !f.holds(s.Off, s.Filesz) {
			return damaged("segment %d lies past its end", i)
		}
		if s.Vaddr > maxAddress || s.Memsz > maxAddress || isLoad(s) && (s.Filesz > s.Memsz || (s.Vaddr-s.Off)%smallestPage != 0) {
			return damaged("segment %d cannot be loaded", i)
		}
	}
	return nil
}

func (f *File) readSections() error {
	if f.header.Shoff == 0 {
		return nil
	}
	if f.header.Shnum == 0 { // the first section header then holds the number
		return tooMany("sections", int(elf.SHN_LORESERVE)-1)
	}
	headers := make([]elf.Section64, f.header.Shnum)
	if int(f.header.Shstrndx) >= len(headers) || !f.decode(f.header.Shoff, headers) {
		return damaged("its section headers lie past its end")
	}
	for i, s := range headers {
		if hasContent(s) && !f.holds(s.Off, s.Size) || int(s.Link) >= len(headers) {
			return damaged("section %d lies past its end", i)
		}
	}
	f.names = f.content(headers[f.header.Shstrndx])
	budget := nameBudget(maxNames)
	for _, s := range headers {
		if !budget.spend(f.names, uint64(s.Name)) {
			return tooMany("bytes of section names", maxNames)
		}
		name, _ := stringAt(f.names, uint64(s.Name))
		f.sections = append(f.sections, section{s, name})
	}
	return nil
}

func (f *File) readDynamic() error {
	segment := f.segment(elf.PT_DYNAMIC)
	if segment == nil {
		return ErrStatic
	}
	entries := make([]elf.Dyn64, min(segment.Filesz/dynamicSize, maxDynamicEntries+1))
	f.decode(segment.Off, entries)
	count := slices.IndexFunc(entries, func(d elf.Dyn64) bool { return elf.DynTag(d.Tag) == elf.DT_NULL })
	if count < 0 && len(entries) > maxDynamicEntries {
		return tooMany("dynamic entries", maxDynamicEntries)
	} else if count < 0 {
		return damaged("its dynamic section has no end")
	}
	f.dynamic = entries[:count]
	size := f.Value(elf.DT_STRSZ)
	offset, found := f.offsetOf(f.Value(elf.DT_STRTAB), size)
	if !found {
		return damaged("its dynamic strings are not loaded")
	}
	f.strings = f.data[offset:][:size:size]
	budget := nameBudget(maxNames)
	for _, d := range f.dynamic {
		if !holdsString(d) {
			continue
		}
		if !budget.spend(f.strings, d.Val) {
			return tooMany("bytes of library names and search paths", maxNames)
		}
		if _, found := stringAt(f.strings, d.Val); !found {
			return damaged("the name in its %v is missing", elf.DynTag(d.Tag))
		}
	}
	return nil
}

// Interpreter returns the path of the loader, or "" for a library or a static program.
func (f *File) Interpreter() string {
	s := f.segment(elf.PT_INTERP)
	if s == nil || s.Filesz == 0 {
		return ""
	}
	path, _ := stringAt(f.data[s.Off:][:s.Filesz], 0)
	return path
}

// Value returns the value of a dynamic entry, or 0.
func (f *File) Value(tag elf.DynTag) uint64 {
	for _, d := range f.dynamic {
		if elf.DynTag(d.Tag) == tag {
			return d.Val
		}
	}
	return 0
}

// FrameHeader returns the place of the index of unwind records, which is empty when there is none.
func (f *File) FrameHeader() Extent {
	if s := f.segment(elf.PT_GNU_EH_FRAME); s != nil {
		return Extent{s.Vaddr, s.Memsz}
	}
	return Extent{}
}

// At returns the file's own bytes at an address, or nil when it has none there.
func (f *File) At(address, size uint64) []byte {
	offset, found := f.offsetOf(address, size)
	if !found {
		return nil
	}
	return f.data[offset:][:size:size]
}

// ReadOnly returns what the file's read-only segments hold, less its header, which strip changes.
func (f *File) ReadOnly() (contents [][]byte) {
	for _, s := range f.segments {
		if isLoad(s) && elf.ProgFlag(s.Flags)&(elf.PF_R|elf.PF_W) == elf.PF_R && s.Filesz > 0 {
			contents = append(contents, f.data[min(max(s.Off, headerSize), s.Off+s.Filesz):s.Off+s.Filesz])
		}
	}
	return contents
}

func (f *File) offsetOf(address, size uint64) (uint64, bool) {
	for _, s := range f.segments {
		if isLoad(s) && address-s.Vaddr < s.Filesz && size <= s.Filesz-(address-s.Vaddr) {
			return s.Off + address - s.Vaddr, true
		}
	}
	return 0, false
}

func (f *File) segment(kind elf.ProgType) *elf.Prog64 {
	for i := range f.segments {
		if elf.ProgType(f.segments[i].Type) == kind {
			return &f.segments[i]
		}
	}
	return nil
}

// sectionOf returns the index of the first section of a kind, or -1.
func (f *File) sectionOf(kind elf.SectionType) int {
	return slices.IndexFunc(f.sections, func(s section) bool { return elf.SectionType(s.Type) == kind })
}

// isCompressed tells whether a symbol table or its names are.
func (f *File) isCompressed(symbols int) bool {
	table := f.sections[symbols]
	return elf.SectionFlag(table.Flags|f.sections[table.Link].Flags)&elf.SHF_COMPRESSED != 0
}

func (f *File) holds(offset, size uint64) bool {
	return offset <= uint64(len(f.data)) && size <= uint64(len(f.data))-offset
}

func (f *File) content(s elf.Section64) []byte {
	if !hasContent(s) {
		return nil
	}
	return f.data[s.Off:][:s.Size:s.Size]
}

func (f *File) decode(offset uint64, into any) bool {
	if !f.holds(offset, 0) {
		return false
	}
	_, err := binary.Decode(f.data[offset:], binary.LittleEndian, into)
	return err == nil
}

func stringAt(table []byte, offset uint64) (string, bool) {
	if offset >= uint64(len(table)) {
		return "", false
	}
	s, _, found := bytes.Cut(table[offset:], []byte{0})
	return string(s), found
}

func isLoad(s elf.Prog64) bool { return elf.ProgType(s.Type) == elf.PT_LOAD }

func isAllocated(s elf.Section64) bool { return elf.SectionFlag(s.Flags)&elf.SHF_ALLOC != 0 }

func hasContent(s elf.Section64) bool {
	return s.Size > 0 && elf.SectionType(s.Type) != elf.SHT_NOBITS && elf.SectionType(s.Type) != elf.SHT_NULL
}

func alignUp(n, alignment uint64) uint64 { return (n + alignment - 1) &^ (alignment - 1) }

// Extent is a range of addresses.
type Extent struct {
	Address, Size uint64
}

func (e Extent) end() uint64 { return e.Address + e.Size }

func (e Extent) has(address uint64) bool { return address-e.Address < e.Size }

func (e Extent) overlaps(other Extent) bool {
	return max(e.Address, other.Address) < min(e.end(), other.end())
}
