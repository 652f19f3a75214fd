package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/testkit"
)

type (
	testKey struct{}
	areaKey struct{}
)

var commands = map[string]func(*testscript.TestScript, bool, []string){
	"need": need,
	"glob": glob,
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
