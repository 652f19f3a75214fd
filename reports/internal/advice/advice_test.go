package advice

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	x "pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/fixture"
	"pat/reports/internal/scan"
	"pat/reports/internal/summary"
)

// job is a run of ten seconds on a quiet machine.
type job struct{ *fixture.Builder }

const (
	second = int64(time.Second)
	sweep  = "main > line main.c:2 > sweep > parallel 1 > line work.c:20"
)

func newJob(pes, threads int) job {
	j := job{fixture.New(x.Sampled, pes, threads)}
	j.each(func(p *x.Process) {
		p.Elapsed, p.User, p.System = 10*time.Second, time.Duration(threads)*10*time.Second, 0
		for i := range p.Threads {
			p.Threads[i] = x.Thread{Worker: i > 0, Elapsed: p.Elapsed, CPU: p.Elapsed, Cores: fmt.Sprint(p.PE*threads + i)}
		}
	})
	return j
}

func (j job) each(change func(*x.Process)) {
	for i := range j.Processes {
		change(&j.Processes[i])
	}
}

func scaled(factor float64, amounts []float64) (list []int64) {
	for _, amount := range amounts {
		list = append(list, int64(math.Round(amount*factor)))
	}
	return list
}

// compute gives a function some seconds of each PE.
func (j job) compute(function string, seconds ...float64) {
	j.Add("main > line main.c:1 > "+function+" > line work.c:7", x.Samples, scaled(100, seconds)...)
}

// mpi gives a call some seconds of each PE, in which it polls.
func (j job) mpi(call string, calls int64, seconds ...float64) string {
	path := "main > line main.c:9 > " + call
	j.Add(path, x.Calls, calls)
	j.Add(path, x.Time, scaled(1e9, seconds)...)
	j.Add(path, x.Samples, scaled(100, seconds)...)
	return path
}

// write gives a file some seconds of each PE, in which it is blocked.
func (j job) write(calls, bytes int64, seconds ...float64) {
	const path = "main > line main.c:30 > IO write > file /data/out"
	j.Add(path, x.Time, scaled(1e9, seconds)...)
	j.Add(path, x.Calls, scaled(float64(calls)/seconds[0], seconds)...)
	j.Add(path, x.BytesWritten, scaled(float64(bytes)/seconds[0], seconds)...)
	j.each(func(p *x.Process) { p.Threads[0].CPU -= time.Duration(seconds[min(p.PE, len(seconds)-1)] * 1e9) })
}

// region runs a team for some seconds, of which each thread works a part.
func (j job) region(teams int64, seconds float64, work ...float64) {
	const path = sweep
	j.Add(path, x.Teams, teams)
	j.Add(path, x.TeamTime, int64(seconds*1e9))
	j.Add(path, x.TeamImbalance, int64(1e9*(slices.Max(work)-(work[0]+work[1])/2)))
	for thread, own := range work {
		for metric, amount := range map[x.Metric]float64{x.TeamEntries: float64(teams), x.TeamWork: own * 1e9,
			x.TeamWait: (seconds - own) * 1e9, x.Samples: own * 100} {
			j.AddValue(path, x.Value{Metric: metric, Thread: int32(thread)}, int64(amount))
		}
	}
}

func (j job) function(path string) *x.Function { return &j.Functions[j.Contexts[j.Context(path)].Ref] }

func (j job) loop(facts x.Loop) job {
	j.Add("main > relax > loop relax.LOOP.1.li.3 > line work.c:4", x.Samples, 1000)
	facts.Name, facts.Function, facts.Parent, facts.Line, facts.Innermost = j.Loops[0].Name, j.Loops[0].Function, none, none, true
	j.Loops[0] = facts
	return j
}

