// Package object says what a linked ELF file holds: its functions, their names, and the source behind an address.
//
// Opening a file maps it and reads its headers, no more. Symbols are read at the first question about a function,
// names are demangled when asked for, and debug information is read one unit at a time.
package object

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"pat/internal/elffile"
	"pat/internal/object/flow"
)

// Addr is a link-time address.
type Addr = flow.Addr

// File is an executable or a shared library. It is safe for concurrent use.
// The slices that it returns are shared: do not change them.
type File struct {
	Path  string // of the original, when this is a rewritten copy
	Name  string // what its nameless functions are called after
	Image *flow.Image
	// DebugRoot is where separate debug files are installed. Change it before the first question.
	DebugRoot string

	mapping *mapping
	table   func() *table
	stubs   func() *table
	links   func() map[string][]*Function
	sources func() map[string][]*Function
	jumps   func() map[Addr][]*Function
	debug   debugInfo

	rawSymbols func() []*rawSymbols
	statements sync.Map // the loop statements of each source file, read when first needed
}

// Open opens a file. Close it when done.
func Open(path string) (*File, error) { return OpenAs(path, path) }

// OpenAs opens a copy of a file, which goes by the original's name and uses its separate debug file.
func OpenAs(path, original string) (*File, error) {
	m, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	f, err := newFile(original, m)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), m.close())
	}
	return f, nil
}

// FromBytes opens a file that is in memory, such as the vDSO.
func FromBytes(name string, data []byte) (*File, error) {
	parsed, err := parseELF(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f, err := newFile(name, &mapping{File: parsed, data: data})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

func newFile(path string, m *mapping) (*File, error) {
	if m.Type != elf.ET_EXEC && m.Type != elf.ET_DYN {
		return nil, fmt.Errorf("it is not a linked program or library (its type is %v)", m.Type)
	}
	image, err := flow.NewImage(m.File, m.data)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Name: filepath.Base(path), Image: image, DebugRoot: "/usr/lib/debug", mapping: m}
	f.table = sync.OnceValue(f.readFunctions)
	f.stubs = sync.OnceValue(f.readStubs)
	f.links = sync.OnceValue(f.indexLinkNames)
	f.sources = sync.OnceValue(f.indexSourceNames)
	f.rawSymbols = sync.OnceValue(f.indexRawSymbols)
	f.debug.separate = sync.OnceValue(f.findDebugFile)
	f.debug.mini = sync.OnceValue(f.readMiniDebugInfo)
	f.jumps = sync.OnceValue(f.indexJumps)
	f.debug.units = sync.OnceValue(f.readUnits)
	return f, nil
}

// Close releases the file. Functions and names stay valid; the bytes of Image do not.
func (f *File) Close() error {
	return errors.Join(f.mapping.close(), f.debug.opened.close())
}

// BuildID returns the linker's identifier of the file in hexadecimal, or "".
func (f *File) BuildID() string { return f.mapping.buildID() }

// AddressOf returns the link-time address of a byte of the file, if it is loaded.
func (f *File) AddressOf(offset uint64) (Addr, bool) {
	for _, p := range f.mapping.Progs {
		if p.Type == elf.PT_LOAD && offset-p.Off < p.Filesz {
			return Addr(p.Vaddr + offset - p.Off), true
		}
	}
	return 0, false
}

// mapping is an ELF file and all its bytes.
type mapping struct {
	*elf.File
	data   []byte
	mapped bool
}

func mapFile(path string) (*mapping, error) {
	mapped, err := elffile.Map(path, unix.PROT_READ)
	if _, hasPath := errors.AsType[*os.PathError](err); hasPath {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m := &mapping{data: mapped.Data, mapped: true}
	if m.File, err = parseELF(m.data); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), m.close())
	}
	return m, nil
}

func parseELF(data []byte) (file *elf.File, err error) {
	if !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return nil, elffile.ErrNotELF
	}
	err = elffile.Contain(func() (err error) {
		file, err = elf.NewFile(bytes.NewReader(data))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("its ELF headers are damaged or cut short (%w)", err)
	}
	return file, nil
}

func (m *mapping) close() error {
	if m == nil || !m.mapped {
		return nil
	}
	m.mapped = false
	return unix.Munmap(m.data)
}

// bytes returns a range of the file, or nil when it lies outside.
func (m *mapping) bytes(offset, size uint64) []byte {
	if total := uint64(len(m.data)); offset > total || size > total-offset {
		return nil
	}
	return m.data[offset : offset+size : offset+size]
}

func (m *mapping) buildID() string {
	if s := m.Section(".note.gnu.build-id"); s != nil {
		return m.findBuildID(s.Offset, s.FileSize)
	}
	for _, p := range m.Progs {
		if p.Type != elf.PT_NOTE {
			continue
		}
		if id := m.findBuildID(p.Off, p.Filesz); id != "" {
			return id
		}
	}
	return ""
}

func (m *mapping) findBuildID(offset, size uint64) string {
	for _, note := range elffile.Notes(m.bytes(offset, size), offset, elffile.GNU) {
		if note.Kind == elffile.BuildID {
			return hex.EncodeToString(note.Content)
		}
	}
	return ""
}
