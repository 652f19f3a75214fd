// Package statements finds the loop statements in a source file, by its text alone.
//
// It exists because gcc gives no line at all to the for or do of an OpenMP loop. It is no parser: it knows
// comments, strings and brackets, and a loop that a macro makes is lost on it.
package statements

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Loop is a loop statement. Lines count from 1.
type Loop struct {
	Line      int // of the keyword
	First     int // of the directive ahead of it, else Line
	HeaderEnd int // the last line of its control
	End       int
	Fortran   bool
	Control   Control
}

// Point is a place in a file. Its Column counts bytes from 1, and is 0 where only the line is known.
type Point struct{ Line, Column int }

// Compare goes by the lines alone unless both points have columns.
func (p Point) Compare(q Point) int {
	if p.Line != q.Line || p.Column == 0 || q.Column == 0 {
		return cmp.Compare(p.Line, q.Line)
	}
	return cmp.Compare(p.Column, q.Column)
}

// Control is the part of a statement that decides on a trip: from its keyword to the end of its test.
type Control struct {
	From, To Point
	// NeverAhead is set where no test comes ahead of the body: it follows a do, or is empty or plainly true.
	NeverAhead bool
}

// Holds reports whether a point may lie in the control.
func (c Control) Holds(p Point) bool { return p.Compare(c.From) >= 0 && p.Compare(c.To) <= 0 }

// HasDirective reports whether an OpenMP or OpenACC directive governs the loop.
func (l *Loop) HasDirective() bool { return l.First < l.Line }

// Holds reports whether a line lies in the loop.
func (l *Loop) Holds(line int) bool { return line >= l.First && line <= l.End }

// Controls reports whether a line is one to which a compiler may give the loop's own test.
func (l *Loop) Controls(line int) bool {
	return line >= l.First && line <= l.HeaderEnd || l.Fortran && line == l.End
}

const largestFile = 32 << 20

// Read returns the loops of a file, each ahead of those inside it. It returns none if the file cannot be read.
func Read(path string) []Loop {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestFile {
		return nil
	}
	text, _ := os.ReadFile(path)
	if strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".f") {
		return inFortran(text)
	}
	return inC(text)
}

var (
	fortranDirective = regexp.MustCompile(`^[!c*]\$(omp|acc)\s+([a-z ]*\s)?(do|simd|loop|taskloop|distribute)\b`)
	fortranDo        = regexp.MustCompile(`^(\d+\s+)?(\w+\s*:\s*)?do(\s*(\d+)[\s,]|\s+\w|\s*$|\s*!)`)
	fortranEndless   = regexp.MustCompile(`^(\d+\s+)?(\w+\s*:\s*)?do\s*(while\s*\(\s*\.true\.\s*\))?\s*($|!)`)
	fortranGoesOn    = regexp.MustCompile(`&\s*(!.*)?$`)
	fortranEnd       = regexp.MustCompile(`^(\d+\s+)?end\s*do\b`)
)

func inFortran(text []byte) (loops []Loop) {
	type open struct {
		index int
		label string // of the statement that ends it, in the old style
	}
	var stack []open
	number, directive, goesOn := 0, 0, false
	for line := range strings.Lines(strings.ToLower(string(text))) {
		number++
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '!' || line[0] == '#' || strings.HasPrefix(line[1:], "$") {
			if fortranDirective.MatchString(line) && !strings.Contains(line, " end ") {
				directive = number
			}
			continue
		}
		if match := fortranDo.FindStringSubmatch(line); match != nil {
			stack = append(stack, open{len(loops), match[4]})
			loops, goesOn = append(loops, newLoop(number, directive, true)), true
			loops[len(loops)-1].Control = Control{From: Point{Line: number}, NeverAhead: fortranEndless.MatchString(line)}
		}
		if goesOn {
			loops[len(loops)-1].Control.To, goesOn = Point{Line: number}, fortranGoesOn.MatchString(line)
		}
		directive = 0
		for ends := fortranEnd.MatchString(line); len(stack) > 0; ends = false {
			top := stack[len(stack)-1]
			if !ends && (top.label == "" || strings.Fields(line)[0] != top.label) {
				break
			}
			loops[top.index].End, stack = number, stack[:len(stack)-1]
		}
	}
	return loops
}

