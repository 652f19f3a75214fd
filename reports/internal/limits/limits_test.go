package limits

import (
	"math"
	"strings"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports/internal/fixture"
	"pat/reports/internal/machine"
)

// judged returns the rows by the name of their function.
func judged(t *testing.T, e *experiment.Experiment) map[string]Loop {
	testkit.Must(0, e.Check())
	rows := map[string]Loop{}
	for _, l := range testkit.Must(Of(t.Context(), e, machine.New(e))) {
		name, _, _ := strings.Cut(e.Loops[l.Index].Name, ".")
		rows[name] = l
		t.Logf("%s: %s; %s; %.2f s, at the ceiling %.2f; %+v", name, l.Limit, l.Why, l.Seconds, l.Ceiling, l.Costs)
	}
	return rows
}

func TestEachLimit(t *testing.T) {
	rows := judged(t, fixture.Limited())
	for name, want := range map[string]Limit{"triad": Bandwidth, "chase": Latency, "columns": Stride, "polynomial": Scalar,
		"normalise": Divide, "dot": Dependency, "filter": Branches, "decay": Calls, "block": Peak, "parse": Unknown} {
		if l := rows[name]; l.Limit != want || l.Ceiling <= 0 || l.Ceiling > l.Seconds || l.Why == "" {
			t.Errorf("%s is %+v, not %s", name, l, want)
		}
	}
}

type work = experiment.Work

const n = 1000 // the trips of a fixture's work

func streaming(reach, bytes, written int64) []experiment.Traffic {
	return []experiment.Traffic{{Pattern: experiment.UnitStride, Reach: reach, Lines: n * bytes / 64, Written: n * written / 64, Used: n * bytes}}
}

// alone is a run of one loop on so many PEs of a node.
func alone(pes int, nanoseconds float64, w work) *experiment.Experiment {
	b := fixture.New(experiment.Traced, pes, 1)
	b.Run.Ceilings = fixture.Ceilings()
	for i := range b.Processes {
		p := &b.Processes[i]
		p.Host, p.System, p.HighWater, p.Threads[0].Runnable = "node", 0, 1<<30, 0
	}
	b.Logged("f", 1e10, nanoseconds, w)
	return b.Experiment
}

func triad(workingSet int64) work {
	return work{Instructions: 7 * n, Loads: 2 * n, Stores: n, Arithmetic: 2 * n, Multiplies: n, Flops: 2 * n, Bytes: 24 * n,
		WorkingSet: workingSet, Traffic: streaming(workingSet, 24, 8)}
}

func TestVerdictsFollowTheEvidence(t *testing.T) {
	sparse := work{Instructions: 7 * n, Loads: 3 * n, Arithmetic: 2 * n, Multiplies: n, Flops: 2 * n, Bytes: 20 * n, Irregular: n,
		Gathers: n, Reduction: true, Mispredicts: n / 100, WorkingSet: 200 << 20, Traffic: streaming(200<<20, 12, 0)}
	search := work{Instructions: 9 * n, Loads: n, Bytes: 8 * n, Irregular: n, Recurrence: true, WorkingSet: 8 << 20,
		Path:    experiment.Chain{experiment.SimpleLink: 4 * n, experiment.LoadLink: n / 2, experiment.MissLink: n / 2},
		Traffic: []experiment.Traffic{{Pattern: experiment.Irregular, Reach: 8 << 20, Lines: n / 2, Used: 4 * n}}}
	search.Carried = search.Path
	branchy := search
	branchy.Path, branchy.Mispredicts, branchy.Choices = experiment.Chain{experiment.SimpleLink: n}, n/2, n
	column := work{Instructions: 6 * n, Loads: 2 * n, Arithmetic: n, Multiplies: n, Flops: 2 * n, Bytes: 16 * n, Reduction: true,
		Path: experiment.Chain{experiment.FMALink: n}, Carried: experiment.Chain{experiment.FMALink: n}, Strided: n, Stride: 8000,
		Swappable: true, WorkingSet: 8 << 20, Traffic: []experiment.Traffic{{Pattern: experiment.Strided, Reach: 8 << 20, Lines: n, Used: 8 * n}}}
	sweep := column
	sweep.Reduction, sweep.Recurrence = false, true
	clashing := triad(512 << 10)
	clashing.Strided, clashing.Stride = n, 2048
	clashing.Traffic = []experiment.Traffic{{Pattern: experiment.Strided, Reach: 512 << 10, Lines: n, Written: n, Used: 8 * n}}
	blocks := triad(300 << 20)
	blocks.Traffic[0].Early = blocks.Traffic[0].Lines
	learnt := triad(24 << 10)
	learnt.Mispredicts, learnt.Choices = n/2, n
	for _, c := range []struct {
		name        string
		pes         int
		nanoseconds float64
		work
		want Limit
	}{
		{"a triad in memory", 1, 1.4, triad(300 << 20), Bandwidth},
		{"the same in the first cache", 1, 0.5, triad(24 << 10), Scalar},
		{"in the second", 1, 0.5, triad(512 << 10), Scalar},
		{"far slower than its work", 1, 4, triad(24 << 10), Unknown},
		{"too slow for one core's bandwidth", 1, 6, triad(300 << 20), Unknown},
		{"but not for an eighth of the node's", 8, 6, triad(300 << 20), Bandwidth},
		{"as slow, in blocks that lie apart", 1, 6, blocks, Latency},
		{"a sum down a column", 1, 1.6, column, Stride},
		{"a recurrence down one", 1, 1.6, sweep, Stride},
		{"a stride of a power of two", 1, 20, clashing, Stride},
		{"a sparse product", 1, 1, sparse, Bandwidth},
		{"a search with no branch", 1, 9, search, Latency},
		{"the same, where others fill the last cache", 1, 50, search, Latency},
		{"a search with one", 1, 7, branchy, Branches},
		{"branches that the real predictor has learnt", 1, 0.5, learnt, Scalar},
	} {
		if l := judged(t, alone(c.pes, c.nanoseconds, c.work))["f"]; l.Limit != c.want {
			t.Errorf("%s is %s, not %s: %s", c.name, l.Limit, c.want, l.Why)
		}
	}
}

func TestRatesAreInCPUTime(t *testing.T) {
	e := alone(1, 1.5, triad(300<<20))
	thread := &e.Processes[0].Threads[0]
	values := e.Blocks[0].(experiment.MemoryBlock)[0].Values
	for _, wait := range []int64{0, 3} {
		thread.Runnable = time.Duration(wait) * thread.CPU
		for i := range values {
			if values[i].Metric == experiment.Time {
				values[i].Amount *= 1 + wait
			}
		}
		if l := judged(t, e)["f"]; math.Abs(l.GBs-16) > 0.01 || math.Abs(l.Cycles-4.5) > 0.01 || l.Limit != Bandwidth {
			t.Errorf("with %d parts of waiting for a core, it is %+v", wait, l)
		}
	}
}

func TestWhatCannotBeJudgedSaysWhy(t *testing.T) {
	faulting, unmeasured := alone(1, 12, triad(300<<20)), alone(1, 1.4, triad(300<<20))
	faulting.Processes[0].System, unmeasured.Run.Ceilings = 8*time.Second, nil
	for why, e := range map[string]*experiment.Experiment{"page faults take about 80%": faulting, "--calibrate": unmeasured} {
		if l := judged(t, e)["f"]; l.Limit != Unknown || !strings.Contains(l.Why, why) || l.Ceiling != l.Seconds || l.Flops != 2 {
			t.Errorf("%+v does not say %q", l, why)
		}
	}
}