func (j job) judge(t *testing.T) (*document.Verdict, []document.Finding) {
	t.Helper()
	survey := NewSurvey(summary.NewRun(j.Experiment, "my run", ""))
	if err := scan.Values(t.Context(), j.Blocks, nil, survey); err != nil {
		t.Fatal(err)
	}
	verdict, findings, err := survey.Judge(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if total := sum(verdict.Parts, func(p document.Part) float64 { return p.Seconds }); math.Abs(total-verdict.Elapsed) > 1e-4 {
		t.Errorf("the parts do not add up: %+v", verdict)
	}
	return verdict, findings
}

func either[T any](faulty bool, fault, fixed T) T {
	if faulty {
		return fault
	}
	return fixed
}

// A plant makes a job with a fault, or its fixed twin.
type plant struct {
	kind     string
	pes      int
	threads  int
	seconds  float64
	mentions string
	make     func(j job, faulty bool)
}

var plants = []plant{
	{"taking-turns", 2, 1, 3, "relax", func(j job, faulty bool) {
		j.Run.Trace = new(x.Trace)
		j.compute("relax", either(faulty, 7., 10))
		j.Add("main > line main.c:1 > relax > line work.c:7", x.CriticalTime, 5*second)
		j.Add(j.mpi("MPI MPI_Allreduce", 100, either(faulty, 3., 0)), x.LateMemberTime, either(faulty, 3*second, 0))
	}},
	{"missing-rank", 2, 1, 0, "2 of 8", func(j job, faulty bool) {
		j.compute("relax", 10)
		j.Run.PEs = either(faulty, 8, 2)
	}},
	{"few-samples", 1, 1, 0, "INTERVAL=1000", func(j job, faulty bool) { j.compute("relax", either(faulty, 0.3, 10)) }},
	{"cut-stacks", 1, 1, 0, "30%", func(j job, faulty bool) {
		j.compute("relax", 7)
		j.Add(either(faulty, "cut too deep", "main")+" > solve > line work.c:9", x.Samples, 300)
	}},
	{"nameless-code", 1, 1, 0, "perf map", func(j job, faulty bool) {
		j.Add("main > line main.c:1 > "+either(faulty, x.NamelessCode, "relax")+" > line work.c:7", x.Samples, 1000)
	}},
	{"no-debug-info", 1, 1, 0, "in libsolver.so", func(j job, faulty bool) {
		j.Add("main > in libsolver.so solve", x.Samples, 1000)
		j.Modules[1].DebugInfo = !faulty
	}},
	{"rank-imbalance", 4, 1, 3, "imbalance in chemistry", func(j job, faulty bool) {
		j.compute("relax", 5)
		j.compute("chemistry", either(faulty, []float64{1, 5, 1}, []float64{5})...)
		j.mpi("MPI_SYNC MPI_Allreduce(sync)", 10, either(faulty, []float64{4, 0, 4}, []float64{0})...)
	}},
	{"slow-node", 8, 1, 2.25, "--exclude=node0", func(j job, faulty bool) {
		j.compute("relax", either(faulty, []float64{6, 6, 4.2}, []float64{6})...)
		j.compute("chemistry", either(faulty, []float64{4, 4, 2.8}, []float64{4})...)
		j.mpi("MPI MPI_Wait", 10, either(faulty, []float64{0, 0, 3}, []float64{0})...)
	}},
	{"small-messages", 2, 1, 4, "8 bytes", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 6, 9.9))
		messages := either[int64](faulty, 2e6, 100)
		path := j.mpi("MPI MPI_Send", messages, either(faulty, 4, 0.1)) + either(faulty, " > size 0", " > size 4") + " > peer 1"
		j.Add(path, x.Messages, messages)
		j.Add(path, x.BytesSent, 16e6)
	}},
	{"collectives", 4, 1, 3, "combine several", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 7, 9.9))
		j.mpi("MPI MPI_Allreduce", 1e5, either(faulty, 3, 0.1))
	}},
	{"mpi-waits", 4, 1, 3, "-O mpi_rank_order 'my run'", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 7, 9.9))
		j.Add(j.mpi("MPI MPI_Sendrecv", 100, either(faulty, 3, 0.1))+" > size 6 > peer 0", x.BytesSent, 1e10)
	}},
	{"openmp-imbalance", 1, 2, 4, "sweep", func(j job, faulty bool) { j.region(10, 10, 10, either(faulty, 2, 9.9)) }},
	{"openmp-serial", 1, 2, 3, "Serial work in setup", func(j job, faulty bool) {
		serial := either(faulty, 6, 0.5)
		j.compute("setup", serial)
		j.region(10, 10-serial, 10-serial, 10-serial)
	}},
	{"openmp-small-regions", 1, 2, 6, "1,000,000 times", func(j job, faulty bool) {
		j.region(either[int64](faulty, 1e6, 100), 10, either(faulty, 4, 9.9), either(faulty, 4, 9.9))
	}},
	{"openmp-locks", 1, 2, 4, "held by update, work.c:44", func(j job, faulty bool) {
		j.region(10, 10, either(faulty, 6, 9.9), either(faulty, 6, 9.9))
		j.Add(sweep, x.TeamQueue, either(faulty, 8*second, 1))
		j.Add(sweep+" > OMP GOMP_critical_start > PTHREAD "+x.HeldBy+" > update > line work.c:44", x.LockHeld, either(faulty, 8*second, 1))
	}},
	{"openmp-waits", 1, 2, 4, "40%", func(j job, faulty bool) { j.region(10, 10, either(faulty, 6, 9.9), either(faulty, 6, 9.9)) }},
	{"shared-cores", 2, 1, 5, "2 busy threads may use only 1 core", func(j job, faulty bool) {
		if j.compute("relax", either(faulty, 5.0, 10)); faulty {
			j.each(func(p *x.Process) {
				p.Threads[0].CPU, p.Threads[0].Runnable, p.Threads[0].Cores = p.Elapsed/2, p.Elapsed/2, "3"
			})
		}
	}},
	{"small-io", 1, 1, 4, "write on out, with 16 bytes", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 6, 9.9))
		j.write(either[int64](faulty, 1e6, 16), 16e6, either(faulty, 4, 0.1))
	}},
	{"one-rank-io", 4, 1, 1.5, "PE 0 spends 2.00 s", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 8, 9.5))
		j.write(100, 1e9, either(faulty, []float64{2, 0}, []float64{0.5})...)
		j.mpi("MPI_SYNC MPI_Barrier(sync)", 10, either(faulty, []float64{0, 2}, []float64{0})...)
	}},
	{"slow-io", 2, 1, 4, "25 MiB a second", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 6, 9.9))
		j.write(100, 100<<20, either(faulty, 4, 0.1))
	}},
	{"formatted-io", 1, 1, 4, "fprintf", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 6, 9.9))
		j.Add("main > line main.c:3 > in libc.so.6 fprintf > in libc.so.6 hack_digit", x.Samples, either[int64](faulty, 400, 10))
	}},
	{"blocked", 1, 1, 4, "pat-stack app+pat", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 6.0, 10))
		j.Processes[0].Threads[0].CPU -= either(faulty, 4*time.Second, 0)
	}},
	{"lock-contention", 1, 1, 4, "held by update, work.c:44", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 6.0, 10))
		const wait = "main > line main.c:3 > in libc.so.6 pthread_mutex_lock"
		j.Processes[0].Threads[0].CPU -= either(faulty, 4*time.Second, 0)
		j.Add(wait, x.LockWait, either(faulty, 4*second, 1))
		j.Add(wait+" > PTHREAD "+x.HeldBy+" > update > line work.c:44", x.LockHeld, either(faulty, 4*second, 1))
	}},
	{"open-wait", 1, 1, 0, "read (main, main.c:3)", func(j job, faulty bool) {
		j.compute("relax", 10)
		j.Add("main > line main.c:3 > in libc.so.6 read", x.OpenWaits, 1)
		j.Processes[0].Ending = either(faulty, x.CutShort, x.Exited)
	}},
	{"page-faults", 1, 1, 3, "MALLOC_TRIM_THRESHOLD_", func(j job, faulty bool) {
		if j.compute("relax", 10); faulty {
			j.each(func(p *x.Process) { p.User, p.System, p.MinorFaults = 7*time.Second, 3*time.Second, 2e6 })
		}
	}},
	{"system-time", 1, 1, 3, "getppid", func(j job, faulty bool) {
		if j.compute("relax", either(faulty, 7.0, 10)); faulty {
			j.Add("main > line main.c:3 > in libc.so.6 getppid", x.Samples, 300)
			j.Add("main > line main.c:3 > in libc.so.6 getppid", x.SystemCallSamples, 280)
			j.each(func(p *x.Process) { p.User, p.System = 7*time.Second, 3*time.Second })
		}
	}},
	{"allocation", 1, 1, 4, "main.c 3", func(j job, faulty bool) {
		j.compute("relax", either(faulty, 6, 9.9))
		j.Add("main > line main.c:3 > inline resize > line vector.h:80 > in libc.so.6 malloc", x.Samples,
			either[int64](faulty, 400, 10))
	}},
}

