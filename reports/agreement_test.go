package reports

import (
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
)

func TestATableIsGivenOnce(t *testing.T) {
	for names, want := range map[string]int{"program_time,program_usage": 2, "lb,load_balance_group": 3, "ca,callers": 1,
		"profile,profile+hwpc": 2} {
		var options Options
		for name := range strings.SplitSeq(names, ",") {
			options.Tables = append(options.Tables, Table{Report: name})
		}
		var output strings.Builder
		r, err := New(options)
		if err == nil {
			err = r.Write(t.Context(), &output, named(fixture.Traced(), "run"))
		}
		if got := strings.Count(output.String(), "\nTable "); got != want || err != nil {
			t.Errorf("-O %s gives %d tables, want %d; error: %v", names, got, want, err)
		}
	}
}

func TestNamesakesAreToldApart(t *testing.T) {
	for _, test := range []struct{ module, file, first, second string }{
		{"tool", "src/a.c", "app", "tool"},
		{"app", "src/b.c", "a.c", "b.c"},
		{"app", "lib/a.c", "src/a.c", "lib/a.c"},
		{"app", "src/a.c", "app+0x10", "app+0x20"},
	} {
		b := fixture.New(experiment.Sampled, 1, 1)
		b.Add("f > loop f.LOOP.1", experiment.Samples, 300)
		b.Add("in "+test.module+" twin > loop f.LOOP.1", experiment.Samples, 200)
		b.Add("alone", experiment.Samples, 100)
		b.Lines = []experiment.Line{{File: "src/a.c", Number: 3}, {File: test.file, Number: 3}}
		f, twin := &b.Functions[0], &b.Functions[1]
		f.Line, f.Address, twin.Name, twin.Line, twin.Address = 0, 0x10, "f", 1, 0x20
		for _, level := range []string{"fu", "ct"} {
			wantParts(t, report(t, b.Experiment, "-f csv -d sa -b "+level), "300.0,f,"+test.first+"\n",
				"200.0,f,"+test.second+"\n", "100.0,alone,\n")
		}
		wantParts(t, tablesOf(t, b.Experiment, "-d sa -b lo"), "f.LOOP.1 ("+test.first+")", "f.LOOP.1 ("+test.second+")")
	}
}

func TestHeapTableSaysWhatItTakes(t *testing.T) {
	b := fixture.New(experiment.Traced, 1, 1)
	b.Add("main", experiment.Calls, 1)
	for _, options := range []string{"-O heap", "-O heap -T"} {
		wantParts(t, report(t, b.Experiment, options), "No data. It takes a run with -g heap")
	}
}

func TestATableSaysWhyItHasNoCounters(t *testing.T) {
	b := fixture.New(experiment.Sampled, 1, 1)
	b.Add("main", experiment.Samples, 100)
	wantParts(t, report(t, b.Experiment, "-O profile+hwpc"), "no counters to show", "PAT_RT_PERFCTR")
	wantParts(t, report(t, b.Experiment, "-O profile+hwpc -H"), "NOT no counters to show")
}

func TestEstimatedMPIRowsHaveTheirOwnNoteInAnyTable(t *testing.T) {
	b := fixture.New(experiment.Traced, 1, 1)
	b.AddValue("main > MPI MPI_Test", experiment.Value{Metric: experiment.Time, Estimated: true}, 1e9)
	wantParts(t, report(t, b.Experiment, "-O calltree"), "An (estimated) MPI row", "NOT An (estimated) row")
}

func TestPhasesAddUpAsOtherViewsDo(t *testing.T) {
	b := fixture.New(experiment.Sampled, 2, 1)
	for pe, block := range b.Blocks {
		// The run ends before the middle of its last step.
		b.Processes[pe].Elapsed = 1003 * time.Millisecond
		timeline := &block.(experiment.MemoryBlock)[0].Timeline
		timeline.BinWidth = 10 * time.Millisecond
		for bin := range int32(101) {
			timeline.Samples = append(timeline.Samples, experiment.TimedSample{Count: 1, Context: b.Context("main"), Bin: bin})
		}
	}
	b.Add("main", experiment.Samples, 101)
	wantParts(t, report(t, b.Experiment, "-f csv -O phases"), "1,100.0,101.0,1.00,101,0.00s..1.01s,")
	wantParts(t, report(t, b.Experiment, "-f csv -d sa -b fu -s time=0.00s..1.01s"), "1,101.0,main,")
	wantParts(t, report(t, b.Experiment, "-f csv -O phases -s aggr_pe=sum"), "1,100.0,202.0,1.00,101,")
	for _, options := range []string{"", "-O calltree", "-O phases"} {
		wantParts(t, report(t, b.Experiment, "-f folded "+options), "main 202\n")
	}
}

func TestPprofCountsCallsAsTablesDo(t *testing.T) {
	b := fixture.New(experiment.Traced, 2, 2)
	for path, calls := range map[string]int64{"f > parallel 0": 7, "f > parallel 1": 60, "g > parallel 0": 40} {
		b.Add(path, experiment.Calls, calls)
		b.AddValue(path, experiment.Value{Metric: experiment.Calls, Thread: 1}, calls)
	}
	b.Add("f", experiment.Calls, 60)
	b.Add("g", experiment.Calls, 20)
	p, err := profile.ParseData([]byte(report(t, b.Experiment, "-f pprof")))
	if err != nil {
		t.Fatal(err)
	}
	calls := map[string]int64{}
	for _, sample := range p.Sample {
		calls[sample.Location[0].Line[0].Function.Name] += sample.Value[2]
	}
	if calls["f"] != 120 || calls["g"] != 40 {
		t.Errorf("the calls are %v", calls)
	}
	wantParts(t, report(t, b.Experiment, "-f csv -d sum_tr -b fu"), "1,120.0,f,", "1,40.0,g,")
}
