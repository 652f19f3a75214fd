package names

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Fit is how well a source name answers a query. Only the best fits count.
type Fit int

// The fits, from worst to best.
const (
	NoFit  Fit = iota
	Ending     // the query leaves out outer scopes
	Entire
)

// Query is a source name as a user typed it.
type Query struct {
	typed    string
	bare     string // with no arguments of either kind
	detailed bool   // it has some
}

// NewQuery reads a name such as "relax", "grid::relax<>" or "grid::relax<double>(int)".
func NewQuery(name string) Query {
	q := Query{typed: squeeze(name), bare: bare(name)}
	q.detailed = strings.ReplaceAll(q.typed, "<>", "") != q.bare
	return q
}

// Fit compares the query with a function's link name and its name for people.
func (q Query) Fit(symbol, display string) Fit {
	name, wanted := bare(display), q.bare
	if IsFortran(symbol) {
		name, wanted = strings.ToLower(name), strings.ToLower(wanted)
		if display == symbol {
			name, wanted = strings.TrimRight(name, "_"), strings.TrimRight(wanted, "_")
		}
	} else if !IsMangled(symbol) && name == strings.ToLower(wanted) {
		return Ending // an internal procedure of Fortran, which looks like a C function
	}
	switch {
	case q.typed == squeeze(display):
		return Entire
	case q.detailed && IsMangled(symbol) && !q.fitsDetails(symbol):
		return NoFit
	case name == strings.TrimPrefix(wanted, "::"):
		return Entire
	case strings.HasSuffix(name, "::"+wanted):
		return Ending
	}
	return NoFit
}

func (q Query) fitsDetails(symbol string) bool {
	for _, options := range [][]demangle.Option{{bounded}, {bounded, demangle.NoTemplateParams}, {bounded, demangle.NoParams}} {
		full := squeeze(demangle.Filter(symbol, append(options, demangle.NoABITags)...))
		for _, wanted := range []string{q.typed, strings.ReplaceAll(q.typed, "<>", "")} {
			if strings.HasSuffix(full, wanted) || strings.HasSuffix(full, wanted+"const") {
				return true
			}
		}
	}
	return false
}

// Key is the same for a query and every name that may fit it.
func Key(name string) string { return strings.TrimRight(strings.ToLower(Unqualified(name)), "_") }

// Unqualified returns the last step of a name: "relax" of "grid<>::relax<>".
func Unqualified(name string) string {
	name = bare(name)
	if at := strings.LastIndex(name, "::"); at >= 0 {
		return name[at+2:]
	}
	return name
}

func squeeze(name string) string { return strings.ReplaceAll(name, " ", "") }

// bare drops spaces, arguments, template arguments and unnamed namespaces.
func bare(name string) string {
	name = strings.ReplaceAll(squeeze(withoutTrait(name)), "(anonymousnamespace)::", "")
	if strings.HasSuffix(name, ")const") {
		name = strings.TrimSuffix(name, "const")
	}
	var kept strings.Builder
	depth := 0
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case depth == 0 && strings.HasPrefix(name[i:], "operator"):
			end := i + len("operator")
			end += operatorLength(name[end:])
			kept.WriteString(name[i:end])
			i = end - 1
		case c == '<' || c == '(':
			depth++
		case depth > 0 && (c == '>' || c == ')'):
			depth--
		case depth == 0:
			kept.WriteByte(c)
		}
	}
	return kept.String()
}

// withoutTrait turns Rust's "<Grid as Solver>::step" and "<Grid>::step" into "Grid::step".
func withoutTrait(name string) string {
	if !strings.HasPrefix(name, "<") {
		return name
	}
	depth, typeEnd := 0, len(name)
	for i := range len(name) {
		switch {
		case name[i] == '<':
			depth++
		case depth == 1 && strings.HasPrefix(name[i:], " as "):
			typeEnd = min(typeEnd, i)
		case name[i] == '>' && name[i-1] != '-':
			if depth--; depth == 0 {
				return name[1:min(typeEnd, i)] + name[i+1:]
			}
		}
	}
	return name
}

// operatorLength measures an operator at the start of rest that could be taken for a bracket.
func operatorLength(rest string) int {
	if rest == "<<>" {
		return 1
	}
	for _, operator := range [...]string{"()", "<=>", "<<", "<"} {
		if strings.HasPrefix(rest, operator) {
			return len(operator)
		}
	}
	return 0
}
