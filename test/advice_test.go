package test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["advised"] = advised }

// advised KINDS COMMAND... runs a command, under pat-run unless it holds that word, and leaves its advice in stdout.
// The kind of the first finding must match a regular expression. With !, that of none may.
func advised(ts *testscript.TestScript, negated bool, arguments []string) {
	kinds, command := regexp.MustCompile("^("+arguments[0]+")$"), arguments[1:]
	if !slices.Contains(command, "pat-run") {
		command = append([]string{"pat-run"}, command...)
	}
	ts.Check(os.RemoveAll(ts.MkAbs("advised")))
	ts.Check(ts.Exec("env", append([]string{"PAT_RT_EXPDIR_NAME=advised"}, command...)...))
	ts.Check(ts.Exec("pat-report", "-O", "advice", "-f", "json", "advised"))
	type finding struct{ Kind string }
	var report struct{ Findings []finding }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &report))
	ts.Check(ts.Exec("pat-report", "-O", "advice", "advised"))
	at := slices.IndexFunc(report.Findings, func(f finding) bool { return kinds.MatchString(f.Kind) })
	if negated && at >= 0 || !negated && at != 0 {
		ts.Fatalf("the findings are %v", report.Findings)
	}
}
