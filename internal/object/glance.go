package object

// Reading a large library's functions takes a tenth of a second, and its lines can take far longer. That is too much
// for the end of every job on a cluster. So a glance looks at the symbol table where it lies, and reads only the
// names that are asked for. It knows nothing of code without a symbol, nor which static function a clone came from.

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"sort"
	"strings"

	"pat/internal/elffile"
	"pat/internal/object/names"
)

// Glimpse is what the symbol table alone says of an address.
type Glimpse struct {
	Symbol string // of the function, with no clone suffix
	Kind   PartKind
	Start  Addr // of the part
}

// Glance is the quick and rough form of FunctionAt. It returns the zero value where there is no symbol.
func (f *File) Glance(address Addr) (found Glimpse) {
	// A file that is overwritten meanwhile has no names.
	_ = elffile.Contain(func() error {
		for _, table := range f.rawSymbols() {
			found = cmp.Or(found, table.at(address))
		}
		return nil
	})
	return found
}

func (t *rawSymbols) at(address Addr) Glimpse {
	end := sort.Search(len(t.order), func(i int) bool { return t.order[i].start > address })
	var best *symbol
	for i := end - 1; i >= 0 && t.order[i].start == t.order[end-1].start; i-- {
		s := t.read(t.order[i].offset)
		if uint64(address-s.start) < s.size && (best == nil || compareSymbols(s, *best) < 0) {
			best = &s
		}
	}
	if best == nil {
		return Glimpse{}
	}
	return Glimpse{cmp.Or(best.Base, best.name), best.Kind, best.start}
}

// rawSymbols is a symbol table as the file has it, and the order of its functions by address.
type rawSymbols struct {
	entries, names []byte
	order          []rawPlace
}

type rawPlace struct {
	start  Addr
	offset int
}

func (f *File) indexRawSymbols() []*rawSymbols {
	tables := []*rawSymbols{f.mapping.rawSymbols()}
	if f.mapping.SectionByType(elf.SHT_SYMTAB) == nil && f.debug.mini() != nil {
		tables = append(tables, f.debug.mini().rawSymbols())
	}
	return tables
}

func (m *mapping) rawSymbols() *rawSymbols {
	t := &rawSymbols{}
	table := cmp.Or(m.SectionByType(elf.SHT_SYMTAB), m.SectionByType(elf.SHT_DYNSYM))
	if table == nil || int(table.Link) >= len(m.Sections) {
		return t
	}
	t.entries, t.names = m.bytes(table.Offset, table.FileSize), m.bytes(m.Sections[table.Link].Offset, m.Sections[table.Link].FileSize)
	t.order = make([]rawPlace, 0, len(t.entries)/elf.Sym64Size)
	for offset := 0; offset+elf.Sym64Size <= len(t.entries); offset += elf.Sym64Size {
		if s := t.entry(offset); elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && elf.SectionIndex(s.Shndx) != elf.SHN_UNDEF {
			t.order = append(t.order, rawPlace{Addr(s.Value), offset})
		}
	}
	slices.SortFunc(t.order, func(a, b rawPlace) int { return cmp.Compare(a.start, b.start) })
	return t
}

func (t *rawSymbols) entry(offset int) elf.Sym64 {
	entry, order := t.entries[offset:], binary.LittleEndian
	return elf.Sym64{
		Name: order.Uint32(entry), Info: entry[4], Shndx: order.Uint16(entry[6:]),
		Value: order.Uint64(entry[8:]), Size: order.Uint64(entry[16:]),
	}
}

func (t *rawSymbols) read(offset int) symbol {
	s := t.entry(offset)
	versioned, _, _ := bytes.Cut(t.names[min(int(s.Name), len(t.names)):], []byte{0})
	name, _, _ := strings.Cut(string(versioned), "@")
	return symbol{
		Parsed: names.Parse(name), name: name, start: Addr(s.Value), size: s.Size, exported: elf.ST_BIND(s.Info) != elf.STB_LOCAL,
	}
}
