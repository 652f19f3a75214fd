package source

import (
	"cmp"
	"debug/dwarf"
	"io"
	"path/filepath"
	"sort"
	"strings"
)

type lineTable struct {
	files     []string
	sequences ranges[[]row]
}

// row holds from its address up to the next row's.
type row struct {
	address uint64
	spot
	column  int32
	opening spot // the first statement at that address; optimised code has several
}

type spot struct{ file, line int32 }

// Line returns the place of the statement at an address, within whatever was inlined there.
func (u *Units) Line(address uint64) (Place, error) {
	return u.placeOfRow(address, func(r row) spot { return r.spot })
}

// OpeningLine returns the place of the directive of the OpenMP body that starts at an address. Clang declares the body
// there. With other compilers it is the body's first statement, but for those that flang gives the line of the routine.
func (u *Units) OpeningLine(address uint64) (Place, error) {
	own, _ := u.Function(address) // lines may be sound where the rest is not
	if strings.Contains(own.Symbol, ".omp") && own.Declared.Line > 0 {
		return own.Declared, nil
	}
	at, err := u.placeOfRow(address, func(r row) spot { return cmp.Or(r.opening, r.spot) })
	if at.Line == 0 && err == nil && strings.Contains(own.Symbol, ".omp_par") {
		return u.lineAfterPrologue(address)
	}
	return at, err
}

// lineAfterPrologue returns the second place that the code from an address comes to.
func (u *Units) lineAfterPrologue(address uint64) (Place, error) {
	unit, found := u.ranges.find(address)
	if !found {
		return Place{}, nil
	}
	table, err := unit.lines()
	rows, _ := table.sequences.find(address)
	var prologue spot
	for _, r := range rows[sort.Search(len(rows), func(i int) bool { return rows[i].address >= address }):] {
		if prologue.line == 0 {
			prologue = r.spot
		} else if r.line > 0 && r.spot != prologue {
			return table.place(int64(r.file), int64(r.line)), err
		}
	}
	return Place{}, err
}

// Column returns the column that goes with Line, or 0.
func (u *Units) Column(address uint64) (column int, err error) {
	_, err = u.placeOfRow(address, func(r row) spot {
		column = int(r.column)
		return r.spot
	})
	return column, err
}

func (u *Units) placeOfRow(address uint64, pick func(row) spot) (Place, error) {
	unit, found := u.ranges.find(address)
	if !found {
		return Place{}, nil
	}
	table, err := unit.lines()
	rows, found := table.sequences.find(address)
	if !found {
		return Place{}, err
	}
	r := pick(rows[sort.Search(len(rows), func(i int) bool { return rows[i].address > address })-1])
	return table.place(int64(r.file), int64(r.line)), err
}

func (t *lineTable) place(file, line int64) Place {
	if file < 0 || file >= int64(len(t.files)) || line <= 0 || t.files[file] == "" {
		return Place{}
	}
	return Place{t.files[file], int(line)}
}

// readLines returns what it could read, even with an error.
func (u *Units) readLines(entry *dwarf.Entry) (*lineTable, error) {
	table := &lineTable{}
	if offset, has := entry.Val(dwarf.AttrStmtList).(int64); has {
		if err := checkLineHeader(u.lineSection, offset); err != nil {
			return table, err
		}
	}
	reader, err := u.data.LineReader(entry)
	if reader == nil {
		return table, err
	}
	numbers := map[*dwarf.LineFile]int32{}
	for i, file := range reader.Files() {
		numbers[file] = int32(i)
		table.files = append(table.files, fullPath(entry, file))
	}
	var rows []row
	var line dwarf.LineEntry
	for err = reader.Next(&line); err == nil; err = reader.Next(&line) {
		last := len(rows) - 1
		next := row{address: line.Address, spot: spot{numbers[line.File], int32(line.Line)}, column: int32(line.Column)}
		if line.IsStmt {
			next.opening = next.spot
		}
		switch {
		case line.EndSequence:
			if last >= 0 && u.isCode(rows[0].address) {
				table.sequences.add([][2]uint64{{rows[0].address, line.Address}}, rows)
			}
			rows = nil
		case last >= 0 && rows[last].address == next.address:
			next.opening = cmp.Or(rows[last].opening, next.opening)
			rows[last] = next
		case last < 0 || rows[last].address < next.address:
			rows = append(rows, next)
		}
	}
	table.sequences.sort()
	if err == io.EOF {
		err = nil
	}
	return table, err
}

func fullPath(unit *dwarf.Entry, file *dwarf.LineFile) string {
	directory, _ := unit.Val(dwarf.AttrCompDir).(string)
	own, _ := unit.Val(dwarf.AttrName).(string)
	switch {
	case file == nil:
		return ""
	case filepath.IsAbs(own) && file.Name == filepath.Join(directory, own): // debug/dwarf joins even a whole path in DWARF 5
		return filepath.Clean(own)
	case filepath.IsAbs(file.Name) || !filepath.IsAbs(directory):
		return filepath.Clean(file.Name)
	}
	return filepath.Join(directory, file.Name)
}
