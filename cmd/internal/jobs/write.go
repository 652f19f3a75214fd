package jobs

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"pat/internal/text"
	"pat/internal/version"
)

// Formats holds the writers of an overview, by their names for -f.
var Formats = map[string]func(*Overview, io.Writer) error{
	"text": (*Overview).text, "csv": (*Overview).csv, "json": (*Overview).json, "html": (*Overview).html,
}

func (s Skipped) String() string {
	return fmt.Sprintf("skipped %s (%s), such as %s", text.Counted(s.Count, "bad record"), s.Reason, text.Printable(s.Example))
}

// forPeople returns the shown columns' headings, and then the rows.
func (t *table) forPeople() [][]string {
	shown := t.shown()
	lines := make([][]string, 1+t.count)
	for _, c := range shown {
		lines[0] = append(lines[0], t.Columns[c].Heading)
	}
	for i := range t.count {
		cells, line := t.row(i), make([]string, len(shown))
		for at, c := range shown {
			if value, isNumber := cells[c].(float64); isNumber {
				line[at] = text.Number(value, t.Columns[c].Decimals)
			} else {
				line[at] = cmp.Or(text.Printable(cells[c].(string)), "-")
			}
		}
		lines[1+i] = line
	}
	return lines
}

func (o *Overview) text(w io.Writer) error {
	output := bufio.NewWriter(w)
	fmt.Fprintln(output, o.title)
	for _, t := range o.tables {
		if len(o.weeks) == 0 {
			break
		}
		if t.count == 0 {
			fmt.Fprintf(output, "\n%s: none\n", t.Title)
			continue
		}
		fmt.Fprintf(output, "\n%s\n", t.Title)
		lines, shown := t.forPeople(), t.shown()
		widths := make([]int, len(shown))
		for _, line := range lines {
			for i, cell := range line {
				widths[i] = max(widths[i], utf8.RuneCountInString(cell))
			}
		}
		for i, c := range shown {
			if t.Columns[c].Decimals == isText {
				widths[i] *= -1
			}
		}
		for _, line := range lines {
			var padded []byte
			for i, cell := range line {
				padded = fmt.Appendf(padded, "  %*s", widths[i], cell)
			}
			fmt.Fprintln(output, strings.TrimRight(string(padded), " "))
		}
		if t.Omitted > 0 {
			fmt.Fprintf(output, "  and %s more; --top 0 shows all\n", text.Number(float64(t.Omitted), 0))
		}
	}
	return output.Flush()
}

func plain(value float64) string { return strconv.FormatFloat(value, 'g', 9, 64) }

func (o *Overview) csv(w io.Writer) error {
	output, t := csv.NewWriter(w), o.chief
	line := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		line[i] = c.Key
	}
	_ = output.Write(line) // the writer keeps its first error
	for i := range t.count {
		for c, cell := range t.row(i) {
			if value, isNumber := cell.(float64); isNumber {
				line[c] = plain(value)
			} else {
				line[c] = text.Inert(cell.(string))
			}
		}
		_ = output.Write(line)
	}
	output.Flush()
	return output.Error()
}

// outputSchema is the version of what -f json writes, which may outlive that of the records.
const outputSchema = 1

// json writes row by row, so that a long list needs no memory.
func (o *Overview) json(w io.Writer) error {
	output := bufio.NewWriter(w)
	encode := func(value any) string {
		encoded, _ := json.Marshal(value) // strings and counts cannot fail
		return string(encoded)
	}
	fmt.Fprintf(output, `{"schema":%d,"pat_version":%s,"skipped":%s`, outputSchema, encode(version.Number),
		encode(append([]Skipped{}, o.Skipped...)))
	for _, t := range o.tables {
		fmt.Fprintf(output, ",\n%s:[", encode(t.Name))
		for i := range t.count {
			var fields []string
			for c, cell := range t.row(i) {
				if value, isNumber := cell.(float64); isNumber {
					fields = append(fields, `"`+t.Columns[c].Key+`":`+plain(value))
				} else {
					fields = append(fields, `"`+t.Columns[c].Key+`":`+encode(cell))
				}
			}
			fmt.Fprintf(output, "%s\n{%s}", strings.Repeat(",", min(i, 1)), strings.Join(fields, ","))
		}
		output.WriteString("]")
	}
	output.WriteString("}\n")
	return output.Flush()
}
