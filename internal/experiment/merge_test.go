package experiment

import (
	"maps"
	"testing"
)

func TestMergeMatchesCountersByName(t *testing.T) {
	part := func(pe int, counts map[string]int64, order ...string) *Experiment {
		b := NewBuilder()
		b.Run, b.Processes = Run{Mode: Sampled, PEs: 2}, []Process{{PE: pe, Threads: []Thread{{}}}}
		var values []Value
		for _, name := range order {
			values = append(values, Value{Metric: CounterMetric(&b.Run.Counters, name), Amount: counts[name]})
		}
		b.Blocks = []Block{MemoryBlock{{Values: values}}}
		return b.Experiment
	}
	whole := merge(t, part(0, map[string]int64{"a": 1, "b": 2}, "a", "b"), part(1, map[string]int64{"b": 10, "c": 20}, "c", "b"))
	got := map[string]int64{}
	for _, block := range whole.Blocks {
		if err := block.Values(func(_ int, values []Value) error {
			for _, v := range values {
				got[whole.Run.Counters[v.Metric-FirstCounter]] += v.Amount
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	if want := (map[string]int64{"a": 1, "b": 12, "c": 20}); !maps.Equal(got, want) {
		t.Errorf("the counts are %v, not %v", got, want)
	}
}

func merge(t *testing.T, parts ...*Experiment) *Experiment {
	whole := NewBuilder()
	for _, part := range parts {
		numbering, err := whole.Append(part)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range part.Blocks {
			whole.Blocks = append(whole.Blocks, numbering.Of(block))
		}
	}
	return whole.Experiment
}
