package test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/testkit"
)

var pythons = flag.String("pythons", "/usr/bin/python3,/opt/python3.14/bin/python3",
	"the interpreters for TestEachPython, each with numpy and its headers")

func init() {
	commands["below"] = below
	commands["python-spin"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(os.WriteFile(ts.MkAbs("spin.py"), []byte(pythonSpin), 0o666))
	}
}

// pythonSpin plants CPU time in a loop over until(SECONDS). Like common/spin.h, it seldom reads the CPU's clock.
const pythonSpin = `from time import monotonic, thread_time

def until(seconds):
    end = thread_time() + seconds
    while (left := end - thread_time()) > 0:
        pause = monotonic() + left
        while monotonic() < pause:
            yield
`

// TestEachPython runs the scripts of testdata/python/each with each interpreter as $PYTHON.
func TestEachPython(t *testing.T) {
	needInstall(t)
	scripts, _ := filepath.Glob("testdata/python/each/*.txtar")
	for python := range strings.SplitSeq(*pythons, ",") {
		runScripts(t, filepath.Base(filepath.Dir(filepath.Dir(python))), scripts, func(env *testscript.Env) error {
			testkit.Need(env.T(), python)
			env.Setenv("PYTHON", python)
			return setUp(env)
		})
	}
}

// below LOW HIGH PATTERN checks the sum of the stacks that match in the file folded.
func below(ts *testscript.TestScript, _ bool, arguments []string) {
	total, pattern := 0.0, regexp.MustCompile(arguments[2])
	for _, line := range foldedLine.FindAllStringSubmatch(ts.ReadFile("folded"), -1) {
		if pattern.MatchString(line[1]) {
			total += number(ts, line[2])
		}
	}
	check(ts, total, bound(ts, arguments[0], -1), bound(ts, arguments[1], +1), "the stacks that match "+arguments[2])
}