func newLoop(line, directive int, fortran bool) Loop {
	directive = cmp.Or(directive, line)
	return Loop{Line: line, First: directive, HeaderEnd: line, End: line, Fortran: fortran}
}

var (
	cToken = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|#(?:\\\r?\n|.)*|` +
		`\b(?:for|while|do|else)\b|[(){};]`)
	cEndless   = regexp.MustCompile(`^\s*(1|true)?\s*$`)
	cDirective = regexp.MustCompile(`^#\s*pragma\s+(omp|acc)\b(?s:.*)\b(for|simd|loop|taskloop|distribute)\b`)
)

// openC is a statement that has not ended.
type openC struct {
	index, depth     int
	inBody           bool
	test, semicolons int // where its test starts in the text, and how many its control has had
}

// follow takes a token of the control's own brackets, and the text ahead of it.
func (o *openC) follow(control *Control, token string, here Point, ahead []byte) {
	switch {
	case token == "(" && o.test == 0:
		o.test = len(ahead) + 1
	case token == ";" && o.semicolons == 0:
		o.test, o.semicolons = len(ahead)+1, 1
	case (token == ";" || token == ")") && control.To.Line == 0:
		control.To, control.NeverAhead = here, control.NeverAhead || cEndless.Match(ahead[o.test:])
	}
}

func inC(text []byte) (loops []Loop) {
	var stack []openC
	var dos []int // the depth of each that has not met its while
	previous, lineStart := "", 0
	line, at, depth, directive, ended := 1, 0, 0, 0, 0
	for _, span := range cToken.FindAllIndex(text, -1) {
		if last := bytes.LastIndexByte(text[at:span[0]], '\n'); last >= 0 {
			lineStart = at + last + 1
		}
		line, at = line+bytes.Count(text[at:span[0]], []byte("\n")), span[0]
		token := string(text[span[0]:span[1]])
		if token[0] == '#' && cDirective.MatchString(token) {
			directive = line
		}
		if token[0] == '#' || token[0] == '/' {
			continue
		}
		// A statement that seemed to end goes on after all when an else follows.
		for ; ended > 0 && token != "else" && len(stack) > 0 && stack[len(stack)-1].depth >= depth; stack = stack[:len(stack)-1] {
			loops[stack[len(stack)-1].index].End = ended
		}
		ended = 0
		here, top := Point{line, at - lineStart + 1}, len(stack)-1
		if top >= 0 && !stack[top].inBody && (token == "(" && depth == stack[top].depth || depth == stack[top].depth+1) {
			stack[top].follow(&loops[stack[top].index].Control, token, here, text[:at])
		}
		switch token {
		case "do":
			dos = append(dos, depth)
		case "for", "while":
			stack = append(stack, openC{index: len(loops), depth: depth})
			loops = append(loops, newLoop(line, directive, false))
			endsDo := token == "while" && len(dos) > 0 && dos[len(dos)-1] == depth && (previous == ";" || previous == "}")
			if loops[len(loops)-1].Control = (Control{From: here, NeverAhead: endsDo}); endsDo {
				dos = dos[:len(dos)-1]
			}
		case "(", "{":
			depth++
		case ")":
			depth--
			if top >= 0 && stack[top].depth == depth && !stack[top].inBody {
				stack[top].inBody, loops[stack[top].index].HeaderEnd = true, line
			}
		case "}":
			depth, ended = depth-1, line
		case ";":
			ended = line
		}
		directive, previous = 0, token
	}
	return loops
}
