// Package source answers questions about addresses from DWARF, reading only the compilation units that they fall in.
//
// Linkers do not edit DWARF. The descriptions of code that they dropped stay, moved to address 0 or near it, where
// they may overlap real code; so a range counts only if it starts in code. Several units may describe the one copy
// of a template that was kept; it is the first unit's.
package source

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"sort"
	"sync"
)

// Place is a place in the source. Its Line is 0 when there is none.
type Place struct {
	File string
	Line int
}

// Debug information that lies partly in other files, which are not read.
var (
	ErrSplit  = errors.New("it was built with -gsplit-dwarf, so its lines are known but not its inlined functions")
	ErrShared = errors.New("dwz moved part of its debug information to a shared file, so some inlined functions are not shown")
)

// attrGNUSplitName marks the skeleton of a split unit before DWARF 5.
const attrGNUSplitName dwarf.Attr = 0x2130

// Units is the debug information of one file. It is safe for concurrent use.
type Units struct {
	data        *dwarf.Data
	lineSection []byte
	isCode      func(address uint64) bool
	all         []*unit // by offset
	ranges      ranges[*unit]

	described sync.Map // Functions by the offset of their entry
}

type unit struct {
	entry       *dwarf.Entry
	lines       func() (*lineTable, error)
	outline     func() (*outline, error)
	definitions func() (*definitions, error)
}

// ReadUnits reads the first entry of each unit. Along with an error, it returns the units before the damage.
func ReadUnits(data *dwarf.Data, lineSection []byte, isCode func(address uint64) bool) (*Units, error) {
	u := &Units{data: data, lineSection: lineSection, isCode: isCode}
	defer func() { u.ranges.sort() }()
	const maxPadding = 4096 // at a unit that ends within a number, debug/dwarf gives null entries for ever
	for reader, padding := data.Reader(), 0; ; reader.SkipChildren() {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return u, err
		}
		if padding++; entry.Tag != 0 {
			padding = 0
		} else if padding > maxPadding {
			return u, errors.New("a unit does not end")
		}
		if entry.Tag != dwarf.TagCompileUnit && entry.Tag != dwarf.TagSkeletonUnit && entry.Tag != dwarf.TagPartialUnit {
			continue // DWARF 5 keeps type units here too
		}
		next := &unit{entry: entry}
		next.lines = sync.OnceValues(func() (*lineTable, error) { return u.readLines(entry) })
		next.outline = sync.OnceValues(func() (*outline, error) { return u.readOutline(entry) })
		next.definitions = sync.OnceValues(func() (*definitions, error) { return u.readDefinitions(entry) })
		u.all = append(u.all, next)
		code, err := u.codeOf(entry)
		if err != nil {
			return u, err
		}
		u.ranges.add(code, next)
	}
}

// Producer returns the compiler and flags of the code at an address.
func (u *Units) Producer(address uint64) string {
	if unit, found := u.ranges.find(address); found {
		producer, _ := unit.entry.Val(dwarf.AttrProducer).(string)
		return producer
	}
	return ""
}

// holding returns the unit that an entry lies in.
func (u *Units) holding(offset dwarf.Offset) *unit {
	return u.all[max(0, sort.Search(len(u.all), func(i int) bool { return u.all[i].entry.Offset > offset })-1)]
}

// codeOf returns the ranges of an entry that survived linking, sorted.
func (u *Units) codeOf(entry *dwarf.Entry) ([][2]uint64, error) {
	code, err := u.data.Ranges(entry)
	code = slices.DeleteFunc(code, func(r [2]uint64) bool { return r[0] >= r[1] || !u.isCode(r[0]) })
	slices.SortFunc(code, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	return code, err
}

// ranges maps addresses to values. Of ranges that start together, the one added first counts.
type ranges[T any] []valueRange[T]

type valueRange[T any] struct {
	start, end uint64
	value      T
}

func (r *ranges[T]) add(code [][2]uint64, value T) {
	for _, c := range code {
		*r = append(*r, valueRange[T]{c[0], c[1], value})
	}
}

func (r *ranges[T]) sort() {
	slices.SortStableFunc(*r, func(a, b valueRange[T]) int { return cmp.Compare(a.start, b.start) })
	*r = slices.CompactFunc(*r, func(a, b valueRange[T]) bool { return a.start == b.start })
}

func (r ranges[T]) find(address uint64) (value T, found bool) {
	if i := sort.Search(len(r), func(i int) bool { return r[i].start > address }) - 1; i >= 0 && address < r[i].end {
		return r[i].value, true
	}
	return value, false
}
