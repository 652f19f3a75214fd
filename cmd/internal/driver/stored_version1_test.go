package driver_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pat/cmd/internal/commands"
	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports/jobs"
)

// A test here that fails means that users' files no longer open. See testdata/version1/README.md.

// metrics gives the stored numbers their names, apart from the code that is being tested.
var metrics = map[experiment.Metric]string{
	0: "samples", 1: "time", 2: "calls", 3: "trips", 4: "trip entries", 5: "least trips", 6: "most trips", 7: "messages",
	8: "bytes sent", 9: "bytes read", 10: "bytes written", 1000: "first counter",
}

// totals sums each metric over the run, and under "name metric" for the nearest function or loop.
func totals(e *experiment.Experiment) map[string]int64 {
	sums := map[string]int64{"processes": int64(len(e.Processes))}
	for _, block := range e.Blocks {
		testkit.Must(0, block.Values(func(_ int, values []experiment.Value) error {
			for _, v := range values {
				sums[metrics[v.Metric]] += v.Amount
				sums[nameOf(e, v.Context)+" "+metrics[v.Metric]] += v.Amount
			}
			return nil
		}))
		testkit.Must(0, block.Timelines(func(_ int, timeline experiment.Timeline) error {
			for _, timed := range timeline.Samples {
				sums["samples in time"] += timed.Count
			}
			return nil
		}))
		for _, l := range testkit.Must(block.Logs()) {
			testkit.Must(0, l.Each(func(*experiment.Event) { sums["events"]++ }))
		}
	}
	return sums
}

func nameOf(e *experiment.Experiment, id experiment.ContextID) string {
	for c := e.Contexts[id]; c.Kind != experiment.KindRoot; c = e.Contexts[c.Parent] {
		switch c.Kind {
		case experiment.KindFunction:
			return e.Functions[c.Ref].Name
		case experiment.KindLoop:
			return e.Loops[c.Ref].Name
		}
	}
	return "root"
}

func expect(t *testing.T, e *experiment.Experiment, wanted ...map[string]int64) {
	t.Helper()
	got := totals(e)
	for _, want := range wanted {
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if got[name] != want[name] {
				t.Errorf("%s: %d, not %d", name, got[name], want[name])
			}
		}
	}
	for _, note := range e.Notes {
		if note.Kind == experiment.DamagedFile || note.Kind == experiment.MissingRank {
			t.Errorf("a note: %s", note.Text)
		}
	}
	for _, view := range views {
		if _, err := report(e, view); err != nil && e.Run.Mode == experiment.Traced {
			t.Errorf("%+v: %v", view, err)
		}
	}
}

// The counts follow from ring.c. The samples, times and faults are what the run measured.
var traced = map[string]int64{
	"processes": 2, "MPI_Sendrecv calls": 400, "MPI_Sendrecv messages": 400, "MPI_Sendrecv bytes sent": 400 * 1024,
	"MPI_Allreduce calls": 400, "MPI_Allreduce(sync) calls": 400, "write calls": 16, "write bytes written": 16 * 4096,
	"samples": 227, "samples in time": 227, "events": 1646, "first counter": 4941, "MPI_Sendrecv time": 3730503291,
}

func TestRawFilesOfVersion1(t *testing.T) {
	directory := t.TempDir()
	testkit.Must(0, os.CopyFS(directory, os.DirFS(version1+"traced")))
	e := testkit.Must(open(t, directory))
	// The program is gone, so its functions and loops go by their numbers.
	expect(t, e, traced, map[string]int64{
		"ring+apa+function.0 calls": 400, "ring+apa+function.1 calls": 400, "ring+apa+function.2 calls": 2,
		"ring+apa+loop.4 calls": 400, "ring+apa+loop.5 calls": 2, "ring+apa+loop.6 calls": 2,
	})
	index := testkit.Must(open(t, version1+"traced.ap2"))
	for i, p := range e.Processes {
		if want := index.Processes[i]; p.Host != "node1" || p.Ending != experiment.Exited || !p.Start.Equal(want.Start) ||
			p.Elapsed != want.Elapsed || p.User != want.User || p.HighWater != want.HighWater || p.Threads[0] != want.Threads[0] {
			t.Errorf("process %d is %+v, not %+v", i, p, want)
		}
	}
}

func TestIndexesOfVersion1(t *testing.T) {
	e := testkit.Must(open(t, version1+"traced.ap2"))
	expect(t, e, traced, map[string]int64{
		"relax calls": 400, "exchange calls": 400, "save calls": 2, "relax.LOOP.1.li.11 calls": 400,
		"relax.LOOP.1.li.11 trips": 200*399999 + 200*199999, "save.LOOP.1.li.23 trips": 16, "time": 9978778720,
	})
	if line, _ := e.Sources[0].Text(12); !strings.Contains(line, "sum += grid[i]") {
		t.Errorf("line 12 is %q", line)
	}
	if run := e.Run; run.Mode != experiment.Traced || run.PEs != 2 || run.Original != "/tmp/pat/run/ring" || !run.UsesMPI ||
		run.Interval != 10*time.Millisecond || !slices.Equal(run.Counters, []string{"page-faults"}) {
		t.Errorf("the run is %+v", run)
	}
	expect(t, testkit.Must(open(t, version1+"sampled.ap2")), map[string]int64{
		"processes": 2, "samples": 223, "samples in time": 223, "relax.LOOP.1.li.11 samples": 76,
	})
}

