// Package flow recovers control flow from machine code: which pieces make up a function, its blocks and
// edges, its switch tables and its loops. It needs no symbols and no debug information.
package flow

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"pat/internal/object/arm64"
	"pat/internal/object/cpu"
	"pat/internal/object/unwind"
	"pat/internal/object/x86"
)

// Addr is a link-time address.
type Addr = unwind.Addr

// Image is a light view of a linked ELF file. It reads each table on first use, and is safe for concurrent use.
// The slices that it returns are shared: do not change them.
type Image struct {
	File *elf.File
	Data []byte
	CPU  *cpu.CPU

	frames      func() (unwind.Table, error)
	symbols     func() []Symbol
	dynamic     func() []elf.Symbol
	relocations func() []Relocation
	taken       func() []Addr
	referenced  func() []Addr
	marks       func() []mark
	recordOrder func() []int
	linkedFrom  func() map[Addr][]Addr
	returning   sync.Map // Addr to bool
	tailCalls   sync.Map // the start of a part to its []cpu.Inst
}

// Symbol is a function that a symbol table names.
type Symbol struct {
	Name    string
	Address Addr
	Size    uint64
}

var cpus = []*cpu.CPU{x86.CPU, arm64.CPU}

// NewImage makes a view of a file, given all of its bytes.
func NewImage(file *elf.File, data []byte) (*Image, error) {
	known := slices.IndexFunc(cpus, func(c *cpu.CPU) bool { return c.Machine == file.Machine })
	if file.Class != elf.ELFCLASS64 || known < 0 || file.Data != elf.ELFDATA2LSB {
		return nil, fmt.Errorf("it holds code for %v (%v), not for x86-64 or AArch64", file.Machine, file.Class)
	}
	m := &Image{File: file, Data: data, CPU: cpus[known]}
	m.frames = sync.OnceValues(m.readSoundFrames)
	m.symbols = sync.OnceValue(m.readSymbols)
	m.relocations = sync.OnceValue(m.readRelocations)
	m.taken = sync.OnceValue(m.findAddressTaken)
	m.referenced = sync.OnceValue(m.scanReferences)
	m.marks = sync.OnceValue(m.readMarks)
	m.recordOrder = sync.OnceValue(m.sortRecords)
	m.linkedFrom = sync.OnceValue(m.scanLinks)
	m.dynamic = sync.OnceValue(func() []elf.Symbol {
		symbols, _ := file.DynamicSymbols() // a static file has none
		return symbols
	})
	return m, nil
}

// IsGo tells whether a file holds code that Go's linker laid out.
func IsGo(file *elf.File) bool { return file.Section(".go.buildinfo") != nil }

func (m *Image) segment(address Addr) *elf.Prog {
	for _, p := range m.File.Progs {
		if p.Type == elf.PT_LOAD && uint64(address)-p.Vaddr < p.Filesz {
			return p
		}
	}
	return nil
}

// From returns the file's bytes from an address to the end of its segment, or nil.
func (m *Image) From(address Addr) []byte {
	p := m.segment(address)
	if p == nil || p.Off > uint64(len(m.Data)) {
		return nil
	}
	data := m.Data[p.Off:]
	data = data[:min(uint64(len(data)), p.Filesz)]
	return data[min(uint64(len(data)), uint64(address)-p.Vaddr):]
}

// Bytes returns the bytes in [start, end), or nil when the file does not hold them all.
func (m *Image) Bytes(start, end Addr) []byte {
	data := m.From(start)
	if end < start || uint64(end-start) > uint64(len(data)) {
		return nil
	}
	return data[: end-start : end-start]
}

// IsCode reports whether an address lies in an executable segment.
func (m *Image) IsCode(address Addr) bool {
	p := m.segment(address)
	return p != nil && p.Flags&elf.PF_X != 0
}

// IsConstant reports whether the program cannot change what is at an address, once it is loaded.
func (m *Image) IsConstant(address Addr) bool {
	if p := m.segment(address); p != nil && p.Flags&elf.PF_W == 0 {
		return true
	}
	return slices.ContainsFunc(m.File.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_GNU_RELRO && uint64(address)-p.Vaddr < p.Memsz
	})
}

// FDEs returns the unwind records, sorted. Along with an error, it returns those that could be read.
func (m *Image) FDEs() (unwind.Table, error) { return m.frames() }

// readSoundFrames refuses records that would have the same code decoded over and over.
func (m *Image) readSoundFrames() (unwind.Table, error) {
	table, err := m.readFrames()
	budget := 2 * len(m.Data)
	for _, fde := range table {
		if budget -= len(m.Bytes(fde.Start, fde.End)); budget < 0 {
			return nil, errors.New("its unwind records overlap")
		}
	}
	return table, err
}

func (m *Image) readFrames() (unwind.Table, error) {
	if s := m.File.Section(".eh_frame"); s != nil && s.Type != elf.SHT_NOBITS {
		data := m.Bytes(Addr(s.Addr), Addr(s.Addr+s.Size))
		if data == nil && s.Size > 0 {
			return nil, fmt.Errorf("the .eh_frame at %#x lies outside the file", s.Addr)
		}
		return unwind.Parse(data, Addr(s.Addr))
	}
	for _, p := range m.File.Progs {
		if p.Type == elf.PT_GNU_EH_FRAME {
			start, err := unwind.FrameAddress(m.From(Addr(p.Vaddr)), Addr(p.Vaddr))
			if err != nil {
				return nil, err
			}
			return unwind.Parse(upToTerminator(m.From(start)), start)
		}
	}
	return nil, nil
}

// upToTerminator cuts an .eh_frame that no section header gives a size.
func upToTerminator(data []byte) []byte {
	for at := 0; at+4 <= len(data); {
		length := int(binary.LittleEndian.Uint32(data[at:]))
		if length == 0 {
			return data[:at]
		}
		at += 4 + length
	}
	return data
}

// LSDA returns an FDE's exception table, or nil when it has none.
func (m *Image) LSDA(fde *unwind.FDE) (*unwind.LSDA, error) {
	if fde.LSDA == 0 {
		return nil, nil
	}
	return fde.ParseLSDA(m.From(fde.LSDA))
}

// Symbols returns the functions that .symtab and .dynsym define, by address and then by name.
func (m *Image) Symbols() []Symbol { return m.symbols() }

// SymbolsAt returns the names of the function that starts at an address.
func (m *Image) SymbolsAt(address Addr) []Symbol {
	all := m.symbols()
	first := sort.Search(len(all), func(i int) bool { return all[i].Address >= address })
	end := first
	for end < len(all) && all[end].Address == address {
		end++
	}
	return all[first:end]
}

func (m *Image) readSymbols() []Symbol {
	static, _ := m.File.Symbols() // a stripped file has none
	var functions []Symbol
	for _, table := range [][]elf.Symbol{static, m.dynamic()} {
		for _, s := range table {
			if kind := elf.ST_TYPE(s.Info); (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC) && s.Section != elf.SHN_UNDEF {
				functions = append(functions, Symbol{s.Name, Addr(s.Value), s.Size})
			}
		}
	}
	slices.SortFunc(functions, func(a, b Symbol) int {
		if a.Address != b.Address {
			return cmp.Compare(a.Address, b.Address)
		}
		return cmp.Compare(a.Name, b.Name)
	})
	return slices.Compact(functions)
}
