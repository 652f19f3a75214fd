package elfedit

// Names are offsets into a table, so a small file can spell terabytes of them. They are measured before they are read.

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
)

const (
	// maxSegments is how many program headers fit in a page. The kernel runs no program that has more.
	maxSegments = smallestPage / segmentSize

	maxDynamicEntries = 4096
	maxNames          = 4 << 20 // bytes in the names of all sections, and in those of all libraries and search paths
	symbolNamesRatio  = 16      // of the bytes in the names of all symbols to those in the file
)

func tooMany(what string, limit int) error {
	return fmt.Errorf("it has more than %d %s, which is Pat's limit; it may be damaged", limit, what)
}

// A nameBudget is the number of bytes that names may still take.
type nameBudget int

// spend reports whether there was room for the name at an offset.
func (b *nameBudget) spend(table []byte, offset uint64) bool {
	name, _, _ := bytes.Cut(table[min(offset, uint64(len(table))):], []byte{0})
	*b -= nameBudget(len(name))
	return *b >= 0
}

// CheckSymbols refuses symbol tables that would take far more memory than the file.
func (f *File) CheckSymbols() error {
	budget := nameBudget(symbolNamesRatio * len(f.data))
	for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
		index := f.sectionOf(kind)
		if index < 0 || f.isCompressed(index) {
			continue
		}
		table, names := f.content(f.sections[index].Section64), f.content(f.sections[f.sections[index].Link].Section64)
		for ; len(table) >= elf.Sym64Size; table = table[elf.Sym64Size:] {
			if !budget.spend(names, uint64(binary.LittleEndian.Uint32(table))) {
				return damaged("the names of its symbols run into one another")
			}
		}
	}
	return nil
}
