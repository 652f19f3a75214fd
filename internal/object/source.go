package object

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"pat/internal/elffile"
	"pat/internal/object/names"
	"pat/internal/object/source"
)

// Place is a place in the source. Its Line is 0 when the code has none.
type Place = source.Place

// Inline is a function that was inlined.
type Inline struct {
	Name     string // for people
	Symbol   string // the link name, or the source name when it has none
	Declared Place
	At       Place // where in it the address lies: the next inlined call, or the statement itself
}

type debugInfo struct {
	separate func() *mapping
	opened   *mapping // what separate returned, if it was called
	mini     func() *mapping
	units    func() *source.Units
	names    sync.Map // of inlined functions, by link name

	mutex   sync.Mutex
	problem error
}

// report keeps the first problem.
func (d *debugInfo) report(problem error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.problem = cmp.Or(d.problem, problem)
}

// DebugProblem says why some answers so far lacked lines or inlined functions that the compiler did describe,
// as a clause about the file. It is nil when none did.
func (f *File) DebugProblem() error {
	f.debug.mutex.Lock()
	defer f.debug.mutex.Unlock()
	return f.debug.problem
}

// HasDebugInfo reports whether the file, or a separate one, holds DWARF. It does not read it.
func (f *File) HasDebugInfo() bool { return f.debugFile() != nil }

func (f *File) debugFile() *mapping {
	if f.mapping.debugSection("info") != nil {
		return f.mapping
	}
	if m := f.debug.separate(); m != nil && m.debugSection("info") != nil {
		return m
	}
	return nil
}

func (f *File) readUnits() (units *source.Units) {
	if m := f.debugFile(); m != nil {
		f.readDebug(func() error {
			data, lines, err := m.readDWARF()
			if err == nil {
				units, err = source.ReadUnits(data, lines, func(address uint64) bool { return f.codeEnd(Addr(address)) != 0 })
			}
			return err
		})
	}
	return units
}

func (f *File) readDebug(read func() error) {
	switch err := elffile.Contain(read); {
	case errors.Is(err, source.ErrSplit), errors.Is(err, source.ErrShared):
		f.debug.report(err)
	case err != nil:
		f.debug.report(fmt.Errorf("some of its debug information cannot be read (%w)", err))
	}
}

// Source returns where an address lies in the function that the machine runs, and the functions inlined there,
// outermost first. For a return address, ask about the byte before it.
func (f *File) Source(address Addr) (at Place, inlines []Inline) {
	units := f.debug.units()
	if units == nil {
		return at, nil
	}
	var calls []source.Call
	f.readDebug(func() (err error) {
		at, err = units.Line(uint64(address))
		return err
	})
	f.readDebug(func() (err error) {
		calls, err = units.Calls(uint64(address))
		return err
	})
	places := []Place{}
	for _, call := range calls {
		// What the compiler split from a function and inlined back is no call in the source.
		if kind := names.Parse(call.Symbol).Kind; kind == Entry || kind == Clone {
			places = append(places, call.Site)
			inlines = append(inlines, f.inline(call.Function))
		}
	}
	places = append(places, at)
	for i := range inlines {
		inlines[i].At = places[i+1]
	}
	return places[0], inlines
}

// Opening returns where the code that starts at an address is introduced: for an OpenMP body, its directive.
func (f *File) Opening(start Addr) (at Place) {
	if units := f.debug.units(); units != nil {
		f.readDebug(func() (err error) {
			at, err = units.OpeningLine(uint64(start))
			return err
		})
	}
	return at
}

func (f *File) inline(fn source.Function) Inline {
	inline := Inline{Name: fn.Qualified, Symbol: names.Parse(fn.Symbol).Base, Declared: fn.Declared}
	name, known := f.debug.names.Load(inline.Symbol)
	if !known {
		name = names.Display(inline.Symbol)
		f.debug.names.Store(inline.Symbol, name)
	}
	if name != inline.Symbol || fn.Symbol != fn.Name {
		inline.Name = name.(string) // as it would be called had it not been inlined
	}
	return inline
}

// Declaration returns where a function is declared, and the compiler and flags that built it.
func (f *File) Declaration(fn *Function) (declared Place, producer string) {
	d := f.declaration(fn)
	return d.place, d.producer
}

type declaration struct {
	name, producer string
	place          Place
}

func (f *File) declaration(fn *Function) (d declaration) {
	units := f.debug.units()
	if units == nil {
		return d
	}
	address := uint64(fn.Address)
	d.producer = units.Producer(address)
	f.readDebug(func() error {
		described, err := units.Function(address)
		d.name, d.place = described.Name, described.Declared
		return err
	})
	if d.place.Line == 0 {
		d.place, _ = f.Source(fn.Address)
	}
	return d
}
