package pprof

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	runtimepprof "runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	x "pat/internal/experiment"
	"pat/internal/testkit"
)

// example has two ranks, in which main calls relax, where norm is inlined into a loop.
func example() *x.Experiment {
	return &x.Experiment{
		Run:     x.Run{Mode: x.Traced, Interval: 10 * time.Millisecond, PEs: 2},
		Modules: []x.Module{{Path: "/gone/libgrid.so"}, {Path: "/gone/app", Executable: true}},
		Functions: []x.Function{
			{Name: "main", Symbol: "main", Module: 1, Line: x.None},
			{Name: "grid::relax<>", Symbol: "_ZN4grid5relaxIdEEvT_", Line: x.None},
			{Name: "grid::norm<>", Symbol: "grid::norm<>", Line: x.None},
		},
		Lines:  []x.Line{{File: "main.c", Number: 9}, {File: "grid.cc", Number: 5}, {File: "norm.h", Number: 3}},
		Loops:  []x.Loop{{Function: 1, Parent: x.None, Line: x.None}},
		Labels: []string{"no unwind record"},
		Contexts: []x.Context{
			{Parent: x.None}, {Parent: 0, Kind: x.KindFunction, Ref: 0}, {Parent: 1, Kind: x.KindLine, Ref: 0},
			{Parent: 2, Kind: x.KindFunction, Ref: 1}, {Parent: 3, Kind: x.KindLoop, Ref: 0},
			{Parent: 4, Kind: x.KindLine, Ref: 1},
			{Parent: 5, Kind: x.KindInline, Ref: 2}, {Parent: 6, Kind: x.KindLine, Ref: 2},
			{Parent: 0, Kind: x.KindCut, Ref: 0}, {Parent: 8, Kind: x.KindFunction, Ref: 1},
		},
		Processes: []x.Process{{PE: 0, Threads: make([]x.Thread, 2)}, {PE: 1, Threads: make([]x.Thread, 1)}},
		Blocks: []x.Block{x.MemoryBlock{
			{Process: 0, Values: []x.Value{
				{Amount: 60, Context: 7}, {Amount: 20, Context: 5, Thread: 1}, {Amount: 5, Context: 9},
				{Amount: 3, Context: 3, Metric: x.Calls}, {Amount: 100, Context: 3, Metric: x.Time},
				{Amount: 999, Context: 4, Metric: x.Calls}, {Amount: 700, Context: 4, Metric: x.Time},
			}},
			{Process: 1, Values: []x.Value{{Amount: 15, Context: 7}}},
		}},
	}
}

