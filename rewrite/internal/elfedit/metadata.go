package elfedit

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"

	"pat/internal/elffile"
)

// tableSizes lists the tables that only the dynamic section points at, each with the tag of its size, if any.
var tableSizes = map[elf.DynTag]elf.DynTag{
	elf.DT_HASH: elf.DT_NULL, elf.DT_GNU_HASH: elf.DT_NULL, elf.DT_SYMTAB: elf.DT_NULL, elf.DT_STRTAB: elf.DT_STRSZ,
	elf.DT_VERSYM: elf.DT_NULL, elf.DT_VERNEED: elf.DT_NULL, elf.DT_VERDEF: elf.DT_NULL,
	elf.DT_RELA: elf.DT_RELASZ, elf.DT_JMPREL: elf.DT_PLTRELSZ, elffile.TagRELR: elffile.TagRELRSZ,
}

func pointsAtTable(d elf.Dyn64) bool {
	_, found := tableSizes[elf.DynTag(d.Tag)]
	return found
}

func holdsMetadata(s elf.Prog64) bool {
	kind := elf.ProgType(s.Type)
	return kind == elf.PT_INTERP || kind == elf.PT_NOTE || kind == elf.PT_GNU_PROPERTY || kind == elf.PT_DYNAMIC
}

// movable returns the blocks of metadata that can be put anywhere, by address. Those that overlap are joined.
func (f *File) movable() []Extent {
	var blocks []Extent
	for _, s := range f.segments {
		if holdsMetadata(s) && s.Filesz > 0 && f.At(s.Vaddr, s.Filesz) != nil {
			blocks = append(blocks, Extent{s.Vaddr, s.Filesz})
		}
	}
	for _, d := range f.dynamic {
		if pointsAtTable(d) && d.Val != 0 {
			blocks = append(blocks, Extent{d.Val, f.tableSize(d)})
		}
	}
	slices.SortFunc(blocks, func(a, b Extent) int { return cmp.Compare(a.Address, b.Address) })
	var joined []Extent
	for _, block := range blocks {
		if last := len(joined) - 1; last >= 0 && joined[last].overlaps(block) {
			joined[last].Size = max(joined[last].end(), block.end()) - joined[last].Address
		} else if block.Size > 0 {
			joined = append(joined, block)
		}
	}
	return joined
}

// tableSize takes a table whose size nothing states to last until whatever is known to come next.
func (f *File) tableSize(table elf.Dyn64) uint64 {
	if tag := tableSizes[elf.DynTag(table.Tag)]; tag != elf.DT_NULL {
		return f.Value(tag)
	}
	for _, s := range f.sections {
		if isAllocated(s.Section64) && hasContent(s.Section64) && s.Addr == table.Val {
			return s.Size
		}
	}
	end := uint64(maxAddress)
	endAt := func(address uint64) {
		if address > table.Val {
			end = min(end, address)
		}
	}
	for _, s := range f.segments {
		endAt(s.Vaddr)
		endAt(s.Vaddr + s.Filesz)
	}
	for _, d := range f.dynamic {
		if pointsAtTable(d) {
			endAt(d.Val)
		}
	}
	return end - table.Val
}

var errNoRoom = errors.New("its code or data lies straight after its program headers, which leaves no room for more; " +
	"link it with the linker's default script")

// overrun returns the addresses that more program headers would take.
func (f *File) overrun(headers int) (Extent, error) {
	start, size := f.header.Phoff+uint64(len(f.segments))*segmentSize, uint64(headers)*segmentSize
	for _, s := range f.segments {
		if isLoad(s) && s.Off <= f.header.Phoff && start+size <= s.Off+s.Filesz {
			return Extent{s.Vaddr + start - s.Off, size}, nil
		}
	}
	return Extent{}, errNoRoom
}

// isVacant tells whether the room holds only padding and blocks that move.
func (f *File) isVacant(room Extent, moving []Extent) bool {
	for i, b := range f.At(room.Address, room.Size) {
		address := room.Address + uint64(i)
		if slices.ContainsFunc(moving, func(block Extent) bool { return block.has(address) }) {
			continue
		}
		if f.sections == nil && b != 0 || slices.ContainsFunc(f.sections, func(s section) bool {
			return isAllocated(s.Section64) && hasContent(s.Section64) && !s.isVacated() && Extent{s.Addr, s.Size}.has(address)
		}) {
			return false
		}
	}
	return true
}