func TestEachFaultComesFirstAndItsTwinHasNone(t *testing.T) {
	for _, rule := range slices.Concat(doubts, allFaults) {
		plants := slices.Concat(plants, devicePlants)
		i := slices.IndexFunc(plants, func(p plant) bool { return p.kind == rule.kind })
		if i < 0 {
			t.Errorf("no test plants %s", rule.kind)
			continue
		}
		p := plants[i]
		faulty, fixed := newJob(p.pes, p.threads), newJob(p.pes, p.threads)
		p.make(faulty, true)
		p.make(fixed, false)
		_, findings := faulty.judge(t)
		first := findings[0]
		words := fmt.Sprint(first.Title, first.Text, first.Advice, first.Command)
		if first.Place != nil {
			words += fmt.Sprint(first.Place.Function, first.Place.File, " ", first.Place.Line)
		}
		if first.Kind != p.kind || math.Abs(first.Seconds-p.seconds) > 0.04 ||
			!strings.Contains(words, p.mentions) || p.seconds > 0 && len(withoutSummary(findings)) > 1 {
			t.Errorf("%s: want it alone, with %g s and %q; got %+v", p.kind, p.seconds, p.mentions, findings)
		}
		if _, findings := fixed.judge(t); len(findings) != 1 || findings[0].Kind != NotJudged {
			t.Errorf("%s: the twin has %+v", p.kind, findings)
		}
	}
}

