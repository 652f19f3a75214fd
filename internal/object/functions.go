package object

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"sync"

	"pat/internal/elffile"
	"pat/internal/object/names"
)

// Function is one row of a profile: all the machine code that a compiler made of one function in the source.
type Function struct {
	Symbol  string // the link name with no clone suffix, or a name such as "hpcc+0x1a2b0"
	Address Addr   // of the entry, or of the first part when the entry is gone
	Parts   []Part // the one at Address first, then by address

	aliases  []string // the other link names of it and its parts
	file     string   // the source file of a static function, as the symbol table gives it
	nameless bool
	name     string
	naming   sync.Once

	symbols []symbol // those of its first part, where that has several
	twins   []string
	folding sync.Once
}

// Part is one range of a function's code.
type Part struct {
	Kind       PartKind
	Symbol     string
	Start, End Addr
	Hot        Addr // for a Cold part, the Start of the part that it was split from
}

// PartKind says how control reaches a part.
type PartKind = names.Kind

// The kinds of part.
const (
	Entry    = names.Entry
	Clone    = names.Clone
	Split    = names.Split
	Cold     = names.Cold
	Parallel = names.Parallel
	Stub     = names.Stub
)

// DisplayName returns the name for people of any link name.
func DisplayName(symbol string) string { return names.Display(names.Parse(symbol).Base) }

// Name returns the name for people, such as "grid::relax<>".
func (fn *Function) Name() string {
	fn.naming.Do(func() {
		if fn.name = fn.Symbol; !fn.nameless {
			fn.name = names.Display(fn.Symbol)
		}
	})
	return fn.name
}

// Size returns the bytes of code in all parts.
func (fn *Function) Size() (size uint64) {
	for _, part := range fn.Parts {
		size += uint64(part.End - part.Start)
	}
	return size
}

// Functions returns all functions by address, leaving out PLT stubs.
func (f *File) Functions() []*Function { return f.table().functions }

// FunctionAt returns the function and the part that hold an address, or nil and nil.
func (f *File) FunctionAt(address Addr) (*Function, *Part) {
	if fn, part := f.table().at(address); fn != nil {
		return fn, part
	}
	if f.Image.InPLT(address) {
		return f.stubs().at(address)
	}
	if place, isDetour := f.Image.Patched(address); isDetour {
		return f.table().at(place)
	}
	return nil, nil
}

// AddressName names code that has no symbol, such as "hpcc+0x1a2b0".
func (f *File) AddressName(address Addr) string {
	return fmt.Sprintf("%s+%#x", f.Name, uint64(address))
}

// table finds functions by address.
type table struct {
	functions []*Function
	spans     []span
}

type span struct {
	*Part
	function *Function
	outer    int // the span that this one starts within, or -1: assembly functions may nest
}

func newTable(functions []*Function) *table {
	t := &table{functions: functions}
	for _, fn := range functions {
		for i := range fn.Parts {
			t.spans = append(t.spans, span{Part: &fn.Parts[i], function: fn})
		}
	}
	slices.SortFunc(t.functions, func(a, b *Function) int { return cmp.Compare(a.Address, b.Address) })
	slices.SortFunc(t.spans, func(a, b span) int { return cmp.Compare(a.Start, b.Start) })
	for i := range t.spans {
		t.spans[i].outer = t.enclosing(i-1, t.spans[i].Start)
	}
	return t
}

func (t *table) enclosing(i int, address Addr) int {
	for i >= 0 && address >= t.spans[i].End {
		i = t.spans[i].outer
	}
	return i
}

func (t *table) at(address Addr) (*Function, *Part) {
	last := sort.Search(len(t.spans), func(i int) bool { return t.spans[i].Start > address }) - 1
	if i := t.enclosing(last, address); i >= 0 {
		return t.spans[i].function, t.spans[i].Part
	}
	return nil, nil
}

func (f *File) readFunctions() *table {
	var functions []*Function
	err := elffile.Contain(func() error {
		pieces := f.readPieces()
		f.nameImplementations(pieces)
		f.nameMain(pieces)
		f.nameOutlined(pieces)
		functions = group(pieces)
		return nil
	})
	f.debug.report(err)
	return newTable(functions)
}

// readStubs names each stub of the procedure linkage table after its target. What is left of the table, the code
// that calls the dynamic linker, goes by the name of its section.
func (f *File) readStubs() *table {
	const smallestStub = 8
	var stubs []*Function
	for _, s := range f.mapping.Sections {
		start, end := Addr(s.Addr), Addr(s.Addr+s.Size)
		if !elffile.IsPLT(s) || f.Image.Bytes(start, end) == nil {
			continue
		}
		name := s.Name
		add := func(end Addr) {
			if start < end {
				part := Part{Kind: Stub, Symbol: name, Start: start, End: end}
				stubs = append(stubs, &Function{Symbol: name, Address: start, Parts: []Part{part}})
			}
		}
		for address := start; address < end; address += smallestStub {
			if target, found := f.stubTarget(address); found {
				add(address)
				start, name = address, target+"@plt"
			}
		}
		add(end)
	}
	return newTable(stubs)
}

func (f *File) stubTarget(address Addr) (string, bool) {
	slot, found := f.Image.Stub(address)
	if found && slot.Symbol == "" {
		if resolver, _ := f.table().at(slot.Target); resolver != nil {
			return resolver.Symbol, true
		}
		return f.AddressName(address), true
	}
	return slot.Symbol, found
}
