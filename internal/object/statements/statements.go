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
}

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
	fortranEnd       = regexp.MustCompile(`^(\d+\s+)?end\s*do\b`)
)

func inFortran(text []byte) (loops []Loop) {
	type open struct {
		index int
		label string // of the statement that ends it, in the old style
	}
	var stack []open
	number, directive := 0, 0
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
			loops = append(loops, newLoop(number, directive, true))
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
		`\b(?:for|while|else)\b|[(){};]`)
	cDirective = regexp.MustCompile(`^#\s*pragma\s+(omp|acc)\b(?s:.*)\b(for|simd|loop|taskloop|distribute)\b`)
)

func inC(text []byte) (loops []Loop) {
	type open struct {
		index, depth int
		inBody       bool
	}
	var stack []open
	line, at, depth, directive, ended := 1, 0, 0, 0, 0
	for _, span := range cToken.FindAllIndex(text, -1) {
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
		switch token {
		case "for", "while":
			stack = append(stack, open{index: len(loops), depth: depth})
			loops = append(loops, newLoop(line, directive, false))
		case "(", "{":
			depth++
		case ")":
			depth--
			if top := len(stack) - 1; top >= 0 && stack[top].depth == depth && !stack[top].inBody {
				stack[top].inBody, loops[stack[top].index].HeaderEnd = true, line
			}
		case "}":
			depth, ended = depth-1, line
		case ";":
			ended = line
		}
		directive = 0
	}
	return loops
}
