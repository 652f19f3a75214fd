package debug

// Values are compared as gdb prints them. It prints floating-point numbers with all their digits, and it knows the
// layouts of structures, sections and allocatable arrays.

import (
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// tolerance is how far two floating-point numbers may be apart.
type tolerance struct {
	Epsilon float64
	Error   string // "relative" or "absolute"
}

func (t tolerance) check() error {
	if !(t.Epsilon >= 0) {
		return fmt.Errorf("epsilon cannot be %v; give a number such as 1e-9", t.Epsilon)
	} else if t.Error != "relative" && t.Error != "absolute" {
		return fmt.Errorf("error cannot be %q; give relative or absolute", t.Error)
	}
	return nil
}

var (
	notANumber = regexp.MustCompile(`-?nan\(0x[0-9a-f]+\)`)
	complexC   = regexp.MustCompile(`^(\S+) \+ (\S+)i$`)
	capacity   = regexp.MustCompile(`std::\w+ (of length|with) \d+[ ,][^={}]*= `)
)

// accepts compares two elements. A NaN agrees with a NaN alone, and an infinity with itself.
func (t tolerance) accepts(a, b string) bool {
	if a == b || isPointer(a) && isPointer(b) && a != "0x0" && b != "0x0" && pointee(a) == pointee(b) {
		return true
	}
	if x, y := complexC.FindStringSubmatch(a), complexC.FindStringSubmatch(b); x != nil && y != nil {
		return t.accepts(x[1], y[1]) && t.accepts(x[2], y[2])
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	if errX != nil || errY != nil || math.IsInf(x, 0) || math.IsInf(y, 0) {
		return false
	} else if t.Epsilon == 0 {
		return x == 0 && y == 0 // other digits are another number, though a double may not show it
	} else if t.Error == "absolute" {
		return math.Abs(x-y) <= t.Epsilon
	}
	return math.Abs(x-y) <= t.Epsilon*max(math.Abs(x), math.Abs(y))
}

func isPointer(element string) bool { return strings.HasPrefix(strings.TrimPrefix(element, "@"), "0x") }

// pointee is the symbol or the string that gdb shows after an address.
func pointee(element string) string { _, after, _ := strings.Cut(element, " "); return after }

// step leads into an array or a structure.
type step struct {
	index int
	field string
}

// elements walks a value such as {{1, 2}, {3, 4}}, ((1, 2) (3, 4)) or {x = 1, name = "a, b"}. A path is valid until the next.
func elements(value string) iter.Seq2[[]step, string] {
	if strings.Contains(value, "nan(") {
		value = notANumber.ReplaceAllString(value, "nan")
	}
	if strings.Contains(value, "std::") {
		value = capacity.ReplaceAllString(value, "")
	}
	return func(yield func([]step, string) bool) {
		var path []step
		for at := 0; at < len(value); {
			switch c := value[at]; {
			case c == ' ' || c == ',' || c == '\n':
				at++
				continue
			case c == '{' || c == '(':
				path, at = append(path, step{}), at+1
				continue
			case (c == '}' || c == ')') && len(path) > 0:
				path, at = path[:len(path)-1], at+1
			default:
				end := elementEnd(value, at)
				element := strings.TrimSpace(value[at:end])
				if at = end; strings.HasPrefix(value[at:], "=") {
					if at++; len(path) > 0 {
						path[len(path)-1].field = element
					}
					continue
				} else if !yield(path, element) {
					return
				}
			}
			if len(path) > 0 {
				path[len(path)-1].index++
			}
		}
	}
}

// elementEnd passes over quotes and <symbols>.
func elementEnd(value string, start int) int {
	depth := 0
	for at := start; at < len(value); at++ {
		switch c := value[at]; {
		case c == '"' || c == '\'':
			for at++; at < len(value) && value[at] != c; at++ {
				if value[at] == '\\' {
					at++
				}
			}
		case c == '<':
			depth++
		case c == '>':
			depth--
		case depth <= 0 && at > start && strings.IndexByte(",})=", c) >= 0:
			return at
		}
	}
	return len(value)
}

// mismatch is the first element at which two values differ, and how many do.
type mismatch struct {
	path         []step
	a, b         string
	count, total int
	isShape      bool // they have not the same elements at all; a and b are their numbers
}

func (t tolerance) match(a, b string) (m mismatch) {
	if a == b {
		return m
	}
	var pathB []step
	next, stop := iter.Pull2(elements(b))
	defer stop()
	others := 0
	for path, x := range elements(a) {
		var y string
		var hasMore bool
		if pathB, y, hasMore = next(); hasMore {
			others++
		}
		m.total++
		m.isShape = m.isShape || !slices.Equal(path, pathB)
		if !t.accepts(x, y) {
			if m.count++; m.count == 1 {
				m.path, m.a, m.b = slices.Clone(path), x, y
			}
		}
	}
	for _, _, hasMore := next(); hasMore; _, _, hasMore = next() {
		others++
	}
	if m.isShape || others != m.total {
		return mismatch{a: strconv.Itoa(m.total), b: strconv.Itoa(others), count: 1, isShape: true}
	}
	return m
}
