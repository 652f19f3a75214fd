package object

import (
	"debug/elf"
	"math"
)

// StaticBytes is the size of the file's variables that start as zeros, such as static arrays and COMMON blocks.
func (f *File) StaticBytes() (bytes int64) {
	for _, section := range f.mapping.Sections {
		if section.Type == elf.SHT_NOBITS && section.Flags&elf.SHF_WRITE != 0 && section.Size < uint64(math.MaxInt64-bytes) {
			bytes += int64(section.Size)
		}
	}
	return bytes
}
