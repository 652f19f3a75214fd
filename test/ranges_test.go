package test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	commands["between"] = between
	commands["atleast"] = atLeast
	commands["atmost"] = atMost
	commands["samples"] = samples
}

// between LOW HIGH PATTERN [FILE] checks the number that the pattern's group first matches in the file, which is stdout unless given.
// A bound is a number, or the time in a file that the program wrote with common/stopwatch.h, as in solve.secs or 0.5*solve.secs.
func between(ts *testscript.TestScript, _ bool, arguments []string) {
	checkMatch(ts, bound(ts, arguments[0], -1), bound(ts, arguments[1], +1), arguments[2:])
}

// atleast LOW PATTERN [FILE] is for a number that cannot be too high.
func atLeast(ts *testscript.TestScript, _ bool, arguments []string) {
	checkMatch(ts, bound(ts, arguments[0], -1), math.Inf(+1), arguments[1:])
}

// atmost HIGH PATTERN [FILE] is for a number that cannot be too low, such as a cost.
func atMost(ts *testscript.TestScript, _ bool, arguments []string) {
	checkMatch(ts, math.Inf(-1), bound(ts, arguments[0], +1), arguments[1:])
}

// samples LOW HIGH FUNCTION EXPERIMENT... checks, in each experiment, how many samples have the function on their stack.
// It takes sampled and traced runs alike.
func samples(ts *testscript.TestScript, _ bool, arguments []string) {
	for _, experiment := range arguments[3:] {
		ts.Check(ts.Exec("pat-report", "-f", "folded", experiment))
		total := 0.0
		for _, line := range foldedLine.FindAllStringSubmatch(ts.ReadFile("stdout"), -1) {
			if slices.Contains(strings.Split(line[1], ";"), arguments[2]) {
				total += number(ts, line[2])
			}
		}
		check(ts, total, number(ts, arguments[0]), number(ts, arguments[1]), "the samples of "+arguments[2]+" in "+experiment)
	}
}

var foldedLine = regexp.MustCompile(`(?m)^(.*) (\d+)$`)

func checkMatch(ts *testscript.TestScript, low, high float64, patternAndFile []string) {
	pattern, file := patternAndFile[0], append(patternAndFile, "stdout")[1]
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(ts.ReadFile(file))
	if match == nil {
		ts.Fatalf("no match for %#q in %s", pattern, file)
	}
	check(ts, number(ts, match[1]), low, high, strconv.Quote(match[0]))
}

// check logs what it passes too, so that -v shows how much room a bound leaves.
func check(ts *testscript.TestScript, value, low, high float64, source string) {
	if value < low || value > high {
		ts.Fatalf("%.9g is not between %.9g and %.9g, in %s", value, low, high, source)
	}
	ts.Logf("%.9g is between %.9g and %.9g", value, low, high)
}

// bound moves a stopwatch's total a little to one side, since Pat has a clock of its own and reports round.
func bound(ts *testscript.TestScript, word string, side float64) (total float64) {
	factor, file := parseBound(word)
	if file == "" {
		return number(ts, word)
	}
	for _, lap := range strings.Fields(ts.ReadFile(file)) {
		total += factor * number(ts, lap)
	}
	return total + side*(0.02*total+0.005)
}

// parseBound gives a factor of 0 for a word that is no bound.
func parseBound(word string) (factor float64, file string) {
	digits, file, isScaled := strings.Cut(word, "*")
	if !isScaled && strings.HasSuffix(word, ".secs") {
		return 1, word
	}
	factor, _ = strconv.ParseFloat(digits, 64)
	return factor, file
}

func number(ts *testscript.TestScript, digits string) float64 {
	value, err := strconv.ParseFloat(strings.ReplaceAll(digits, ",", ""), 64)
	ts.Check(err)
	return value
}

// A range so wide would pass a result that is wrong by a factor of two, whatever the truth.
func TestRangesAreNarrow(t *testing.T) {
	const widest = 5
	rangeCheck := regexp.MustCompile(`^\s*(?:\[\S+\] +)*(?:between|samples) +(\S+) +(\S+) `)
	scripts, _ := filepath.Glob("testdata/*/*.txtar")
	ranges := 0
	for _, script := range scripts {
		content, err := os.ReadFile(script)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(txtar.Parse(content).Comment), "\n") {
			match := rangeCheck.FindStringSubmatch(line)
			if match == nil {
				continue
			}
			ranges++
			low, lowFile := parseBound(match[1])
			high, highFile := parseBound(match[2])
			if low <= 0 || lowFile == highFile && high >= widest*low {
				t.Errorf("%s:%d: %s to %s is too wide; plant the value with common/spin.h, time it with common/stopwatch.h, "+
					"or say atleast or atmost", script, i+1, match[1], match[2])
			}
		}
	}
	if ranges == 0 {
		t.Error("no range was found in the scripts")
	}
}
