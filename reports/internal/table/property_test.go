package table

import (
	"flag"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/fixture"
	"pat/reports/internal/machine"
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

var someSteps = []string{"main", "f", "g", "g", "line a.c:1", "line b.c:2", "inline h", "loop f.LOOP.1.li.1",
	"loop f.LOOP.2.li.2", "region #1.r",
	"in libm.so.6 exp", "in libc.so.6 qsort", "MPI MPI_Send", "parallel 1", "file out", "peer 1", "size 2"}

// anyRun also returns the sum of all its samples.
func anyRun(t *rapid.T) (*experiment.Experiment, float64) {
	pes, threads, sum := rapid.IntRange(1, 5).Draw(t, "pes"), rapid.IntRange(1, 3).Draw(t, "threads"), 0.0
	b := fixture.New(experiment.Sampled, pes, threads)
	for range rapid.IntRange(1, 12).Draw(t, "paths") {
		path := strings.Join(rapid.SliceOfN(rapid.SampledFrom(someSteps), 1, 6).Draw(t, "path"), " > ")
		amounts := rapid.SliceOfN(rapid.Int64Range(0, 50), pes, pes).Draw(t, "amounts")
		amounts[0]++
		b.AddValue(path, experiment.Value{Thread: rapid.Int32Range(0, int32(threads)-1).Draw(t, "thread")}, amounts...)
		for _, amount := range amounts {
			sum += float64(amount)
		}
	}
	return b.Experiment, sum
}

func anyLevels(t *rapid.T) string {
	all := strings.Fields("gr fu so li lo ph re ca ct fi de sz st pe th ni")
	levels := rapid.SliceOfNDistinct(rapid.SampledFrom(all), 1, 5, rapid.ID).Draw(t, "levels")
	if i := slices.Index(levels, "pe"); i >= 0 && !slices.Contains(levels, "th") && rapid.Bool().Draw(t, "joined") {
		levels[i] = "pe.th"
	}
	return strings.Join(levels, ",")
}

func compute(t *rapid.T, e *experiment.Experiment, prune bool, spec *Spec) *document.Table {
	tables, err := New(e, machine.New(e), prune, nil).Compute(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return tables[0]
}

func TestChildrenSumToTheirParent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e, sum := anyRun(t)
		spec := MustParse("sum_sa,sa,sum_is", anyLevels(t), "aggr_th=sum,show_ca=fu,li,lo",
			fmt.Sprint("max_depth=", rapid.IntRange(0, 3).Draw(t, "depth")))
		table := compute(t, e, rapid.Bool().Draw(t, "prune"), spec)
		if total := table.Total; total.Number(0) != sum || total.Number(2) != sum || total.Number(1) != sum/float64(e.Run.PEs) {
			t.Fatalf("the total is %v, and the samples are %v", total.Cells, sum)
		}
		table.Walk(func(row *document.Row, _ []*document.Row) {
			var sum, mean float64
			for _, child := range row.Children {
				sum, mean = sum+child.Number(0), mean+child.Number(1)
				if child.Number(2) > row.Number(2) || child.Number(2) < child.Number(0) {
					t.Fatalf("inclusive samples: %s has %v below %s with %v", child.Label, child.Cells, row.Label, row.Cells)
				}
			}
			if len(row.Children) == 0 {
				return
			}
			overPEs := slices.Contains([]string{"pe", "pe.th", "ni"}, row.Children[0].Level)
			if sum != row.Number(0) || !overPEs && math.Abs(mean-row.Number(1)) > 1e-9 {
				t.Fatalf("%s has %v, and its children %v and %v", row.Label, row.Cells, sum, mean)
			}
		})
	})
}

func TestOrderOfReadingChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e, _ := anyRun(t)
		spec := MustParse("sa%@3,cum_sa%,sa,imb_sa,min_sa,max_sa,is,pt", anyLevels(t),
			"aggr_th="+rapid.SampledFrom([]string{"sum", "max", "select0"}).Draw(t, "rule"))
		want := compute(t, e, true, spec)
		var one experiment.MemoryBlock
		for _, block := range e.Blocks {
			own := block.(experiment.MemoryBlock)[0]
			own.Values = rapid.Permutation(own.Values).Draw(t, "values")
			one = append(one, own)
		}
		for _, e.Blocks = range [][]experiment.Block{rapid.Permutation(e.Blocks).Draw(t, "blocks"), {one}} {
			if got := compute(t, e, true, spec); !reflect.DeepEqual(got, want) {
				t.Fatal("the table changed with the order of the values")
			}
		}
	})
}

func TestFirstLookSavesRowsAndChangesNothing(t *testing.T) {
	e := fixture.Large(24)
	engine := New(e, machine.New(e), true, nil)
	for _, levels := range []string{"gr,fu,pe=[mmm]", "pe=[max,min],fu,li", "ni,ct,pe=[max2],so", "fu,fi,pe.th=[mmm]",
		"gr,pe=7,fu"} {
		spec := MustParse("sa%@5,sa,imb_sa", levels)
		whole, narrowed := newPlan(spec, engine.code, engine.machine), newPlan(spec, engine.code, engine.machine)
		look := narrowed.firstLook()
		tallies, err := engine.scan(t.Context(), []*plan{whole, look})
		if err != nil {
			t.Fatal(err)
		}
		narrowed.learn(look, tallies[1].arrange().total)
		second, err := engine.scan(t.Context(), []*plan{narrowed})
		if err != nil {
			t.Fatal(err)
		}
		if got, all := len(second[0].keys), len(tallies[0].keys); got > all/2 {
			t.Errorf("-b %s holds %d rows of %d", levels, got, all)
		}
		if !reflect.DeepEqual(second[0].arrange().table(), tallies[0].arrange().table()) {
			t.Errorf("-b %s changes with a first look", levels)
		}
	}
}

func TestPoolingChangesNothing(t *testing.T) {
	for _, e := range []*experiment.Experiment{fixture.Sampled(), fixture.Traced()} {
		engine, pooledSome := New(e, machine.New(e), true, nil), false
		for _, preset := range presets {
			for _, settings := range []string{"", "aggr_pe=sum,aggr_th=sum", "aggr_th=max,filter_input=pe>0"} {
				spec, err := Parse(Request{Preset: preset, Settings: []string{settings}, NoThresholds: true})
				if preset.parts != "" {
					continue
				} else if err != nil {
					t.Fatal(err)
				}
				pooled, plain := newPlan(spec, engine.code, engine.machine), newPlan(spec, engine.code, engine.machine)
				pooledSome = pooledSome || slices.Contains(pooled.pooled, true)
				clear(plain.pooled)
				tallies, err := engine.scan(t.Context(), []*plan{pooled, plain})
				if err != nil {
					t.Fatal(err)
				}
				if !reflect.DeepEqual(tallies[0].arrange().table(), tallies[1].arrange().table()) {
					t.Errorf("-O %s -s %s changes when it is pooled", preset.Name(), settings)
				}
			}
		}
		if !pooledSome {
			t.Error("nothing was pooled")
		}
	}
}
