package elfedit

import (
	"debug/elf"
	"slices"

	"pat/internal/elffile"
)

// String is a dynamic entry that names a library or a search path.
type String struct {
	Tag   elf.DynTag
	Value string
}

func holdsString(d elf.Dyn64) bool {
	switch elf.DynTag(d.Tag) {
	case elf.DT_NEEDED, elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH, elf.DT_AUXILIARY, elf.DT_FILTER, elf.DT_AUDIT, elf.DT_DEPAUDIT:
		return true
	}
	return false
}

// Strings returns all such entries of the file, in order.
func (f *File) Strings() []String {
	var entries []String
	for _, d := range f.dynamic {
		if holdsString(d) {
			value, _ := stringAt(f.strings, d.Val)
			entries = append(entries, String{elf.DynTag(d.Tag), value})
		}
	}
	return entries
}

// withStrings returns the dynamic entries with other strings in place of the file's, and the string table that
// they need. Old strings keep their offsets, which symbols and versions use too.
func (f *File) withStrings(entries []String) (dynamic []elf.Dyn64, table []byte) {
	offsets := map[String]uint64{}
	for _, d := range f.dynamic {
		if holdsString(d) {
			value, _ := stringAt(f.strings, d.Val)
			offsets[String{elf.DynTag(d.Tag), value}] = d.Val
		}
	}
	table = f.strings
	for _, entry := range entries {
		offset, found := offsets[entry]
		if !found {
			offset = uint64(len(table))
			table = append(table, entry.Value+"\x00"...)
		}
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(entry.Tag), Val: offset})
	}
	return append(dynamic, slices.DeleteFunc(slices.Clone(f.dynamic), holdsString)...), table
}

// encodeDynamic fills a dynamic section of a given size; what is left over is DT_NULL.
func encodeDynamic(entries []elf.Dyn64, size uint64) []byte {
	content := make([]byte, size)
	copy(content, elffile.Encode(entries))
	return content
}
