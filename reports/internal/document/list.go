package document

import (
	"cmp"

	"pat/internal/text"
)

// List is a table with no levels and no total. Its cells are made as they are written, since it may be very long.
type List struct {
	Name, Title string
	Columns     []Column            // one with no heading is for programs alone
	Rows        int                 // those that it has
	Omitted     int                 // those that it could have had too
	Cells       func(row int) []any // each a float64 or a string
}

// Field is a column of a list, and how a row gives its cell.
type Field[Row any] struct {
	Column
	cell func(Row) any
}

// Words is a field of text.
func Words[Row any](key, heading string, of func(Row) string) Field[Row] {
	return Field[Row]{Column{Key: key, Heading: heading, Unit: Text}, func(row Row) any { return of(row) }}
}

// Figure is a field of numbers.
func Figure[Row any, N int | float64](key, heading string, decimals int, of func(Row) N) Field[Row] {
	column := Column{Key: key, Heading: heading, Unit: Count, Decimals: decimals}
	return Field[Row]{column, func(row Row) any { return float64(of(row)) }}
}

// NewList lists the rows.
func NewList[Row any](name, title string, rows []Row, fields ...Field[Row]) *List {
	l := &List{Name: name, Title: title, Rows: len(rows)}
	for _, field := range fields {
		l.Columns = append(l.Columns, field.Column)
	}
	l.Cells = func(row int) []any {
		cells := make([]any, len(fields))
		for i, field := range fields {
			cells[i] = field.cell(rows[row])
		}
		return cells
	}
	return l
}

// Shown returns the columns that are for people, and their lines: the headings, and then the rows.
func (l *List) Shown() (columns []Column, lines [][]string) {
	lines = make([][]string, 1+l.Rows)
	for _, column := range l.Columns {
		if column.Heading != "" {
			columns, lines[0] = append(columns, column), append(lines[0], column.Heading)
		}
	}
	for row := range l.Rows {
		lines[1+row] = make([]string, 0, len(columns))
		for i, cell := range l.Cells(row) {
			if column := l.Columns[i]; column.Heading != "" {
				lines[1+row] = append(lines[1+row], cmp.Or(text.Printable(column.Format(cell)), "-"))
			}
		}
	}
	return columns, lines
}
