package test

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/testkit"
)

type testKey struct{}

var commands = map[string]func(*testscript.TestScript, bool, []string){
	"need":    need,
	"glob":    glob,
	"between": between,
}

// need TOOL... skips the script unless the tools are installed.
func need(ts *testscript.TestScript, _ bool, tools []string) {
	testkit.Need(ts.Value(testKey{}).(testscript.T), tools...)
}

// glob NAME PATTERN sets $NAME to the one path that matches. With !, none may match.
func glob(ts *testscript.TestScript, negated bool, arguments []string) {
	matches, err := filepath.Glob(ts.MkAbs(arguments[1]))
	ts.Check(err)
	if negated && len(matches) == 0 {
		return
	}
	if negated || len(matches) != 1 {
		ts.Fatalf("%s matches %q", arguments[1], matches)
	}
	path, err := filepath.Rel(ts.MkAbs("."), matches[0])
	ts.Check(err)
	ts.Setenv(arguments[0], path)
}

// between LOW HIGH PATTERN [FILE] checks the number that the pattern's group first matches
// in the file, which is stdout unless given.
func between(ts *testscript.TestScript, _ bool, arguments []string) {
	number := func(s string) float64 {
		value, err := strconv.ParseFloat(strings.ReplaceAll(s, ",", ""), 64)
		ts.Check(err)
		return value
	}
	file := append(arguments, "stdout")[3]
	match := regexp.MustCompile("(?m)" + arguments[2]).FindStringSubmatch(ts.ReadFile(file))
	if match == nil {
		ts.Fatalf("no match for %#q in %s", arguments[2], file)
	}
	if value := number(match[1]); value < number(arguments[0]) || value > number(arguments[1]) {
		ts.Fatalf("%s is not between %s and %s, in %q", match[1], arguments[0], arguments[1], match[0])
	}
}
