package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/testkit"
)

type (
	testKey struct{}
	areaKey struct{}
)

var commands = map[string]func(*testscript.TestScript, bool, []string){
	"need":    need,
	"glob":    glob,
	"between": between,
	"samples": samples,
}

// need TOOL... skips the script unless the tools are installed, with the parts of compilers that its lines ask for.
func need(ts *testscript.TestScript, _ bool, tools []string) {
	t := ts.Value(testKey{}).(testscript.T)
	testkit.Need(t, tools...)
	if slices.Contains(tools, "slurmd") && !mayUnshare() {
		t.Skip("a private Slurm needs root")
	}
	script, err := os.ReadFile(filepath.Join(ts.Value(areaKey{}).(string), ts.Name()+".txtar"))
	ts.Check(err)
	for line := range strings.Lines(string(script)) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "[") {
			testkit.NeedParts(t, line)
		}
	}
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
	file := append(arguments, "stdout")[3]
	match := regexp.MustCompile("(?m)" + arguments[2]).FindStringSubmatch(ts.ReadFile(file))
	if match == nil {
		ts.Fatalf("no match for %#q in %s", arguments[2], file)
	}
	if value := number(ts, match[1]); value < number(ts, arguments[0]) || value > number(ts, arguments[1]) {
		ts.Fatalf("%s is not between %s and %s, in %q", match[1], arguments[0], arguments[1], match[0])
	}
}

// samples LOW HIGH FUNCTION EXPERIMENT... checks, in each experiment, how many samples have the function on their stack.
// It takes sampled and traced runs alike.
func samples(ts *testscript.TestScript, _ bool, arguments []string) {
	for _, experiment := range arguments[3:] {
		ts.Check(ts.Exec("pat-report", "-f", "folded", experiment))
		total := 0
		for _, line := range foldedLine.FindAllStringSubmatch(ts.ReadFile("stdout"), -1) {
			if slices.Contains(strings.Split(line[1], ";"), arguments[2]) {
				total += int(number(ts, line[2]))
			}
		}
		if float64(total) < number(ts, arguments[0]) || float64(total) > number(ts, arguments[1]) {
			ts.Fatalf("%s has %d samples in %s, not between %s and %s", arguments[2], total, experiment, arguments[0], arguments[1])
		}
	}
}

var foldedLine = regexp.MustCompile(`(?m)^(.*) (\d+)$`)

func number(ts *testscript.TestScript, digits string) float64 {
	value, err := strconv.ParseFloat(strings.ReplaceAll(digits, ",", ""), 64)
	ts.Check(err)
	return value
}
