package reports

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
)

func sampledRun(name string, pes int, samples map[string]int64) Input {
	b := fixture.New(experiment.Sampled, pes, 1)
	var sum int64
	for path, amount := range samples {
		b.Add("main > "+path, experiment.Samples, amount)
		sum += amount
	}
	for i := range b.Processes {
		b.Processes[i].Elapsed = time.Duration(sum) * b.Run.Interval
	}
	return Input{Experiment: b.Experiment, Path: name}
}

func TestCompare(t *testing.T) {
	before := sampledRun("before.ap2", 1,
		map[string]int64{"tuned > loop tuned.LOOP.1.li.10": 400, "same": 400, "worse": 100, "gone": 50})
	after := sampledRun("after.ap2", 1,
		map[string]int64{"tuned > loop tuned.LOOP.1.li.14": 200, "same": 430, "worse": 160, "new": 40})
	slower := fixture.Traced()
	slower.Blocks[0].(experiment.MemoryBlock)[0].Values[1].Amount += int64(4 * time.Second)
	var output strings.Builder
	for _, pair := range [][2]Input{{before, after},
		{{Experiment: fixture.Traced(), Path: "a"}, {Experiment: slower, Path: "b"}}} {
		if err := mustNew(t, "").Compare(t.Context(), &output, pair[0], pair[1]); err != nil {
			t.Fatal(err)
		}
	}
	wantParts(t, output.String(), "tuned (faster)", "same (within noise)", "worse (slower)", "gone (only in A)",
		"new (only in B)",
		"-50.0% | 4.000000 | 2.000000 | tuned.LOOP.1.li.14 (faster)", "main (slower)")
	checkFile(t, "testdata/compare.rpt", output.String())
}

func TestScaling(t *testing.T) {
	var inputs []Input
	for _, pes := range []int64{4, 1, 2} {
		inputs = append(inputs, sampledRun(fmt.Sprint(pes, ".ap2"), int(pes),
			map[string]int64{"scales": 4000 / pes, "serial": 400, "stalls": max(1600/pes, 800)}))
	}
	var output strings.Builder
	for _, line := range []string{"", "-s scaling=weak -f csv"} {
		if err := mustNew(t, line).Scaling(t.Context(), &output, inputs...); err != nil {
			t.Fatal(err)
		}
	}
	wantParts(t, output.String(), "serial (stops scaling at 2 cores)", "stalls (stops scaling at 4 cores)", "| scales\n",
		"2.73 |      68.2%")
	checkFile(t, "testdata/scaling.rpt", output.String())
	if err := mustNew(t, "").Scaling(t.Context(), io.Discard, inputs[0], inputs[0]); err == nil {
		t.Error("runs of one size are said to scale")
	}
}