// withoutSummary drops what follows the faults of any run with no logs.
func withoutSummary(findings []document.Finding) []document.Finding {
	return filter(findings, func(f document.Finding) bool { return f.Kind != NotJudged || f.Kind == findings[0].Kind })
}

func wantKinds(t *testing.T, j job, want string) {
	t.Helper()
	var kinds []string
	_, findings := j.judge(t)
	for _, f := range withoutSummary(findings) {
		kinds = append(kinds, f.Kind)
	}
	if got := strings.Join(kinds, " "); got != want {
		t.Errorf("got %s, want %s: %+v", got, want, findings)
	}
}

func TestFaultsAreRankedAfterDoubts(t *testing.T) {
	j := newJob(1, 1)
	j.Run.PEs = 2
	j.compute("relax", 3)
	j.write(1e6, 16e6, 2)
	j.Add("main > line main.c:3 > in libc.so.6 malloc", x.Samples, 500)
	wantKinds(t, j, "missing-rank allocation small-io")
}

func TestABusyMachineIsNoFaultOfTheProgram(t *testing.T) {
	ranks := newJob(2, 1)
	ranks.compute("relax", 4)
	ranks.Add("main > MPI MPI_Allreduce", x.Calls, 100)
	ranks.Add("main > MPI MPI_Allreduce", x.Time, 2*second, 5*second)
	ranks.each(func(p *x.Process) { p.Threads[0].CPU, p.Threads[0].Runnable = 4*time.Second, 6*time.Second })
	wantKinds(t, ranks, "not-judged busy-machine")

	// Both threads take 500 samples, and one of them waits for a core in mid-body.
	threads := newJob(1, 2)
	threads.region(10, 10, 10, 5)
	threads.Add(sweep, x.Samples, -500)
	threads.Processes[0].Threads[0].CPU, threads.Processes[0].Threads[0].Runnable = 5*time.Second, 5*time.Second
	wantKinds(t, threads, "not-judged busy-machine")
}

