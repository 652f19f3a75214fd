package reports

import (
	"strings"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
)

func TestPublishedImbalance(t *testing.T) {
	for _, row := range []struct {
		pes, sum, most int64
		want           string
	}{{24, 1716, 745, "| 71.5 | 673.5 | 94.3% | f"}, {768, 56_414_899, 112_538, "| 73,456.9 | 39,081.1 | 34.8% | f"}} {
		b := fixture.New(experiment.Sampled, int(row.pes), 1)
		each := (row.sum - row.most) / (row.pes - 1)
		b.Add("f", experiment.Samples, row.most, row.sum-row.most-each*(row.pes-2), each)
		wantParts(t, tablesOf(t, b.Experiment, "-O samp_profile"), row.want)
	}
}

func TestChildrenOfAPEAreItsThreads(t *testing.T) {
	b := fixture.New(experiment.Sampled, 2, 1)
	b.Add("main", experiment.Samples, 100, 50)
	b.Run.PEs, b.Processes[1].PE, b.Processes[1].Child = 1, 0, true
	b.Processes[1].Start = b.Run.Start.Add(time.Second)
	b.Blocks = []experiment.Block{append(b.Blocks[0].(experiment.MemoryBlock), b.Blocks[1].(experiment.MemoryBlock)...)}
	wantParts(t, report(t, b.Experiment, "-f csv -d sa,pt,hm,ut -b th"), "0,150.0,13.001000,41.0,22.000000,Total",
		"1,50.0,,,,thread.1")
}

func TestEntriesToRegionsAreNoCalls(t *testing.T) {
	b := fixture.New(experiment.Traced, 1, 2)
	for path, calls := range map[string]int64{"main > f > parallel 1": 60, "main > f > parallel 2": 7,
		"main > g > parallel 3": 40} {
		b.Add(path, experiment.Calls, calls)
		b.AddValue(path, experiment.Value{Metric: experiment.Calls, Thread: 1}, calls)
	}
	b.Add("main > f", experiment.Calls, 60) // as conversion gives them to a function that was inlined
	b.Add("main > g", experiment.Calls, 20)
	wantParts(t, report(t, b.Experiment, "-f csv -d tr -b fu"), "1,60.0,f,", "1,20.0,g,")
}

func TestOpenMPBodyIsOneStepWithItsFunction(t *testing.T) {
	b := fixture.New(experiment.Sampled, 1, 1)
	b.Add("main > f > in libgomp.so.1 GOMP_parallel > f", experiment.Samples, 1)
	b.Add("main > f > f > parallel 1", experiment.Samples, 2)
	b.Add("main > f > f", experiment.Samples, 4)
	b.Add("main > f > in libgomp.so.1 GOMP_parallel > in libgomp.so.1 wait", experiment.Samples, 8)
	b.Add("main > inline g > g > parallel 2", experiment.Samples, 16)
	wantParts(t, report(t, b.Experiment, "-f folded"), "main;f 3\n", "main;f;f 4\n", "main;f;GOMP_parallel 8\n", "main;g 16\n")
	wantParts(t, report(t, b.Experiment, "-f folded -b fu,ca"), "f;main 3\n", "g;main 16\n")
	wantParts(t, report(t, b.Experiment, "-f folded -P"), "main;f;GOMP_parallel;f 1\n")
}

func TestOnlyWhatWasNotTimedIsEstimated(t *testing.T) {
	b := fixture.New(experiment.Traced, 1, 1)
	for _, name := range []string{"timed", "throttled"} {
		loop := name + " > loop " + name + ".LOOP.1"
		b.Add("main > "+name, experiment.Calls, 5)
		b.Add("main > "+name, experiment.Time, 1e9)
		b.Add("detached > "+loop, experiment.Calls, 1000)
		b.AddValue("main > "+loop, experiment.Value{Metric: experiment.Time, Estimated: true}, 2e9)
	}
	b.Add("detached > throttled", experiment.Calls, 95)
	wantParts(t, report(t, b.Experiment, "-f csv -d ti,tr -b fu"), "3.000000,5.0,timed,\n", "3.000000,100.0,throttled,estimated")
	wantParts(t, report(t, b.Experiment, "-f csv -d ti,tr -b ct"), ",5.0,main;timed,\n", ",,main;throttled,estimated")
	wantParts(t, report(t, b.Experiment, "-f csv -d tl,Lc -b lo"), "2.000000,1000.0,timed.LOOP.1,estimated")
}

func TestAliasesOfAnMPIRoutineShareARow(t *testing.T) {
	b := fixture.New(experiment.Sampled, 1, 1)
	const aliases = "MPI_COMM_RANK PMPI_Comm_rank mpi_comm_rank_ pmpi_comm_rank__ ompi_comm_rank_f mpi_comm_rank_f08_"
	for name := range strings.FieldsSeq(aliases) {
		b.Add("main > in libmpi.so.40 "+name, experiment.Samples, 1)
	}
	b.Add("main > in libmpi.so.40 ompi_request_wait", experiment.Samples, 1)
	wantParts(t, report(t, b.Experiment, "-f csv -d sa -b fu"), "1,6.0,MPI_Comm_rank,", "1,1.0,ompi_request_wait,")
}

func TestAdviceAndTablesAgreeOnAPausedRun(t *testing.T) {
	b := fixture.New(experiment.Sampled, 2, 1)
	b.Add("main", experiment.Samples, 500)
	child := &b.Processes[1]
	b.Run.PEs, child.PE, child.Child, child.Start = 1, 0, true, b.Run.Start.Add(time.Hour)
	b.Processes[0].Window = &experiment.Window{From: time.Hour, To: time.Hour + 12*time.Second, Parts: 1, Lifetime: 2 * time.Hour}
	b.Blocks = []experiment.Block{append(b.Blocks[0].(experiment.MemoryBlock), b.Blocks[1].(experiment.MemoryBlock)...)}
	wantParts(t, report(t, b.Experiment, ""), "Where the 12.0 s went", " 12.001000 |")
}

func TestNotesNameTheRuleOverPEs(t *testing.T) {
	wantParts(t, report(t, fixture.Sampled(), "-O profile_pe.th -s aggr_pe.th=sum"), "the sum over 4 PEs")
}
