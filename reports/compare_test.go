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

func sampledRun(name string, pes int, samples map[string]int64) *Experiment {
	b := fixture.New(experiment.Sampled, pes, 1)
	var sum int64
	for path, amount := range samples {
		b.Add("main > "+path, experiment.Samples, amount)
		sum += amount
	}
	for i := range b.Processes {
		b.Processes[i].Elapsed = time.Duration(sum) * b.Run.Interval
	}
	return named(b.Experiment, name)
}

func TestCompare(t *testing.T) {
	before := sampledRun("before.ap2", 1,
		map[string]int64{"tuned > loop tuned.LOOP.1.li.10": 400, "same": 400, "worse": 100, "gone": 50})
	after := sampledRun("after.ap2", 1,
		map[string]int64{"tuned > loop tuned.LOOP.1.li.14": 200, "same": 430, "worse": 160, "new": 40})
	slower := fixture.Traced()
	slower.Blocks[0].(experiment.MemoryBlock)[0].Values[1].Amount += int64(4 * time.Second)
	var output strings.Builder
	for _, pair := range [][2]*Experiment{{before, after},
		{named(fixture.Traced(), "a"), named(slower, "b")}} {
		if err := mustNew(t, "").Compare(t.Context(), &output, pair[0], pair[1]); err != nil {
			t.Fatal(err)
		}
	}
	wantParts(t, output.String(), "tuned (faster)", "same (within noise)", "worse (slower)", "gone (only in A)",
		"new (only in B)",
		"-50.0% | 4.000000 | 2.000000 | tuned.LOOP.1.li.14 (faster)", "main (slower)")
	checkFile(t, "testdata/compare.rpt", output.String())
}

func TestTheHeadlineIsOfWallTime(t *testing.T) {
	before, after := sampledRun("a", 1, map[string]int64{"work": 1000}), sampledRun("b", 1, map[string]int64{"work": 500})
	after.data.Processes[0].Elapsed = 30 * time.Second
	for _, line := range []string{"", "-f json", "-f html"} {
		var output strings.Builder
		if err := mustNew(t, line).Compare(t.Context(), &output, before, after); err != nil {
			t.Fatal(err)
		}
		wantParts(t, output.String(), "B takes 200.0% more wall time than A", "50.0% less CPU time", "Change in CPU Time", "NOT less time",
			"NOT Total (faster)")
	}
}

func TestComparisonsSayWhereTheWaitingGrew(t *testing.T) {
	napping := func(name string, pes int, nap time.Duration) *Experiment {
		b := fixture.New(experiment.Sampled, pes, 1)
		b.Add("main > work", experiment.Samples, 100)
		b.Add("main > pause > in libc.so.6 nanosleep", experiment.SleepWait, int64(nap))
		b.Add("main > load > in libc.so.6 read", experiment.PipeWait, int64(time.Second))
		for i := range b.Processes {
			b.Processes[i].Elapsed = 2*time.Second + nap
		}
		return named(b.Experiment, name)
	}
	var output strings.Builder
	if err := mustNew(t, "").Compare(t.Context(), &output, napping("a", 1, time.Second), napping("b", 1, 4*time.Second)); err != nil {
		t.Fatal(err)
	}
	wantParts(t, output.String(), "100.0% more wall time", "It waits 3.00 s more in pause: sleep",
		"300.0% | 1.000000 | 4.000000 | pause: sleep (waits more)", "1.000000 | 1.000000 | load: pipe")
	if err := mustNew(t, "").Scaling(t.Context(), &output, napping("a", 1, time.Second), napping("b", 2, 5*time.Second)); err != nil {
		t.Fatal(err)
	}
	wantParts(t, output.String(), "B takes 133.3% more wall time than A on 1", "1.000000 | 5.000000 | pause: sleep\n")
}

func TestScaling(t *testing.T) {
	var inputs []*Experiment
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

func TestCompareNamesOtherCausesOfAChange(t *testing.T) {
	compare := func(line, buildOfB, libraryOfB string) string {
		a, b := fixture.Sampled(), fixture.Sampled()
		a.Modules[0].BuildID, a.Modules[1].BuildID, b.Modules[0].BuildID, b.Modules[1].BuildID = "01", "02", buildOfB, libraryOfB
		b.Processes[0].Threads[0].Runnable = 10 * time.Second
		var output strings.Builder
		options := optionsOf(t, line)
		options.Warn = func(message string) { output.WriteString(message) }
		r, _ := New(options)
		if err := r.Compare(t.Context(), &output, named(a, "a"), named(b, "b")); err != nil {
			t.Fatal(err)
		}
		return output.String()
	}
	wantParts(t, compare("", "01", "02"), "Build:  the same in A and B", "Run B: The program waited for a core 22%",
		"NOT Run A: The")
	wantParts(t, compare("", "03", "02")+compare("", "01", "03")+compare("", "", "02"), "NOT Build:")
	wantParts(t, compare("-s filter_input=pe<2", "01", "02"), "-s filter_input does nothing")
	wantParts(t, compare("-f json", "01", "02"), `"runs":[{"elapsed":12.003,"name":"A","path":"a","pes":4},`,
		`"same_build":true,"wall_change%":0}`)
}