func TestPlanOfVersion1(t *testing.T) {
	t.Setenv("PAT_BUILD_OPTIONS", "")
	r := testkit.Must(commands.ParseBuild([]string{"-O", version1 + "build-options.apa"}))
	var names []string
	for _, word := range slices.Concat(r.Targets.Functions, r.Targets.Loops) {
		names = append(names, word.Text)
	}
	slices.Sort(names)
	const want = "/tmp/pat/run/ring ring+apa true [mpi] [exchange main main.LOOP.1.li.32 relax relax.LOOP.1.li.11] []"
	if got := fmt.Sprintln(r.Program, r.Output, r.Trace, r.Groups, names, r.Warnings); got != want+"\n" {
		t.Errorf("got %s", got)
	}
}

func TestJobRecordOfVersion1(t *testing.T) {
	stored := testkit.Must(os.ReadFile(version1 + "log/step.json"))
	var record jobs.Record
	var before, after map[string]any
	testkit.Must(0, json.Unmarshal(stored, &record))
	testkit.Must(0, json.Unmarshal(stored, &before))
	testkit.Must(0, json.Unmarshal(testkit.Must(json.Marshal(record)), &after))
	if lost := lacking(before, after); lost != "" {
		t.Errorf("the record has lost%s", lost)
	}
	list := answer(t, version1+"log", "csv", jobs.Request{List: true})
	for _, want := range []string{",1001,", ",physics,", ",ring,", ",completed,", fmt.Sprintf(",%v,", before["elapsed"])} {
		if !strings.Contains(list, want) {
			t.Errorf("no %s in %s", want, list)
		}
	}
}

// lacking names what one JSON value holds and another, which may hold more, does not.
func lacking(old, now any) (lost string) {
	switch old := old.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range old {
			if inner := lacking(value, fields[name]); inner != "" {
				lost += " " + name + inner
			}
		}
	case []any:
		items, _ := now.([]any)
		for i := range old {
			lost += lacking(old[i], append(items, make([]any, len(old))...)[i])
		}
	default:
		if old != now {
			lost = fmt.Sprint("=", old)
		}
	}
	return lost
}

// An index stores JSON names and numbers, also those that the run of ring.c had no use for. The list has each name
// under what its Go type was called when the list was made.
func TestNamesAndNumbersOfVersion1(t *testing.T) {
	now := map[string]bool{}
	var list func(reflect.Type)
	list = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Slice, reflect.Pointer:
			list(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if of.Name() == "Experiment" || of.Name() == "Context" { // these are not stored as JSON
					name = field.Name
				} else if name == "" && field.IsExported() {
					t.Errorf("%s.%s has no JSON tag, so a new name would change the index", of.Name(), field.Name)
				}
				if field.IsExported() {
					now[fmt.Sprint(cmp.Or(listedAs[of.Name()], of.Name()), ".", name, " ", field.Type)] = true
					list(field.Type)
				}
			}
		}
	}
	list(reflect.TypeFor[experiment.Experiment]())
	for name, value := range storedConstants {
		now[fmt.Sprint(name, " = ", value)] = true
	}
	for line := range strings.Lines(string(testkit.Must(os.ReadFile(version1 + "model.txt")))) {
		if !now[strings.TrimSpace(strings.Replace(line, "Settings map[string]string", "Settings settings.Values", 1))] {
			t.Errorf("the model no longer has %s", line)
		}
	}
}

var listedAs = map[string]string{"Rate": "Pace"}

var storedConstants = map[string]any{
	"KindRoot": experiment.KindRoot, "KindFunction": experiment.KindFunction, "KindInline": experiment.KindInline,
	"KindLine": experiment.KindLine, "KindLoop": experiment.KindLoop, "KindParallel": experiment.KindParallel,
	"KindRegion": experiment.KindRegion, "KindCut": experiment.KindCut, "KindDetached": experiment.KindDetached,
	"KindFile": experiment.KindFile, "KindPeer": experiment.KindPeer, "KindSize": experiment.KindSize,
	"KindParty": experiment.KindCommunicator, "Samples": experiment.Samples, "Time": experiment.Time, "Calls": experiment.Calls,
	"Trips": experiment.Trips, "TripEntries": experiment.TripEntries, "TripsMin": experiment.TripsMin,
	"TripsMax": experiment.TripsMax, "Messages": experiment.Messages, "BytesSent": experiment.BytesSent,
	"BytesRead": experiment.BytesRead, "BytesWritten": experiment.BytesWritten, "Teams": experiment.Teams,
	"TeamTime": experiment.TeamTime, "TeamImbalance": experiment.TeamImbalance, "TeamEntries": experiment.TeamEntries,
	"TeamWork": experiment.TeamWork, "TeamWait": experiment.TeamWait, "SerialTime": experiment.SerialTime,
	"BytesAllocated": experiment.BytesAllocated, "BytesAtPeak": experiment.BytesAtPeak,
	"BytesLeaked": experiment.BytesLeaked, "BlocksLeaked": experiment.BlocksLeaked,
	"FirstCounter": experiment.FirstCounter, "SizeBins": experiment.SizeBins, "MaxBins": experiment.MaxBins,
	"CutAtThreadEnd": experiment.CutAtThreadEnd, "Sampled": experiment.Sampled, "Traced": experiment.Traced,
	"Exited": experiment.Exited, "Replaced": experiment.Replaced, "CutShort": experiment.CutShort,
	"Running": experiment.Running, "Detached": experiment.Detached,
}
