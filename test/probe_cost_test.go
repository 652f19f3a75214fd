package test

import (
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/sampler/xf"
)

func init() { commands["probecosts"] = probeCosts }

// probecosts DIRECTORY checks that a traced process has measured each cost of its probes.
func probeCosts(ts *testscript.TestScript, _ bool, arguments []string) {
	file, err := new(xf.Reader).Read(filepath.Join(ts.MkAbs(arguments[0]), "xf-files", "pe.0.xf"))
	ts.Check(err)
	if len(file.Slots) == 0 {
		ts.Fatalf("nothing was traced")
	}
	for _, slots := range file.Slots {
		if slots.CallCost.Whole == 0 || slots.LoopCost.Whole == 0 || slots.UntimedCost == 0 {
			ts.Fatalf("a call costs %v, a loop %v and a throttled call %d", slots.CallCost, slots.LoopCost, slots.UntimedCost)
		}
	}
}
