package object

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pat/internal/object/names"
)

// Find returns the functions that a user means by a word, by address. The first reading that fits decides:
//
//	hpcc+0x1a2b0               the function that holds this address of this file
//	_ZN4grid5relaxEv           a link name, an alias, or the name of a part
//	helper@a.c, helper@0x1139  one of several functions of that name, by source file or address
//	grid::relax, relax(int)    a whole source name; arguments and template arguments may be left out
//	relax                      the end of a source name
//
// Fortran names match in any letter case.
func (f *File) Find(word string) []*Function {
	word = strings.TrimSpace(word)
	if at := strings.LastIndex(word, "+0x"); at > 0 && f.isCalled(word[:at]) {
		if address, err := strconv.ParseUint(word[at+1:], 0, 64); err == nil {
			if fn, _ := f.table().at(Addr(address)); fn != nil {
				return []*Function{fn}
			}
		}
		return nil
	}
	name, which, qualified := strings.Cut(word, "@")
	found := f.links()[name]
	if found == nil {
		found = f.findInSource(name)
	}
	if qualified {
		return filter(found, func(fn *Function) bool {
			inFile := fn.file != "" && filepath.Base(fn.file) == filepath.Base(which)
			return inFile || fmt.Sprintf("%#x", uint64(fn.Address)) == which
		})
	}
	return found
}

// isCalled allows for the several names that links give a library.
func (f *File) isCalled(name string) bool {
	if name == f.Name {
		return true
	}
	sonames, _ := f.mapping.DynString(elf.DT_SONAME) // a program has none
	target, err := filepath.EvalSymlinks(f.Path)
	return slices.Contains(sonames, name) || err == nil && filepath.Base(target) == name
}

func (f *File) findInSource(name string) []*Function {
	query := names.NewQuery(name)
	var found []*Function
	best := names.Ending
	for _, fn := range f.sources()[names.Key(name)] {
		fit := query.Fit(fn.Symbol, fn.Name())
		for _, s := range fn.symbols {
			fit = max(fit, query.Fit(s.Base, names.Display(s.Base)))
		}
		switch {
		case fit > best:
			found, best = []*Function{fn}, fit
		case fit == best:
			found = append(found, fn)
		}
	}
	if found != nil {
		return found
	}
	// Only the debug information knows the name of a Fortran main program.
	return filter(f.sources()[names.Key(names.MainProgram)], func(fn *Function) bool {
		return names.IsFortran(fn.Symbol) && strings.EqualFold(f.declaration(fn).name, name)
	})
}

// Match returns the functions whose link name or source name holds a match, by address.
func (f *File) Match(pattern *regexp.Regexp) []*Function {
	return filter(f.Functions(), func(fn *Function) bool {
		return pattern.MatchString(fn.Symbol) || pattern.MatchString(fn.Name())
	})
}

// ExactName returns the word for which Find gives this function alone: its link name, if that is enough.
func (f *File) ExactName(fn *Function) string {
	if len(f.links()[fn.Symbol]) <= 1 {
		return fn.Symbol
	}
	if byFile := fn.Symbol + "@" + filepath.Base(fn.file); fn.file != "" && slices.Equal(f.Find(byFile), []*Function{fn}) {
		return byFile
	}
	return fmt.Sprintf("%s@%#x", fn.Symbol, uint64(fn.Address))
}

// Names returns the names that a mistyped word may have meant, sorted.
func (f *File) Names() []string {
	var all []string
	for _, fn := range f.Functions() {
		all = append(all, fn.Symbol, fn.Name(), names.Unqualified(fn.Name()))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (f *File) indexLinkNames() map[string][]*Function {
	index := make(map[string][]*Function, len(f.Functions()))
	for _, fn := range f.Functions() {
		index[fn.Symbol] = append(index[fn.Symbol], fn)
		for _, alias := range fn.aliases {
			if known := index[alias]; len(known) == 0 || known[len(known)-1] != fn {
				index[alias] = append(known, fn)
			}
		}
	}
	return index
}

func (f *File) indexSourceNames() map[string][]*Function {
	index := map[string][]*Function{}
	for _, fn := range f.Functions() {
		if !fn.nameless {
			key := names.Key(fn.Name())
			index[key] = append(index[key], fn)
		}
		for _, s := range fn.symbols {
			key := names.Key(names.Display(s.Base))
			if known := index[key]; len(known) == 0 || known[len(known)-1] != fn {
				index[key] = append(known, fn)
			}
		}
	}
	return index
}

func filter(functions []*Function, keep func(*Function) bool) (kept []*Function) {
	for _, fn := range functions {
		if keep(fn) {
			kept = append(kept, fn)
		}
	}
	return kept
}