func TestALoopIsNotBlamedForItsPageFaults(t *testing.T) {
	j := newJob(1, 1).loop(x.Loop{LongStride: 4800})
	j.each(func(p *x.Process) { p.User, p.System, p.MinorFaults = time.Second/2, 19*time.Second/2, 5e6 })
	wantKinds(t, j, "page-faults")
}

func TestMallocIsNoCureForFaultsInStaticArrays(t *testing.T) {
	for static, want := range map[int64]string{0: "GLIBC_TUNABLES", 8 << 30: "madvise"} {
		j := newJob(1, 1)
		j.compute("relax", 10)
		j.each(func(p *x.Process) {
			p.User, p.System, p.MinorFaults, p.HighWater = 7*time.Second, 3*time.Second, 2e6, 8<<30
		})
		j.Modules[0].Static = static
		if f := j.first(t, "page-faults", want); len(f.Remedies) != either(static > 0, 0, 1) {
			t.Errorf("got %+v", f)
		}
	}
}

func TestSystemTimeIsNotLaidToARoutineThatIsOnlyHot(t *testing.T) {
	j := newJob(1, 1)
	j.compute("relax", 4)
	j.Add("main > line main.c:3 > in libm.so.6 fetestexcept", x.Samples, 600)
	j.each(func(p *x.Process) { p.User, p.System = 7*time.Second, 3*time.Second })
	if _, findings := j.judge(t); findings[0].Kind != "system-time" || findings[0].Place != nil ||
		strings.Contains(findings[0].Text, "fetestexcept") {
		t.Errorf("got %+v", findings)
	}
}

func TestNoSavingExceedsTheTimeThatItIsAbout(t *testing.T) {
	for _, rule := range allFaults {
		if rule.of == nil {
			t.Errorf("%s has no subject", rule.kind)
		}
	}
	// Half of 2 s of CPU time, stretched by 8 s of waiting for a core, would be 5 s.
	j := newJob(1, 1)
	j.compute("relax", 1)
	j.Add("main > line main.c:3 > in libc.so.6 malloc", x.Samples, 100)
	j.each(func(p *x.Process) {
		p.User, p.Threads[0].CPU, p.Threads[0].Runnable = 2*time.Second, 2*time.Second, 8*time.Second
	})
	if _, findings := j.judge(t); findings[0].Kind != "allocation" || findings[0].Seconds > 2.001 {
		t.Errorf("got %+v", findings)
	}
}

func TestALoopIsNotBlamedForTheCountingOfItsCalls(t *testing.T) {
	j := newJob(1, 1).loop(x.Loop{LongStride: 4800})
	j.Notes = append(j.Notes, x.Note{Kind: x.CostlyWrappers, Text: "Counting took long."})
	wantKinds(t, j, "not-judged")
}

func TestTimeInWriteIsNotFormatting(t *testing.T) {
	j := newJob(1, 1)
	j.Add("main > line main.c:3 > in libc.so.6 fflush > in libc.so.6 __GI___libc_write", x.Samples, 1000)
	wantKinds(t, j, "not-judged")
}

func TestFormattingBesideASlowFileIsNotBlockedTime(t *testing.T) {
	j := newJob(1, 1)
	j.write(10, 1e9, 6)
	j.Add("main > line main.c:3 > in libc.so.6 fprintf", x.Samples, 400)
	wantKinds(t, j, "slow-io formatted-io")
}

