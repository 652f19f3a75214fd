package elfedit

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
)

// ErrOutOfReach says that new code fits nowhere near enough to the old.
var ErrOutOfReach = errors.New("no free addresses lie within reach of its code")

// Place finds addresses for new segments of the given sizes, all within reach of the addresses from lowest
// to highest. It tries above the file's image, then between its segments, then below it.
func (f *File) Place(lowest, highest int64, sizes ...uint64) ([]uint64, error) {
	addresses, total := f.layOut(0, sizes)
	for _, start := range f.freeAddresses(total) {
		if uint64(max(highest, int64(start+total))-min(lowest, int64(start))) <= reach {
			for i := range addresses {
				addresses[i] += start
			}
			return addresses, nil
		}
	}
	return nil, ErrOutOfReach
}

// layOut puts segments one after another, each at the start of a page.
func (m machine) layOut(start uint64, sizes []uint64) (addresses []uint64, end uint64) {
	for _, size := range sizes {
		addresses = append(addresses, start)
		start += alignUp(max(size, 1), m.pageSize)
	}
	return addresses, start
}

func (f *File) freeAddresses(size uint64) []uint64 {
	loads := slices.DeleteFunc(slices.Clone(f.segments), func(s elf.Prog64) bool { return !isLoad(s) })
	slices.SortFunc(loads, func(a, b elf.Prog64) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	starts := []uint64{f.imageEnd(loads)}
	for i := 1; i < len(loads); i++ {
		if start := f.imageEnd(loads[:i]); start+size <= loads[i].Vaddr&^(f.pageSize-1) {
			starts = append(starts, start)
		}
	}
	if first := loads[0].Vaddr &^ (f.pageSize - 1); elf.Type(f.header.Type) == elf.ET_EXEC && first >= lowestAddress+size {
		starts = append(starts, first-size)
	}
	return starts
}

// imageEnd returns the first page above all the segments that are loaded.
func (m machine) imageEnd(segments []elf.Prog64) (end uint64) {
	for _, s := range segments {
		if isLoad(s) {
			end = max(end, alignUp(s.Vaddr+s.Memsz, m.pageSize))
		}
	}
	return end
}

// orderSegments sorts the program headers as linkers do, with PT_LOADs by address. Segments below the image are the
// exception: they follow the others, because kernels before 5.18 find the program headers from the first.
func orderSegments(segments []elf.Prog64) []elf.Prog64 {
	base := segments[slices.IndexFunc(segments, isLoad)].Vaddr
	rank := func(s elf.Prog64) int {
		return -slices.Index([]elf.ProgType{elf.PT_LOAD, elf.PT_INTERP, elf.PT_PHDR}, elf.ProgType(s.Type))
	}
	slices.SortStableFunc(segments, func(a, b elf.Prog64) int {
		if isLoad(a) && isLoad(b) {
			return cmp.Compare(a.Vaddr-base, b.Vaddr-base)
		}
		return cmp.Compare(rank(a), rank(b))
	})
	return segments
}
