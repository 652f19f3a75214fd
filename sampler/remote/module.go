package remote

import (
	"os"
	"regexp"
	"sync"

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
	entries func() entries
	rows    map[object.Addr]*row
}

func newModule(path string, file *object.File) *Module {
	m := &Module{Path: path, File: file, rows: map[object.Addr]*row{}}
	m.entries = sync.OnceValue(m.readEntries)
	m.pythonSymbols = sync.OnceValue(m.readPythonSymbols)
	return m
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
		} else if row, isCovered := entries.rowAt(address); isCovered {
			found = row
		} else {
			found = guessRow(m.File, address)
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