func TestSpinningForACriticalSectionIsWaiting(t *testing.T) {
	for routine, want := range map[string]string{"GOMP_critical_start": "openmp-waits", "GOMP_parallel": "not-judged"} {
		j := newJob(1, 2)
		j.region(10, 10, 10, 10)
		j.Add(sweep, x.Samples, -900)
		j.Add(sweep+" > in libgomp.so.1 "+routine, x.Samples, 900)
		wantKinds(t, j, want)
	}
}

// Two threads have a worker each, and a team for 5 s of the 10. Only when they run at once is half of the run serial.
func TestTeamsOfSeveralThreads(t *testing.T) {
	for serial, want := range map[int64]float64{0: 1, 5: 25. / 40} {
		j := newJob(1, 4)
		j.Processes[0].Threads[2].Worker = false
		j.Add("main", x.SerialTime, serial*second)
		for thread := range int32(4) {
			amounts := map[x.Metric]int64{x.TeamEntries: 1, x.TeamWork: 5 * second, x.Samples: 500}
			if thread%2 == 0 {
				amounts[x.Teams], amounts[x.TeamTime] = 1, 5*second
			}
			for metric, amount := range amounts {
				j.AddValue(sweep, x.Value{Metric: metric, Thread: thread}, amount)
			}
		}
		if verdict, _ := j.judge(t); math.Abs(verdict.Efficiencies[0].Value-want) > 1e-9 {
			t.Errorf("with %d s serial, got %+v", serial, verdict.Efficiencies)
		}
	}
}

func TestANodeWithMoreOfOneKindOfWorkIsNotSlow(t *testing.T) {
	j := newJob(8, 1)
	j.compute("relax", 5)
	j.compute("chemistry", 5, 5, 1)
	j.mpi("MPI MPI_Wait", 10, 0, 0, 4)
	wantKinds(t, j, "rank-imbalance")
}

func TestWaitingForAChildOrAThreadIsNotBlocked(t *testing.T) {
	j := newJob(1, 2)
	threads := j.Processes[0].Threads
	threads[0].CPU, threads[1].Worker = time.Millisecond, false
	j.AddValue("relax > line work.c:1", x.Value{Metric: x.Samples, Thread: 1}, 1000)
	wantKinds(t, j, "not-judged")
}

func TestThreadsThatTakeTurnsComputeNoLongerThanTheyRan(t *testing.T) {
	j := newJob(1, 2)
	j.Processes[0].User = 2 * time.Second
	for i := range 2 {
		j.Processes[0].Threads[i] = x.Thread{CPU: time.Second, Runnable: 4 * time.Second}
	}
	if verdict, _ := j.judge(t); verdict.Parts[0].Key != "compute" || verdict.Parts[0].Seconds > 2.001 {
		t.Errorf("got %+v", verdict.Parts)
	}
}

func TestEfficiencies(t *testing.T) {
	j := newJob(2, 2)
	j.mpi("MPI MPI_Init", 1, 1)
	j.mpi("MPI MPI_Recv", 1, 1, 5)
	j.region(10, 4, 3, 1)
	verdict, _ := j.judge(t)
	// Ranks are useful for 8 and 4 of 9 s. On average 2 s of that is serial, and the threads have 12 s in all.
	want := map[string]float64{"load_balance": 6. / 8, "communication": 8. / 9, "parallel": 6. / 9,
		"openmp_serial": 10. / 12, "openmp_load_balance": 8. / 10, "openmp_scheduling": 6. / 8, "openmp_parallel": 6. / 12}
	for _, e := range verdict.Efficiencies {
		if math.Abs(e.Value-want[e.Key]) > 1e-9 || e.Key != "openmp_load_balance" && e.Low != (want[e.Key] < 0.8) {
			t.Errorf("got %+v, want %g", e, want[e.Key])
		}
	}
	if len(verdict.Efficiencies) != len(want) {
		t.Errorf("got %+v", verdict.Efficiencies)
	}
}
