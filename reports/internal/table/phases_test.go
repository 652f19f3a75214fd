package table

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/machine"
)

// timed makes a run of 4 seconds with two samples in each hundredth. Its second PE starts a second late.
func timed(function func(hundredth int) string) *experiment.Experiment {
	b := experiment.NewBuilder()
	b.Run = experiment.Run{Mode: experiment.Sampled, PEs: 2, Interval: 5 * time.Millisecond, Start: time.Unix(1e9, 0)}
	module := b.Module(experiment.Module{Path: "app", Executable: true})
	var block experiment.MemoryBlock
	for pe := range 2 {
		late := time.Duration(pe) * time.Second
		b.Processes = append(b.Processes, experiment.Process{PE: pe, Start: b.Run.Start.Add(late), Elapsed: 4*time.Second - late,
			Threads: make([]experiment.Thread, 1)})
		timeline := experiment.Timeline{BinWidth: 10 * time.Millisecond}
		for bin := range 400 - 100*pe {
			if name := function(bin + 100*pe); name != "" {
				ref := b.Function(experiment.Function{Name: name, Module: module, Line: none})
				timeline.Samples = append(timeline.Samples,
					experiment.TimedSample{Count: 2, Context: b.Context(experiment.Root, experiment.KindFunction, ref),
						Bin: int32(bin)})
			}
		}
		block = append(block, experiment.Measurements{Process: pe, Timeline: timeline})
	}
	b.Blocks = []experiment.Block{block}
	return b.Experiment
}

func inTurn(names ...string) func(int) string {
	return func(hundredth int) string { return names[hundredth*len(names)/400] }
}

func TestPhases(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	whole := []string{"0.00s..4.00s"}
	for name, test := range map[string]struct {
		function func(int) string
		want     []string
	}{
		"a return":  {inTurn("a", "a", "b", "a"), []string{"0.00s..2.00s", "2.00s..3.00s", "3.00s..4.00s"}},
		"a sleep":   {inTurn("a", "", "a", "a"), []string{"0.00s..1.00s", "1.00s..2.00s", "2.00s..4.00s"}},
		"chance":    {func(int) string { return string(rune('a' + random.IntN(5))) }, whole},
		"iteration": {func(hundredth int) string { return string(rune('a' + hundredth/4%2)) }, whole},
	} {
		presets, _ := Presets("phases", false)
		spec, _ := Parse(Request{Preset: presets[0]})
		e := timed(test.function)
		table, err := New(e, machine.New(e), true, nil).Phases(t.Context(), spec)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, row := range table.Total.Children {
			got = append(got, row.Label)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: the phases are %v, want %v", name, got, test.want)
		}
	}
}

func TestNamesakesInDifferentPhases(t *testing.T) {
	e := timed(inTurn("a", "b"))
	e.Modules = append(e.Modules, experiment.Module{Path: "tool"})
	e.Functions[1].Name, e.Functions[1].Module = "a", 1
	spec, _ := Named("phases", Request{})
	table, err := New(e, machine.New(e), true, nil).Phases(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, phase := range table.Total.Children {
		got = append(got, phase.Children[0].Remark)
	}
	if !slices.Equal(got, []string{"app", "tool"}) {
		t.Errorf("the remarks are %q", got)
	}
}

func TestSpansAreOnOneClock(t *testing.T) {
	e := timed(inTurn("a", "b", "c", "d"))
	for span, want := range map[string]struct {
		function string
		samples  float64
	}{"..1s": {"a", 200}, "2s..3000ms": {"c", 400}, "0.05m..": {"d", 400}, "1.501s..1.502s": {"b", 4}} {
		tables, err := New(e.Between(Span(span)), machine.New(e), true, nil).Compute(t.Context(), MustParse("sa", "fu", "aggr_pe=sum"))
		if err != nil {
			t.Fatal(err)
		}
		if rows := tables[0].Total.Children; len(rows) != 1 || rows[0].Label != want.function ||
			rows[0].Number(0) != want.samples {
			t.Errorf("%s gives %d rows, first %+v; want %v", span, len(rows), *rows[0], want)
		}
	}
}
