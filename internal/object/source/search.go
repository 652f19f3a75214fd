package source

import "sort"

// AnyLine reports whether some code in [start, end) has a place that is wanted.
func (u *Units) AnyLine(start, end uint64, wanted func(Place) bool) (bool, error) {
	unit, found := u.ranges.find(start)
	if !found {
		return false, nil
	}
	table, err := unit.lines()
	rows, _ := table.sequences.find(start)
	first := sort.Search(len(rows), func(i int) bool { return rows[i].address >= start })
	for _, r := range rows[first:] {
		if r.address >= end {
			break
		}
		if wanted(table.place(int64(r.file), int64(r.line))) {
			return true, err
		}
	}
	return false, err
}
