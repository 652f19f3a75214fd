package object

// Linkers (--icf) and gcc (-fipa-icf, part of -O2) keep one copy of functions whose code is identical. The others become
// further symbols of that address or, from gcc, a jump to it. No sample can tell which of them ran, so the row has all
// their names. But most symbols that share an address are aliases of one function. C++ names tell the two cases apart
// by themselves, and so does debug information, which defines each function of the source. Failing both, the symbols do.

import (
	"fmt"
	"slices"
	"strings"

	"pat/internal/object/names"
)

// FullName is a function's Name, together with those of the functions that were folded into it: "norm = length".
func (f *File) FullName(fn *Function) string {
	const mostShown = 3
	shown := []string{fn.Name()}
	for _, twin := range f.twins(fn) {
		if name := names.Display(twin); !slices.Contains(shown, name) {
			shown = append(shown, name)
		}
	}
	if len(shown) > mostShown+1 {
		shown = append(shown[:mostShown], fmt.Sprintf("%d more", len(shown)-mostShown))
	}
	return strings.Join(shown, " = ")
}

// CalledAs returns the link name by which the call at an address of another function reaches a folded one, if its debug
// information can be trusted on that; or else "".
func (f *File) CalledAs(fn *Function, caller *File, call Addr) (symbol string) {
	twins := f.twins(fn)
	if len(twins) == 0 || caller.debug.units() == nil {
		return ""
	}
	all, units := append([]string{fn.Symbol}, twins...), caller.debug.units()
	caller.readDebug(func() (err error) {
		symbol, err = units.Callee(uint64(call) + 1)
		return err
	})
	// gcc aims the calls of a function that it has folded at the copy that it kept, and describes them so.
	wasFoldedByCompiler := func(name string) bool {
		defined, hasCode := units.DefinesAt(uint64(call), name)
		return defined && !hasCode
	}
	if symbol = names.Parse(symbol).Base; !slices.Contains(all, symbol) || slices.ContainsFunc(all, wasFoldedByCompiler) {
		return ""
	}
	return symbol
}

// twins returns the link names of the other functions of the source that have this one's code.
func (f *File) twins(fn *Function) []string {
	fn.folding.Do(func() {
		kept := fn.symbols[:min(len(fn.symbols), 1):min(len(fn.symbols), 1)]
		for i := range fn.symbols {
			s := &fn.symbols[i]
			if !slices.ContainsFunc(kept, func(other symbol) bool { return f.areAliases(fn, s, &other) }) {
				kept, fn.twins = append(kept, *s), append(fn.twins, s.Base)
			}
			if len(kept) > maxTwins {
				break
			}
		}
		for _, jumper := range f.jumps()[fn.Address] {
			if units := f.debug.units(); units != nil && len(fn.twins) < maxTwins {
				if defined, hasCode := units.DefinesAt(uint64(fn.Address), jumper.Symbol); defined && !hasCode {
					fn.twins = append(fn.twins, jumper.Symbol)
				}
			}
		}
	})
	return fn.twins
}

// maxTwins bounds the comparisons, where thousands of empty functions are one.
const maxTwins = 100

func (f *File) areAliases(fn *Function, a, b *symbol) bool {
	switch units := f.debug.units; {
	case a.Base == b.Base || a.untyped || b.untyped || a.resolver || b.resolver:
		return true
	case names.IsMangled(a.Base) && names.IsMangled(b.Base):
		return names.Signature(a.Base) == names.Signature(b.Base) // as the variants of a constructor have
	case units() != nil && units().Covers(uint64(fn.Address)):
		return !units().Defines(uint64(fn.Address), a.Base) || !units().Defines(uint64(fn.Address), b.Base)
	}
	return a.weak || b.weak || a.obsolete || b.obsolete || isSpellingOf(a.Base, b.Base) || isSpellingOf(b.Base, a.Base) ||
		isReserved(a.Base) && isReserved(b.Base)
}

// isReserved holds for the inner names of a C library, which a static program has too.
func isReserved(name string) bool {
	return strings.HasPrefix(name, "_") && !names.IsMangled(name) && !names.IsFortran(name)
}

// isSpellingOf knows __libc_malloc for malloc, open64 for open, PMPI_Send for MPI_Send, and STEP for step_.
func isSpellingOf(long, short string) bool {
	plain := func(name string) string { return strings.ToLower(strings.TrimSuffix(strings.Trim(name, "_"), "64")) }
	return plain(long) == plain(short) || plain(long) == "p"+plain(short) && strings.HasPrefix(plain(short), "mpi") ||
		isReserved(long) && strings.Contains(plain(long), plain(short))
}

// indexJumps lists, by its target, each function that is nothing but a jump.
func (f *File) indexJumps() map[Addr][]*Function {
	index := map[Addr][]*Function{}
	for _, fn := range f.Functions() {
		if part := fn.Parts[0]; !fn.nameless {
			if target, isJump := f.Image.OnlyJumps(part.Start, part.End); isJump {
				index[target] = append(index[target], fn)
			}
		}
	}
	return index
}
