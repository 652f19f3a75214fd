package remote

import (
	"encoding/binary"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"pat/internal/elffile"
	"pat/internal/object"
	"pat/internal/object/flow"
	"pat/internal/probe"
)

// Module is an executable or a library that some process has mapped.
type Module struct {
	Path string
	File *object.File // nil when it cannot be read
	Info os.FileInfo  // of the file at Path when it was opened; nil when that was gone or was another

	copied        func() (*Module, probe.Spans)
	pythonSymbols func() map[string]uint64

	lock    sync.Mutex
	entries func() frame.FrameDescriptionEntries
	rows    map[object.Addr]*row
}

// row says how to find the caller from one address.
type row struct {
	cfa           frame.DWRule
	rules         [registerCount]frame.DWRule
	isSignalFrame bool
}

func newModule(path string, file *object.File) *Module {
	m := &Module{Path: path, File: file, rows: map[object.Addr]*row{}}
	m.entries = sync.OnceValue(m.readEntries)
	m.pythonSymbols = sync.OnceValue(m.readPythonSymbols)
	return m
}

// Compilers write .eh_frame and Go writes .debug_frame. A file that pat-build rewrote has a second .eh_frame.
func (m *Module) readEntries() (entries frame.FrameDescriptionEntries) {
	add := func(data []byte, address uint64) {
		contain(func() {
			parsed, _ := frame.Parse(data, binary.LittleEndian, 0, wordSize, address)
			entries = entries.Append(parsed) // this sorts them, which Parse does not
		})
	}
	for _, section := range m.File.Image.File.Sections {
		if strings.HasSuffix(section.Name, "eh_frame") && section.Addr != 0 {
			add(m.File.Image.Bytes(object.Addr(section.Addr), object.Addr(section.Addr+section.Size)), section.Addr)
		} else if section.Name == ".debug_frame" {
			contain(func() {
				data, _ := section.Data()
				add(data, 0)
			})
		}
	}
	return entries
}

// rowAt returns nil where there is no table, or a damaged one.
func (m *Module) rowAt(address object.Addr) *row {
	if m == nil || m.File == nil {
		return nil
	}
	entries := m.entries()
	m.lock.Lock()
	defer m.lock.Unlock()
	found, isKnown := m.rows[address]
	if isKnown {
		return found
	}
	contain(func() {
		if m.startsGoStack(address) {
			found = &row{}
		} else if entry, err := entries.FDEForPC(uint64(address)); err != nil {
			found = guessRow(m.File, address)
		} else if context, err := entry.EstablishFrame(uint64(address)); err == nil {
			found = &row{cfa: context.CFA, isSignalFrame: strings.Contains(entry.CIE.Augmentation, "S")}
			for register := range found.rules {
				found.rules[register] = context.Regs[uint64(register)]
			}
		}
	})
	m.rows[address] = found
	return found
}

var goStackStart = regexp.MustCompile(`^runtime\.(goexit|rt0_go|mstart|mcall|morestack|systemstack|sigtramp)(\.abi0)?$`)

// Go's runtime changes stacks in these functions, and its tables do not say so.
func (m *Module) startsGoStack(address object.Addr) bool {
	if !flow.IsGo(m.File.Image.File) {
		return false
	}
	function, _ := m.File.FunctionAt(address)
	return function != nil && goStackStart.MatchString(function.Symbol)
}

// contain stops delve's panics on damaged tables.
func contain(read func()) { _ = elffile.Contain(func() error { read(); return nil }) }
