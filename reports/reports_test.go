package reports

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
)

func wantParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "NOT "); strings.Contains(got, absent) == negated {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func TestFixturesAreValid(t *testing.T) {
	for name, run := range runs {
		if err := run().Check(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// Scripts count lines and characters, so this table is written out and is not among the golden files.
func TestLayout(t *testing.T) {
	b := fixture.New(experiment.Sampled, 4, 1)
	b.Add("main > grid::relax<>", experiment.Samples, 800, 680, 700)
	b.Add("main > residual", experiment.Samples, 312, 296)
	b.Add("main > in libmpi.so.40 MPI_Allreduce", experiment.Samples, 300, 140)
	wantParts(t, report(t, b.Experiment, ""), "\n\nNumber of PEs (MPI ranks):    4\n\n", "\nNumbers of Threads per PE:    1\n", `
Table 1:  Profile by Function

  Samp% |    Samp |  Imb. |  Imb. | Group
        |         |  Samp | Samp% |  Function
        |         |       |       |   PE=HIDE
`+"       "+`
 100.0% | 1,200.0 |    -- |    -- | Total
|----------------------------------------------------
|  85.0% | 1,020.0 |    -- |    -- | USER
||---------------------------------------------------
||  60.0% |   720.0 |  80.0 | 13.3% | grid::relax<>
||  25.0% |   300.0 |  12.0 |  5.1% | residual
||===================================================
|  15.0% |   180.0 | 120.0 | 53.3% | MPI
||---------------------------------------------------
||  15.0% |   180.0 | 120.0 | 53.3% | MPI_Allreduce
|====================================================
`)
}

func TestMistakesArePointedAt(t *testing.T) {
	for line, want := range map[string]string{
		"-d ti%,tme": "unknown column \"tme\"; did you mean \"time\"? pat-report -d -h lists them" +
			"\n  -d ti%,tme\n         ^",
		"-d imb_smples%":               "did you mean \"samples\"? pat-report -d -h lists them\n  -d imb_smples%\n         ^",
		"-d ti@lots":                   "must be a number, 0 or more, such as 0.95\n  -d ti@lots\n        ^",
		"-d imb_La":                    "La is not a sum",
		"-d Ln":                        "no column of numbers",
		"-b gr,funtion":                "did you mean \"function\"? pat-report -b -h lists them\n  -b gr,funtion\n        ^",
		"-b pe=[max,mim]":              "did you mean",
		"-b pe=[mmm":                   "lacks its closing ]",
		"-b fu=/a(/":                   "missing closing )",
		"-b th,pe.th":                  "as th has already",
		"-s aggr_th=summ":              "did you mean \"sum\"?\n  -s aggr_th=summ\n             ^",
		"-s pe=ALL,sort_by_pee=yes":    "did you mean \"sort_by_pe\"?",
		"-s percent":                   "percent needs a value: percent=absolute|relative|largest",
		"-s filter_input=pe<4&&rank>1": "\n  -s filter_input=pe<4&&rank>1\n                        ^",
		"-s apa_max_count=-1":          "whole number",
		"-O caltree":                   "did you mean \"calltree\"?",
		"-f jsn":                       "did you mean \"json\"?",
		"-f csv -O io":                 "holds one table",
	} {
		if _, err := New(optionsOf(t, line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v; want %s", line, err, want)
		}
	}
}

func TestKnownWordsWithNoUseWarnOnce(t *testing.T) {
	options := optionsOf(t, "-O acc_kern_stats -s ap2=x,ap2=y -f plot")
	var warnings []string
	options.Warn = func(message string) { warnings = append(warnings, message) }
	r, err := New(options)
	if err != nil || len(warnings) != 3 {
		t.Fatal(err, warnings)
	}
	var output strings.Builder
	if err := r.Write(t.Context(), &output, named(fixture.Sampled(), "run")); err != nil {
		t.Fatal(err)
	}
	wantParts(t, strings.Join(warnings, "\n")+output.String(), "acc_kern_stats", "key ap2", "plot", "Table 1:  Profile by Function\n")
}

func TestAnExportSaysThatItTakesNoFilter(t *testing.T) {
	options, warnings := optionsOf(t, "-f pprof -s filter_input=pe<2"), ""
	options.Warn = func(message string) { warnings += message }
	if _, err := New(options); err != nil {
		t.Fatal(err)
	}
	wantParts(t, warnings, "-s filter_input does nothing")
}

func TestSpellingsAgree(t *testing.T) {
	want := tablesOf(t, fixture.Traced(), "-d ti%@1,tr -b fu=/a|e/,pe=[max,min] -s sort_by_pe=yes")
	got := tablesOf(t, fixture.Traced(),
		`-d ' TIME% @ 1%, calls,' -b 'Function = /a|e/ , PE=[MAX, min]' -s "table.sort_by_pe = 'Yes'"`)
	if same := strings.NewReplacer("[MAX, min]", "[max,min]"); same.Replace(got) != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWarnings(t *testing.T) {
	b := fixture.New(experiment.Sampled, 6, 1)
	b.Add("main", experiment.Samples, 3)
	b.Add("cut too deep > f", experiment.Samples, 1)
	b.Run.PEs = 8
	for _, pe := range []int{1, 2, 3, 5} {
		b.Processes[pe].Ending = experiment.CutShort
	}
	b.Processes[0].Ending = experiment.Running
	b.Processes[4].Losses = map[string]int64{"the file could not grow": 1200}
	b.Notes = append(b.Notes, experiment.Note{Kind: experiment.MissingRank, Text: "No data.", PEs: []int{6, 7}})
	for _, name := range strings.Fields("a b c d e") {
		b.Notes = append(b.Notes, experiment.Note{Kind: experiment.RefusedFunction, Text: "Refused " + name})
	}
	top, details, _ := strings.Cut(report(t, b.Experiment, ""), "Table 1:")
	wantParts(t, top, "8  (6 recorded)", "still running on PE 0.", "cut short on PEs 1-3,5:", "Too few samples: 24.",
		"25% of the samples lack",
		"on PE 4: the file could not grow (1,200)", "No data. (PEs 6-7)", "Refused c", "NOT Refused d", "and 2 more")
	wantParts(t, details, "Exit Status:  0 for 1 PE, cut short for 4 PEs, running for 1 PE")
	wantParts(t, report(t, b.Experiment, "-v -O program_time"), "Refused e", "NOT Too few samples")
	wantParts(t, report(t, fixture.Sampled(), ""), "NOT WARNING")
}

func TestIdleHelpersAndABusyMachine(t *testing.T) {
	b := fixture.New(experiment.Traced, 1, 1)
	b.Add("main", experiment.Time, 1e9)
	b.Add("main", experiment.Samples, 100)
	process := &b.Processes[0]
	process.Threads[0].Runnable = process.Elapsed / 2
	process.Threads = append(process.Threads, experiment.Thread{CPU: time.Millisecond}, experiment.Thread{})
	wantParts(t, report(t, b.Experiment, ""), "per PE:    1  (and up to 2 mostly idle helpers)",
		"waited for a core 50% of the time")
	wantParts(t, report(t, b.Experiment, "-O samp_profile"), "NOT waited for a core")
}

func TestEmptyExperiments(t *testing.T) {
	none := fixture.New(experiment.Traced, 0, 0).Experiment
	for _, e := range []*experiment.Experiment{fixture.New(experiment.Sampled, 2, 1).Experiment, none} {
		for _, preset := range presetNames() {
			wantParts(t, report(t, e, "-O "+preset), "Table 1:", "NOT NaN")
			if got := report(t, e, "-f json -O "+preset); !json.Valid([]byte(got)) {
				t.Errorf("-O %s gives %s", preset, got)
			}
		}
	}
	wantParts(t, report(t, none, ""), "No data. It takes a traced run")
}

func TestWhereAdviceStands(t *testing.T) {
	whole := report(t, fixture.Sampled(), "")
	if at := strings.Index(whole, "\nObservation:  "); at < strings.Index(whole, "Table 1:") ||
		at > strings.Index(whole, "Table 2:") {
		t.Errorf("the findings do not follow the first table:\n%s", whole)
	}
	wantParts(t, report(t, fixture.Sampled(), "-O advice"), "\nObservation:  ", "\nMPI efficiency:  ", "NOT Table 1")
	wantParts(t, report(t, fixture.Sampled(), "-O ct"), "NOT Observation")
	if brief := report(t, fixture.Sampled(), "-f summary"); strings.Count(brief, "Observation:") != briefFindings ||
		strings.Count(brief, "\n") > 65 {
		t.Errorf("the summary is not one screen with three findings:\n%s", brief)
	}
	imported := fixture.Sampled()
	imported.Run.Imported = true
	wantParts(t, report(t, imported, "-O advice"), "\nObservation:  ", "NOT Where the")
	if _, err := New(optionsOf(t, "-O advice -f csv")); err == nil {
		t.Error("findings were taken for a table")
	}
}

func TestRankOrderIsSaved(t *testing.T) {
	b := fixture.New(experiment.Sampled, 4, 1)
	for pe := range 4 {
		bytes := make([]int64, 4)
		bytes[pe] = 1000
		b.Add(fmt.Sprint("main > MPI MPI_Send > size 2 > peer ", (pe+2)%4), experiment.BytesSent, bytes...)
	}
	options, saved := optionsOf(t, "-O mpi_rank_order"), map[string]string{}
	options.Save = func(name string, content []byte) error { saved[name] = string(content); return nil }
	r, _ := New(options)
	var output strings.Builder
	if err := r.Write(t.Context(), &output, named(b.Experiment, "run")); err != nil {
		t.Fatal(err)
	}
	wantParts(t, output.String(), "cuts them by 100%", "4,000 |", "(rank_order.openmpi was written here)", "NOT Observation")
	wantParts(t, saved["MPICH_RANK_ORDER.Pat"], "0,2\n", "1,3\n")
	wantParts(t, report(t, b.Experiment, "-O mpi_sm_rank_order -f csv"), "1,0,0.0,100.0,Proposed,")
}

func TestFailuresAreReturned(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	e := fixture.Sampled()
	e.Blocks[0].(experiment.MemoryBlock)[0].Logs = []experiment.Log{experiment.LogOf(0, experiment.Event{Length: 1})}
	for _, format := range Formats() {
		if err := mustNew(t, "-f "+format).Write(t.Context(), full, named(e, "run")); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("-f %s on a full disk gives %v", format, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := mustNew(t, "").Write(ctx, io.Discard, named(fixture.Sampled(), "run")); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt gives %v", err)
	}
}

func BenchmarkTenThousandRanks(b *testing.B) {
	in := named(fixture.Large(10_000), "run")
	for _, line := range []string{"", "-O ct", "-O load_balance_function"} {
		b.Run(line, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := mustNew(b, line).Write(b.Context(), io.Discard, in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestSummaryObeysTheSettings(t *testing.T) {
	wantParts(t, report(t, fixture.Sampled(), "-f summary -s gr=MPI"), "| MPI_Allreduce\n", "NOT | residual\n")
}

func TestWhatEveryProgramDoesIsLeftOut(t *testing.T) {
	b := fixture.New(experiment.Sampled, 1, 1)
	b.Add("main", experiment.Samples, 500)
	b.Add("cut "+experiment.CutAtThreadEnd, experiment.Samples, 1)
	for metric, amount := range map[experiment.Metric]int64{experiment.BytesRead: 87, experiment.Calls: 1,
		experiment.Time: 3000} {
		b.Add("main > IO read > file UTC", metric, amount)
	}
	b.Add("main > parallel 1", experiment.TeamTime, 1e9)
	wantParts(t, report(t, b.Experiment, ""), "NOT File Input", "NOT OpenMP Regions", "NOT Cut stacks",
		"with 1 for the last moments")
	wantParts(t, report(t, b.Experiment, "-f summary"), "NOT I/O Read Rate")
	wantParts(t, report(t, b.Experiment, "-T"), "File Input")
	wantParts(t, report(t, b.Experiment, "-O io -f text"), "| UTC\n")
	wantParts(t, report(t, fixture.Sampled(), "-f summary"), "I/O Read Rate")
}

// countedBlock counts the readings of its values.
type countedBlock struct {
	experiment.Block
	readings *atomic.Int64
}

func (b countedBlock) Values(visit func(int, []experiment.Value) error) error {
	b.readings.Add(1)
	return b.Block.Values(visit)
}

func TestTheDefaultReportReadsTheValuesOnce(t *testing.T) {
	e, readings := fixture.Large(640), new(atomic.Int64)
	for i, block := range e.Blocks {
		e.Blocks[i] = countedBlock{block, readings}
	}
	wantParts(t, report(t, e, ""), "Observation:")
	if got, want := int(readings.Load()), len(e.Blocks)+1; got != want { // and the block of the slowest PE again
		t.Errorf("%d blocks were read, not %d", got, want)
	}
}