func save(t *testing.T, write func(*bytes.Buffer) error) string {
	t.Helper()
	var buffer bytes.Buffer
	path := filepath.Join(t.TempDir(), "profile.pb.gz")
	if err := errors.Join(write(&buffer), os.WriteFile(path, buffer.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

// flatten spells out every value of an experiment.
func flatten(e *x.Experiment) []string {
	totals := map[string]int64{}
	_ = e.Blocks[0].Values(func(process int, values []x.Value) error {
		for _, v := range values {
			path := ""
			for c := e.Contexts[v.Context]; c.Kind != x.KindRoot; c = e.Contexts[c.Parent] {
				switch c.Kind {
				case x.KindFunction:
					path = " > " + e.Functions[c.Ref].Name + path
				case x.KindInline:
					path = " + " + e.Functions[c.Ref].Name + path
				case x.KindLine:
					path = fmt.Sprintf(" %s:%d", e.Lines[c.Ref].File, e.Lines[c.Ref].Number) + path
				case x.KindCut:
					path = " cut: " + e.Labels[c.Ref] + path
				}
			}
			metric := []string{"samples", "time", "calls"}[v.Metric]
			totals[fmt.Sprintf("%d.%d %s%s", e.Processes[process].PE, v.Thread, metric, path)] += v.Amount
		}
		return nil
	})
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(totals)) {
		lines = append(lines, fmt.Sprint(key, " = ", totals[key]))
	}
	return lines
}

func TestRoundTripKeepsRanksThreadsAndInlines(t *testing.T) {
	path := save(t, func(w *bytes.Buffer) error { return Write(w, example(), WriteOptions{Labels: true}) })
	e, err := Read(path, ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"0.0 calls > main main.c:9 > grid::relax<> = 3",
		"0.0 samples > main main.c:9 > grid::relax<> grid.cc:5 + grid::norm<> norm.h:3 = 60",
		"0.0 samples cut: no unwind record > grid::relax<> = 5",
		"0.0 time > main main.c:9 > grid::relax<> = 800",
		"0.1 samples > main main.c:9 > grid::relax<> grid.cc:5 = 20",
		"1.0 samples > main main.c:9 > grid::relax<> grid.cc:5 + grid::norm<> norm.h:3 = 15",
	}
	if got := flatten(e); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if run := e.Run; run.PEs != 2 || run.Interval != 10*time.Millisecond || run.Program != "/gone/app" || !run.Imported {
		t.Errorf("the run is %+v", run)
	}
	data, _ := os.ReadFile(path)
	p, _ := profile.ParseData(data)
	if labels := p.Sample[0].NumLabel; !slices.Equal(labels["rank"], []int64{0}) || !slices.Equal(labels["thread"], []int64{0}) {
		t.Errorf("rank 0 has the labels %v", labels)
	}
}

func TestWaitsAreWrittenApart(t *testing.T) {
	e := example()
	e.Contexts = append(e.Contexts, x.Context{Parent: 3, Kind: x.KindCommunicator})
	took := func(time int64) []x.Value {
		return []x.Value{{Amount: 1, Context: 10, Metric: x.Calls}, {Amount: time, Context: 10, Metric: x.Time}}
	}
	e.Blocks = []x.Block{x.MemoryBlock{{Process: 0, Values: took(10)}, {Process: 1, Values: took(100)}}}
	e.Rates = []x.Rate{{Context: 10, Size: 2, PEs: 2, Calls: 1, Time: 10}}
	read, err := Read(save(t, func(w *bytes.Buffer) error { return Write(w, e, WriteOptions{}) }), ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if got := flatten(read); !slices.Contains(got, "0.0 time > main main.c:9 > grid::relax<>(sync) = 90") {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if _, asItWas := e.Blocks[0].(x.MemoryBlock); !asItWas || len(e.Rates) != 1 {
		t.Error("writing changed the experiment")
	}
}

func TestPprofNamesTheFunctionsWithNoBinary(t *testing.T) {
	path := save(t, func(w *bytes.Buffer) error { return Write(w, example(), WriteOptions{}) })
	top := strings.Join(strings.Fields(testkit.Run(t, ".", "go", "tool", "pprof", "-top", "-sample_index=cpu", path)), " ")
	for _, want := range []string{
		"File: app", "750ms 75.00% grid::norm<> (inline)", "250ms 25.00% 100% 1000ms 100% grid::relax<>",
	} {
		if !strings.Contains(top, want) {
			t.Errorf("%q is missing from %s", want, top)
		}
	}
}

func TestCPUTimeAloneBecomesWholeSamples(t *testing.T) {
	location := &profile.Location{ID: 1, Address: 0x1234}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cpu", Unit: "milliseconds"}},
		Location:   []*profile.Location{location},
		Sample: []*profile.Sample{
			{Value: []int64{12}, Location: []*profile.Location{location}, Label: map[string][]string{"rank": {"3"}}},
			{Value: []int64{8}},
		},
	}
	e, err := Read(save(t, func(w *bytes.Buffer) error { return p.Write(w) }), ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"0.0 samples = 2", "3.0 samples > [unknown]+0x1234 = 3"}
	if got := flatten(e); !slices.Equal(got, want) || e.Run.Interval != 4*time.Millisecond {
		t.Errorf("got %q at %v", got, e.Run.Interval)
	}
}

func TestRefusals(t *testing.T) {
	withValue := func(value int64) func(*bytes.Buffer) error {
		p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples"}}}
		p.Sample = []*profile.Sample{{Value: []int64{value}}}
		return func(w *bytes.Buffer) error { return p.Write(w) }
	}
	for want, write := range map[string]func(*bytes.Buffer) error{
		"not CPU time":    func(w *bytes.Buffer) error { return runtimepprof.Lookup("heap").WriteTo(w, 0) },
		"no CPU samples":  withValue(0),
		"negative values": withValue(-1),
		"not a pprof":     func(w *bytes.Buffer) error { _, err := w.WriteString("hello\n"); return err },
		"damaged": func(w *bytes.Buffer) error {
			defer func() { w.Truncate(w.Len() / 2) }()
			return Write(w, example(), WriteOptions{})
		},
	} {
		path := save(t, write)
		_, err := Read(path, ReadOptions{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
