package write

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// ListsText writes a document's title and lists for people.
func ListsText(w io.Writer, d *document.Document) error {
	output := bufio.NewWriter(w)
	fmt.Fprintln(output, d.Title)
	for _, l := range d.Lists {
		if l.Rows == 0 {
			fmt.Fprintf(output, "\n%s: none\n", l.Title)
			continue
		}
		fmt.Fprintf(output, "\n%s\n", l.Title)
		columns, lines := l.Shown()
		pad(lines, columns, utf8.RuneCountInString)
		for _, line := range lines {
			fmt.Fprintln(output, strings.TrimRight("  "+strings.Join(line, "  "), " "))
		}
		if l.Omitted > 0 {
			fmt.Fprintf(output, "  and %s more; --top 0 shows all\n", text.Number(float64(l.Omitted), 0))
		}
	}
	return output.Flush()
}

// exactCell gives a list's cell to a program, whatever decimals people get.
func exactCell(cell any, escape func(string) string) string {
	if number, isNumber := cell.(float64); isNumber {
		return strconv.FormatFloat(number, 'g', 9, 64)
	}
	return escape(cell.(string))
}

// ListCSV writes one list, under the keys of its columns.
func ListCSV(w io.Writer, l *document.List) error {
	output, record := csv.NewWriter(w), make([]string, len(l.Columns))
	for i, column := range l.Columns {
		record[i] = column.Key
	}
	_ = output.Write(record) // the writer keeps its first error
	for row := range l.Rows {
		for i, cell := range l.Cells(row) {
			record[i] = exactCell(cell, text.Inert)
		}
		_ = output.Write(record)
	}
	output.Flush()
	return output.Error()
}

// ListsJSON writes one object: the facts of the header, and then each list as an array with a row on each line.
func ListsJSON(w io.Writer, d *document.Document) error {
	output := bufio.NewWriter(w)
	var facts []string
	for _, fact := range d.Header {
		facts = append(facts, quoted(fact.Key)+":"+quoted(fact.Value))
	}
	fmt.Fprint(output, "{", strings.Join(facts, ","))
	for _, l := range d.Lists {
		fmt.Fprintf(output, ",\n%s:[", quoted(l.Name))
		fields := make([]string, len(l.Columns))
		for row := range l.Rows {
			for i, cell := range l.Cells(row) {
				fields[i] = `"` + l.Columns[i].Key + `":` + exactCell(cell, quoted)
			}
			fmt.Fprintf(output, "%s\n{%s}", strings.Repeat(",", min(row, 1)), strings.Join(fields, ","))
		}
		fmt.Fprint(output, "]")
	}
	fmt.Fprintln(output, "}")
	return output.Flush()
}
