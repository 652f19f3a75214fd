package ap2

// JSON takes ten microseconds a process, which a million ranks would pay at every join and in every report. So the processes of
// a large run are stored by column. The columns are the JSON fields, under the same names, and a new field needs nothing here.
//
// A table is its count of rows, and then for each column its name and its content, both as texts. A text is a length and bytes.

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// sameText stands for the last row's, if that is short: a small file must not stand for a vast one.
	sameText, longestSame = -1, 1024
)

var timeType = reflect.TypeFor[time.Time]()

func columnName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func isTable(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct
}

func appendText[T string | []byte](data []byte, text T) []byte {
	return append(appendNumbers(data, int64(len(text))), text...)
}

// tableEncoder counts the rows of a table and of those within it, and keeps the first error.
type tableEncoder struct {
	rows int
	err  error
}

func (t *tableEncoder) table(data []byte, rows reflect.Value) []byte {
	t.rows += rows.Len()
	data = appendNumbers(data, int64(rows.Len()))
	var column []byte
	for field := range rows.Type().Elem().Fields() {
		column = t.column(column[:0], rows, field)
		data = appendText(appendText(data, columnName(field)), column)
	}
	return data
}

func (t *tableEncoder) column(data []byte, rows reflect.Value, field reflect.StructField) []byte {
	var last int64
	var lastText string
	inner, hasInner := reflect.New(field.Type).Elem(), isTable(field.Type)
	for i := range rows.Len() {
		switch cell := rows.Index(i).Field(field.Index[0]); {
		case cell.CanInt():
			data, last = appendNumbers(data, cell.Int()-last), cell.Int()
		case field.Type == timeType:
			at := cell.Addr().Interface().(*time.Time)
			data, last = appendNumbers(data, at.Unix()-last, int64(at.Nanosecond())), at.Unix()
		case cell.Kind() == reflect.String:
			text := cell.String()
			if text != lastText && !utf8.ValidString(text) {
				text = string([]rune(text)) // as in JSON
			}
			if text == lastText && len(text) <= longestSame {
				data = appendNumbers(data, sameText)
			} else {
				data, lastText = appendText(data, text), text
			}
		case cell.IsZero():
			data = appendNumbers(data, 0)
		case cell.Kind() == reflect.Bool:
			data = appendNumbers(data, 1)
		case hasInner:
			data = appendNumbers(data, int64(cell.Len()))
			inner.Set(reflect.AppendSlice(inner, cell))
		default:
			document, err := json.Marshal(cell.Interface())
			if data = appendText(data, document); err != nil {
				t.err = err
			}
		}
	}
	if hasInner {
		data = t.table(data, inner)
	}
	return data
}

func (d *decoder) bytes(count int64) []byte {
	if count < 0 || count > int64(len(d.data)-d.at) {
		d.fail()
		return nil
	}
	d.at += int(count)
	return d.data[d.at-int(count) : d.at]
}

// table reads to the end of the data. The rows of all tables draw on one allowance.
func (d *decoder) table(of reflect.Type, allowed *int) reflect.Value {
	count := int(d.index(*allowed))
	*allowed -= count
	rows := reflect.MakeSlice(of, count, count)
	// A column that a later release added is left over.
	columns := map[string][]byte{}
	for d.more() {
		name := string(d.bytes(d.number()))
		columns[name] = d.bytes(d.number())
	}
	for field := range of.Elem().Fields() {
		if data, found := columns[columnName(field)]; found {
			column := decoder{data: data}
			if column.column(rows, field, allowed); column.failed {
				d.fail()
			}
		}
	}
	return rows
}

func (d *decoder) column(rows reflect.Value, field reflect.StructField, allowed *int) {
	var last int64
	var lastText string
	var lengths []int
	hasInner := isTable(field.Type)
	for i := 0; i < rows.Len() && !d.failed; i++ {
		switch cell, number := rows.Index(i).Field(field.Index[0]), d.number(); {
		case cell.CanInt():
			last += number
			cell.SetInt(last)
		case field.Type == timeType:
			last += number
			*cell.Addr().Interface().(*time.Time) = time.Unix(last, d.number()).UTC()
		case cell.Kind() == reflect.String:
			if number != sameText || len(lastText) > longestSame {
				if lastText = string(d.bytes(number)); !utf8.ValidString(lastText) {
					d.fail()
				}
			}
			cell.SetString(lastText)
		case hasInner:
			lengths = append(lengths, int(number))
		case number == 0:
		case cell.Kind() == reflect.Bool:
			cell.SetBool(true)
		case json.Unmarshal(d.bytes(number), cell.Addr().Interface()) != nil:
			d.fail()
		}
	}
	if !hasInner || d.failed {
		return
	}
	inner, first := d.table(field.Type, allowed), 0
	for i, length := range lengths {
		if length < 0 || length > inner.Len()-first {
			d.fail()
			return
		} else if length > 0 {
			rows.Index(i).Field(field.Index[0]).Set(inner.Slice3(first, first+length, first+length))
		}
		first += length
	}
}
