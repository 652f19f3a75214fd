package apa

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"path/filepath"

	x "pat/internal/experiment"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// example has 1,000 samples, half of relax's on a worker of the second rank.
func example() *x.Experiment {
	e := &x.Experiment{
		Run:      x.Run{Mode: x.Sampled, Original: "/home/my runs/app", PEs: 2, UsesMPI: true},
		Modules:  []x.Module{{Path: "/home/my runs/app", Executable: true}, {Path: "/lib/libm.so.6"}, {Path: "/opt/libgrid.so"}},
		Lines:    []x.Line{{File: "/src/grid.cc", Number: 30}},
		Contexts: []x.Context{{Parent: x.None}},
		Loops: []x.Loop{
			{Name: "grid::relax<>.LOOP.1.li.33", Function: 1, Parent: x.None, Instructions: 10},
			{Name: "grid::relax<>.LOOP.2.li.35", Function: 1, Parent: 0, Innermost: true,
				Instructions: 24, VectorBits: 256, HasDivisions: true},
			{Name: "scale.LOOP.1.li.7", Function: 2, Parent: x.None, Instructions: 6, HasCalls: true},
			{Name: "scale.LOOP.2.li.8", Function: 2, Parent: 2, Innermost: true, Instructions: 5},
		},
	}
	function := func(name, symbol string, module int, shape x.Shape) int32 {
		size := uint64(4 * shape.Instructions)
		e.Functions = append(e.Functions, x.Function{
			Name: name, Symbol: symbol, Module: module, Size: size, Line: x.None, Shape: shape,
		})
		return int32(len(e.Functions) - 1)
	}
	var values [2][]x.Value
	below := func(parent x.ContextID, kind x.Kind, ref int32, samples int64) x.ContextID {
		e.Contexts = append(e.Contexts, x.Context{Parent: parent, Kind: kind, Ref: ref})
		id := x.ContextID(len(e.Contexts) - 1)
		values[0] = append(values[0], x.Value{Amount: samples - samples/2, Context: id})
		values[1] = append(values[1], x.Value{Amount: samples / 2, Context: id, Thread: 1})
		return id
	}
	large, tiny := x.Shape{Instructions: 300, ShortestPath: 200, Loops: 2}, x.Shape{Instructions: 8, ShortestPath: 8}
	main := below(x.Root, x.KindFunction, function("main", "main", 0, large), 5)
	relax := below(main, x.KindFunction, function("grid::relax<>", "_ZN4grid5relaxIdEEvT_", 2, large), 0)
	below(below(relax, x.KindLoop, 0, 2), x.KindLoop, 1, 448)
	scale := below(below(main, x.KindFunction, function("scale", "scale@a.c", 0, large), 0), x.KindLoop, 2, 50)
	below(scale, x.KindLoop, 3, 50)
	below(scale, x.KindFunction, function("exp", "exp", 1, large), 150)
	below(main, x.KindFunction, function("tiny", "tiny", 0, tiny), 200)
	below(main, x.KindFunction, function("odd\n-u", "odd", 0, x.Shape{Instructions: 9, Untraceable: "it holds data"}), 60)
	below(main, x.KindFunction, function("medium", "medium", 0, x.Shape{Instructions: 400, ShortestPath: 400}), 35)
	e.Functions[1].Line = 0
	e.Processes = []x.Process{{Threads: make([]x.Thread, 1)}, {PE: 1, Threads: []x.Thread{{}, {Worker: true}}}}
	e.Blocks = []x.Block{x.MemoryBlock{{Values: values[0]}}, x.MemoryBlock{{Process: 1, Values: values[1]}}}
	return e
}

