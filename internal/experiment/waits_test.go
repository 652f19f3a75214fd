package experiment

import (
	"maps"
	"testing"
)

// collective is what one PE spent at one call site.
type collective struct {
	line, digest, size int
	calls, time        int64
}

// part converts the PEs from first up to limit, as one task would.
func part(first, limit, pes int, spent func(pe int) []collective) *Experiment {
	b := NewBuilder()
	b.Run = Run{Mode: Sampled, PEs: pes}
	function := b.Function(Function{Name: "MPI_Bcast", Group: GroupMPI, Module: b.Module(Module{}), Line: None})
	var block MemoryBlock
	for pe := first; pe < limit; pe++ {
		var values []Value
		for _, c := range spent(pe) {
			line := b.Context(Root, KindLine, b.Line(Line{"a.c", c.line}))
			communicator := b.Context(b.Context(line, KindFunction, function), KindCommunicator, c.digest)
			b.Rate(Rate{communicator, c.size, 1, c.calls, c.time})
			values = append(values,
				Value{Amount: c.time, Context: communicator, Metric: Time}, Value{Amount: c.calls, Context: communicator, Metric: Calls})
		}
		block = append(block, Measurements{Process: len(b.Processes), Values: values})
		b.Processes = append(b.Processes, Process{PE: pe, Threads: []Thread{{}}})
	}
	b.Blocks = []Block{block}
	return b.Experiment
}

// waits returns the wait of each PE that has one, and checks that no time was made or lost.
func waits(t *testing.T, pes, tasks int, spent func(pe int) []collective) map[int]int64 {
	t.Helper()
	var parts []*Experiment
	for task := range tasks {
		parts = append(parts, part(task*pes/tasks, (task+1)*pes/tasks, pes, spent))
	}
	e := merge(t, parts...)
	e.SplitWaits()
	e.SplitWaits()
	if err := e.Check(); err != nil {
		t.Fatal(err)
	}
	found := map[int]int64{}
	for _, block := range e.Blocks {
		if err := block.Values(func(pe int, values []Value) error {
			var unexplained int64
			for _, c := range spent(pe) {
				unexplained += c.time
			}
			for _, v := range values {
				if v.Metric != Time || v.Amount == 0 {
					continue
				}
				unexplained -= v.Amount
				if c := e.Contexts[v.Context]; c.Kind == KindFunction && e.Functions[c.Ref].Name == "MPI_Bcast(sync)" && v.Estimated {
					found[pe] += v.Amount
				}
			}
			if unexplained != 0 {
				t.Errorf("PE %d lost %d ns", pe, unexplained)
			}
			return e.CheckValues(pe, values)
		}); err != nil {
			t.Fatal(err)
		}
	}
	return found
}

func TestWaitsAreTheExcessOverTheQuickestRank(t *testing.T) {
	for name, test := range map[string]struct {
		spent [][]collective
		want  map[int]int64
	}{
		"each site apart": {
			[][]collective{{{1, 7, 2, 10, 100}, {2, 7, 2, 10, 9000}}, {{1, 7, 2, 10, 500}, {2, 7, 2, 10, 8000}}},
			map[int]int64{0: 1000, 1: 400}},
		"each communicator apart": {
			[][]collective{{{1, 7, 2, 10, 100}}, {{1, 7, 2, 10, 150}}, {{1, 8, 2, 10, 5000}}, {{1, 8, 2, 10, 5000}}},
			map[int]int64{1: 50}},
		"a late root on a line of its own": {
			[][]collective{{{1, 7, 3, 10, 100}}, {{2, 7, 3, 10, 900}}, {{2, 7, 3, 10, 900}}},
			map[int]int64{1: 800, 2: 800}},
		"a rank that was killed halfway": {
			[][]collective{{{1, 7, 2, 5, 50}}, {{1, 7, 2, 10, 100}}},
			map[int]int64{}},
		"two ranks of many record": {
			[][]collective{{{1, 7, 64, 10, 100}, {2, 7, 64, 10, 9000}}, {{1, 7, 64, 10, 100}, {2, 7, 64, 10, 9000}}},
			map[int]int64{}},
	} {
		for tasks := 1; tasks <= 2; tasks++ {
			if got := waits(t, len(test.spent), tasks, func(pe int) []collective { return test.spent[pe] }); !maps.Equal(got, test.want) {
				t.Errorf("%s, in %d tasks: the waits are %v, want %v", name, tasks, got, test.want)
			}
		}
	}
}

func TestWaitsOfTenThousandRanksDoNotDependOnTheTasks(t *testing.T) {
	const pes, late = 10000, 7777
	spent := func(pe int) []collective {
		if pe == late {
			return []collective{{1, 7, pes, 10, 100}, {1, 100 + pe/100, 100, 10, 300}}
		}
		return []collective{{1, 7, pes, 10, 1100}, {1, 100 + pe/100, 100, 10, 300}}
	}
	got := waits(t, pes, 64, spent)
	if len(got) != pes-1 || got[0] != 1000 || got[late] != 0 || !maps.Equal(got, waits(t, pes, 1, spent)) {
		t.Errorf("%d PEs wait; PE 0 for %d and the late one for %d", len(got), got[0], got[late])
	}
}
