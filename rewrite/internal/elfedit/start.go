package elfedit

// The loader calls a program's DT_PREINIT_ARRAY before any constructor. Start-up code goes there, in an array of one
// word, which an indirect relocation fills in: so part of that code also runs while the loader relocates the program.

import (
	"debug/elf"
	"slices"

	"pat/internal/elffile"
)

// StartPlaces is where the things are that start-up code must know.
type StartPlaces struct {
	Code uint64
	// Preinit is the program's own array of functions, which the code must call in the loader's stead.
	Preinit Extent
	// A dynamic section that has moved is known to the program as _DYNAMIC by its old place, which the loader
	// never fills in. The code must copy it there. OldDynamic is empty when there is no need.
	OldDynamic Extent
	Dynamic    uint64
}

// StartCode returns code that begins with a resolver, which returns the function that the loader is to call.
type StartCode func(StartPlaces) []byte

const (
	relocationSize = 24
	wordSize       = 8
)

// Preinit returns the array of functions that the loader calls before any constructor.
func (f *File) Preinit() Extent {
	return Extent{f.Value(elf.DT_PREINIT_ARRAY), f.Value(elf.DT_PREINIT_ARRAYSZ)}
}

// withValue sets an entry. One that is new goes last, so that the others keep their places.
func withValue(dynamic []elf.Dyn64, tag elf.DynTag, value uint64) []elf.Dyn64 {
	i := slices.IndexFunc(dynamic, func(d elf.Dyn64) bool { return elf.DynTag(d.Tag) == tag })
	if i < 0 {
		return append(dynamic, elf.Dyn64{Tag: int64(tag), Val: value})
	}
	dynamic[i].Val = value
	return dynamic
}

// withPreinit names another array, or none.
func withPreinit(dynamic []elf.Dyn64, array Extent) []elf.Dyn64 {
	if array.Size == 0 {
		return slices.DeleteFunc(dynamic, func(d elf.Dyn64) bool {
			return elf.DynTag(d.Tag) == elf.DT_PREINIT_ARRAY || elf.DynTag(d.Tag) == elf.DT_PREINIT_ARRAYSZ
		})
	}
	return withValue(withValue(dynamic, elf.DT_PREINIT_ARRAY, array.Address), elf.DT_PREINIT_ARRAYSZ, array.Size)
}

// withStart sets the entries that lead to the array, and to the relocations with the one that fills it in.
func (f *File) withStart(dynamic []elf.Dyn64, array uint64, relocations Extent) []elf.Dyn64 {
	dynamic = withPreinit(dynamic, Extent{array, wordSize})
	if old := f.relocations(); old.has(f.Value(elf.DT_JMPREL)) {
		dynamic = withValue(dynamic, elf.DT_JMPREL, relocations.Address+f.eagerSize()+relocationSize)
	}
	dynamic = withValue(withValue(dynamic, elf.DT_RELA, relocations.Address), elf.DT_RELASZ, relocations.Size)
	return withValue(dynamic, elf.DT_RELAENT, relocationSize)
}

func (f *File) relocations() Extent { return Extent{f.Value(elf.DT_RELA), f.Value(elf.DT_RELASZ)} }

// eagerSize leaves out the PLT's relocations, which some linkers count as the end of the table.
func (f *File) eagerSize() uint64 {
	if table := f.relocations(); table.has(f.Value(elf.DT_JMPREL)) {
		return f.Value(elf.DT_JMPREL) - table.Address
	}
	return f.relocations().Size
}

// relocationsWith returns the table with one more, which sets a word to what a resolver returns.
func (f *File) relocationsWith(word, resolver uint64) []byte {
	table := f.At(f.relocations().Address, f.relocations().Size)
	at := min(f.eagerSize(), uint64(len(table)))
	added := elf.Rela64{Off: word, Info: elf.R_INFO(0, f.indirectRelocation), Addend: int64(resolver)}
	return slices.Concat(table[:at], elffile.Encode(added), table[at:])
}

// oldDynamic returns the entries of a dynamic section that is about to move, if they are safe to write:
// plain data, out of the program headers' way.
func (e *editor) oldDynamic() Extent {
	address := e.segment(elf.PT_DYNAMIC).Vaddr
	isData := slices.ContainsFunc(e.segments, func(s elf.Prog64) bool {
		return isLoad(s) && Extent{s.Vaddr, s.Filesz}.has(address) && elf.ProgFlag(s.Flags) == elf.PF_R|elf.PF_W
	})
	if !isData || address < e.room.end()+smallestPage {
		return Extent{}
	}
	return Extent{address, uint64(len(e.dynamic)) * dynamicSize}
}