func plan(t *testing.T, e *x.Experiment, settings Settings) string {
	t.Helper()
	p, err := Choose(e, settings)
	if err != nil {
		t.Fatal(err)
	}
	var file strings.Builder
	if err := p.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func readBack(t *testing.T, content string) ([]string, error) {
	path := filepath.Join(t.TempDir(), "plan.apa")
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	lines, err := ReadOptions(path)
	var texts []string
	for _, line := range lines {
		texts = append(texts, line.Words...)
	}
	return texts, err
}

func TestGoldenPlan(t *testing.T) {
	const golden = "testdata/example.apa"
	got := plan(t, example(), DefaultSettings())
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile(golden); got != string(want) {
		t.Errorf("the plan differs from %s:\n%s", golden, got)
	}
	want := []string{
		"-g", "mpi", "-w", "-T", "_ZN4grid5relaxIdEEvT_", "-L", "grid::relax<>.LOOP.1.li.33", "-L", "grid::relax<>.LOOP.2.li.35",
		"-T", "scale@a.c", "-L", "scale.LOOP.1.li.7", "-T", "medium", "-l", "/opt/libgrid.so",
		"-D", "may-stop=_ZN4grid5relaxIdEEvT_", "-D", "may-stop=grid::relax<>.LOOP.1.li.33", "-D", "may-stop=grid::relax<>.LOOP.2.li.35",
		"-D", "may-stop=scale@a.c", "-D", "may-stop=scale.LOOP.1.li.7", "-D", "may-stop=medium", "-o", "app+apa", "-U", "/home/my runs/app",
	}
	if words, err := readBack(t, got); !slices.Equal(words, want) {
		t.Errorf("it reads back as %q, %v", words, err)
	}
}

func TestCountingIsPricedByHowItWillBeDone(t *testing.T) {
	const medium = 6
	for shape, isTaken := range map[x.Shape]bool{
		{Instructions: 30, ShortestPath: 30}:           true,  // counted inline
		{Instructions: 30, ShortestPath: 30, Calls: 1}: false, // timed until it is throttled
	} {
		e := example()
		e.Functions[medium].Shape = shape
		if words, _ := readBack(t, plan(t, e, DefaultSettings())); slices.Contains(words, "medium") != isTaken {
			t.Errorf("with %+v the plan is %q", shape, words)
		}
	}
}

func TestHotLoopsThatAreLeftOutAreStillLogged(t *testing.T) {
	const scale, medium = 2, 6
	e, settings := example(), DefaultSettings()
	last := x.ContextID(len(e.Contexts) - 1)
	e.Contexts[1].Ref, e.Contexts[last].Ref = medium, 0 // medium calls scale, in place of main
	settings.MaxCount = 1
	words, _ := readBack(t, plan(t, e, settings))
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, "bursts=") })
	if want := []string{"bursts=medium", "bursts=" + e.Functions[scale].Symbol}; !slices.Equal(words, want) {
		t.Errorf("the plan has %q, not %q", words, want)
	}
}

func TestSettingsControlTheChoice(t *testing.T) {
	for _, test := range []struct {
		key, value, limit string
		functions         int
	}{
		{"apa_max_count", "1", "", 1},
		{"apa_max_cum_pct", "50", "", 2}, // the function that crosses the limit is taken
		{"apa_max_cum_pct", "45%", "", 1},
		{"apa_min_pct", "0", "", 4},
		{"apa_min_pct", "30", "", 1},
		{"apa_min_size", "1201", "", 1},
		{"apa_max_cum_pct", "100", "off", 4},
		{"apa_min_pct", "1", "0.1", 2},
	} {
		settings, e := DefaultSettings(), example()
		if err := settings.Set(test.key, test.value); err != nil {
			t.Fatal(err)
		}
		e.Run.Settings, e.Run.UsesMPI = map[string]string{"PAT_RT_OVERHEAD_LIMIT": test.limit}, false
		words, _ := readBack(t, plan(t, e, settings))
		if got := strings.Count(strings.Join(words, " "), "-T "); got != test.functions || slices.Contains(words, "mpi") {
			t.Errorf("%+v: got %q", test, words)
		}
	}
	for setting, want := range map[string]string{
		"apa_min_pct=NaN": "percentage", "apa_max_count=-1": "whole number", "apa_min_pc=1": `did you mean "apa_min_pct"`,
	} {
		key, value, _ := strings.Cut(setting, "=")
		if err := new(Settings).Set(key, value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", setting, err)
		}
	}
}

func TestPlanWithNoSamplesStillBuilds(t *testing.T) {
	e := example()
	e.Blocks = nil
	file := plan(t, e, DefaultSettings())
	if words, _ := readBack(t, file); len(words) != 7 || !strings.Contains(file, "Sample a longer run") {
		t.Errorf("got\n%s", file)
	}
}

func TestReadOptions(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeff-w\r\n\r\n  -g mpi # why\r\n":       "-w|-g|mpi",
		"-T grid::relax<double>(int, char const*)": "-T|grid::relax<double>(int, char const*)",
		"-U\t/my runs/app  # moved":                "-U|/my runs/app",
		"-T main::{lambda()#1}::operator()":        "-T|main::{lambda()#1}::operator()",
		`-o "my app" -f`:                           "-o|my app|-f",
		"-T a -T b":                                "-T|a|-T|b",
		`-T /relax\d+/`:                            `-T|/relax\d+/`,
	} {
		if words, err := readBack(t, content); strings.Join(words, "|") != want {
			t.Errorf("%q gives %q, %v", content, words, err)
		}
	}
	if _, err := readBack(t, "-w\n-T 'open"); err == nil || !strings.Contains(err.Error(), "plan.apa:2") {
		t.Errorf("an open quote gives %v", err)
	}
}

func TestOneStraySampleDoesNotRuleOutAHotLoop(t *testing.T) {
	e := example()
	e.Functions[1].Shape = x.Shape{Instructions: 14, ShortestPath: 6, Loops: 2}
	const relax, innerLoop = 2, 4
	e.Blocks = []x.Block{x.MemoryBlock{{Values: []x.Value{{Amount: 1, Context: relax}, {Amount: 49, Context: innerLoop}}}}}
	if got := plan(t, e, DefaultSettings()); strings.Contains(got, "too short") {
		t.Error(got)
	}
}
