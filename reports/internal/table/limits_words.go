package table

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/limits"
)

// why adds the place and what keeps the loop scalar to the evidence.
func (l judged) why() string {
	why := l.Why
	if l.at.File != "" {
		why += fmt.Sprintf(" (%s:%d)", path.Base(l.at.File), l.at.Number)
	}
	if l.Limit == limits.Scalar && len(l.Obstacles) > 0 {
		var obstacles []string
		for _, o := range l.Obstacles {
			obstacles = append(obstacles, "a "+string(o))
		}
		why += "; it is kept scalar by " + strings.Join(obstacles, ", ")
	}
	return why
}

// inWords gives the cells that the text has no columns for.
func (l judged) inWords(row *document.Row) []string {
	lines := []string{"Why:   " + l.why()}
	if l.Work == nil {
		return lines
	}
	phrases := func(patterns ...string) string {
		var found []string
		for _, pattern := range patterns {
			key, unit, _ := strings.Cut(pattern, " ")
			at := slices.IndexFunc(limitColumns, func(c limitColumn) bool { return c.key == key })
			if value, isKnown := row.Cells[at].(float64); isKnown {
				if value == 1 && !strings.Contains(unit, "/") && unit != "ns" {
					unit = strings.TrimSuffix(unit, "s")
				}
				found = append(found, row.Mark(key)+figure(value)+" "+unit)
			}
		}
		return strings.Join(found, ", ")
	}
	trip := "Trip:  " + phrases("ns_per_trip ns", "cycles_per_trip cycles", "flops_per_trip flops", "bytes_per_trip bytes")
	if rates := phrases("gflops GFLOP/s", "gb_per_s GB/s"); rates != "" {
		if trip += "; " + rates; l.Threads >= 1.5 {
			trip += fmt.Sprintf(" on %.0f threads", l.Threads)
		}
	}
	return append(lines, trip, "Code:  "+l.codeInWords())
}

func (l judged) codeInWords() string {
	words := "scalar"
	if l.VectorBits > 0 {
		words = WidthName(l.VectorBits) + " vectors"
	}
	switch l.Pattern {
	case experiment.NoPattern:
		words += ", no arrays"
	case experiment.UnitStride:
		words += ", unit stride"
	case experiment.Strided:
		words += ", a stride of " + text.Number(float64(l.Stride), 0) + " bytes"
	case experiment.Irregular:
		words += ", irregular access"
	}
	if l.WorkingSet > 0 {
		if words += ", working set ~" + size(l.WorkingSet); l.Level != "" && l.Bytes > 0 {
			words += ", data from " + l.Level
		}
	}
	return words
}

// WidthName gives "scalar" or "256-bit".
func WidthName(bits int) string {
	if bits <= 64 {
		return "scalar"
	}
	return fmt.Sprintf("%d-bit", bits)
}

// figure gives about three digits, and a whole number as it is.
func figure(value float64) string {
	switch {
	case value >= 100 || math.Abs(value-math.Round(value)) < 1e-9:
		return text.Number(value, 0)
	case value >= 10:
		return text.Number(value, 1)
	case value >= 0.1:
		return text.Number(value, 2)
	}
	return text.Number(value, 3)
}

func size(bytes int64) string {
	value, units := float64(bytes), []string{"bytes", "KiB", "MiB", "GiB", "TiB"}
	for value >= 1024 && len(units) > 1 {
		value, units = value/1024, units[1:]
	}
	if value >= 10 {
		value = math.Round(value)
	}
	return strings.TrimSuffix(text.Number(value, 1), ".0") + " " + units[0]
}
