package jobs

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"pat/internal/testkit"
)

var aMonday = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// run is an hour on ten cores, of which a quarter is MPI and a tenth I/O.
func run(program string, days int, change ...func(*Step)) *Step {
	s := &Step{Schema: Schema, Job: fmt.Sprint(100 + days), Account: "physics", Program: program, Ending: Completed,
		Start: aMonday.Add(time.Duration(days) * day), Elapsed: 3600, Ranks: 10, RanksRecorded: 10, Cores: 10, CoresUsed: 10,
		MemoryMiB: 5000, RankMemoryMiB: 600, Shares: Shares{Compute: 65, MPI: 5, MPIWait: 20, IO: 10}, Nodes: []Node{{"n1", 10, 2700}}}
	for _, apply := range change {
		apply(s)
	}
	return s
}

func logOf(t *testing.T, steps ...*Step) string {
	log := t.TempDir()
	for i, s := range steps {
		folder := filepath.Join(log, "uid=0", "date="+date(s))
		testkit.Must(0, os.MkdirAll(folder, 0o777))
		testkit.Must(0, os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".json")), testkit.Must(json.Marshal(Record{Step: *s})), 0o666))
	}
	return log
}

func output(t *testing.T, log, format string, request Request) string {
	query := testkit.Must(NewQuery(request, aMonday.Add(20*day)))
	var written strings.Builder
	if err := Formats[format](testkit.Must(query.Answer(t.Context(), log)), &written); err != nil {
		t.Fatal(err)
	}
	return written.String()
}

// expect compares some columns of a table of the JSON form.
func expect(t *testing.T, log string, request Request, name, columns, want string) {
	t.Helper()
	var document map[string]any
	if err := json.Unmarshal([]byte(output(t, log, "json", request)), &document); err != nil {
		t.Fatal(err)
	}
	var rows []string
	for _, row := range document[name].([]any) {
		var cells []string
		for key := range strings.FieldsSeq(columns) {
			cells = append(cells, fmt.Sprint(row.(map[string]any)[key]))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	if got := strings.Join(rows, "; "); got != want {
		t.Errorf("%+v, %s (%s):\n got %s\nwant %s", request, name, columns, got, want)
	}
}

func TestTotalsGroupsAndFilters(t *testing.T) {
	log := logOf(t, run("vasp", 0), run("vasp", 6), run("wrf", 7, func(s *Step) {
		s.Cores, s.Account, s.Ending, s.Number = 40, "climate", TimedOut, "2"
	}))
	expect(t, log, Request{}, "total", "steps not_completed core_hours wasted_core_hours chief_waste mpi_percent io_percent "+
		"memory_mib_per_core median_cores most_cores", "3 1 60 40.5 idle cores 25 10 250 10 40")
	expect(t, log, Request{}, "waste", "cause core_hours", "idle cores 30; MPI waits 6; I/O 3; MPI 1.5")
	expect(t, log, Request{}, "week", "week core_hours", "2026-03-02 20; 2026-03-09 40")
	expect(t, log, Request{}, "size", "size steps", "5-16 2; 17-64 1")
	expect(t, log, Request{Top: 1}, "program", "program", "wrf")
	expect(t, log, Request{By: []string{" Account", "month", ""}}, "account,month", "account month steps",
		"climate 2026-03 1; physics 2026-03 2")
	for _, c := range []struct {
		request Request
		jobs    string
	}{
		{Request{Programs: []string{"va*"}}, "100; 106"},
		{Request{Accounts: []string{"climate", "none"}}, "107.2"},
		{Request{Jobs: []string{"100", "107"}}, "100; 107.2"},
		{Request{Users: []string{fmt.Sprint(os.Geteuid())}, Top: 1}, "107.2"},
		{Request{Users: []string{"no-one"}}, ""},
		{Request{Since: "2026-03-08", Until: "2026-3-8"}, "106"},
		{Request{Since: " 2W"}, "106; 107.2"},
	} {
		c.request.List = true
		expect(t, log, c.request, "steps", "job", c.jobs)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	for want, request := range map[string]Request{
		`did you mean "week"`: {By: []string{"weak"}}, "03/04/2026 is not a day": {Since: "03/04/2026"},
		"is after": {Since: "1d", Until: "3d"}, "not a valid pattern": {Programs: []string{"a["}}, "negative": {Top: -1},
	} {
		if _, err := NewQuery(request, aMonday); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, without %q", request, err, want)
		}
	}
}

func TestOnlyALastingSlowdownAtTheSameSizeIsFlagged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var steps []*Step
	for days := range 20 {
		times := func(factor float64, holds bool) func(*Step) {
			return func(s *Step) {
				if holds {
					s.Elapsed *= factor
				}
			}
		}
		jitter := times(0.97+0.06*random.Float64(), true)
		steps = append(steps, run("steady", days, jitter), run("once", days, jitter, times(2, days == 19)),
			run("erratic", days, times(0.2+3*random.Float64(), true)), run("recovered", days, times(2, days > 10 && days < 19)),
			run("resized", days, times(2, days > 15), func(s *Step) { s.Ranks -= days / 16 * 5 }),
			run("slower", days, times(1.5, days >= 15), func(s *Step) {
				s.Shares.IO += float64(days / 15 * 30)
				s.CoresUsed -= days / 15 * 9
			}))
	}
	log := logOf(t, steps...)
	for _, since := range []string{"", "2d"} {
		expect(t, log, Request{Since: since}, "slower_programs", "program since slow_runs ratio grown",
			"slower 2026-03-17 5 1.5 I/O")
	}
	expect(t, log, Request{Until: "2026-03-10"}, "slower_programs", "program", "")
}

func TestNodesAreFlaggedBesideTheirPeersAndAlone(t *testing.T) {
	var steps []*Step
	for days := range 24 {
		steps = append(steps, run("wide", days, func(s *Step) {
			s.Nodes = []Node{{"bad", 5, 1300}, {fmt.Sprint("n", days%3), 5, 1000}}
			if days%4 == 0 {
				s.Nodes = []Node{{"n0", 4, 2000}, {"n1", 3, 1000}, {"n2", 3, 1000}}
			}
		}), run("narrow", days, func(s *Step) {
			if s.Nodes[0].Name = fmt.Sprint("m", days%4); days%4 == 3 {
				s.Elapsed *= 1.25
			}
		}))
	}
	expect(t, logOf(t, steps...), Request{}, "slow_nodes", "node ratio jobs", "bad 1.3 18; m3 1.25 6")
}

func TestBadRecordsAreCountedAndSkipped(t *testing.T) {
	log := logOf(t, run("good", 0), run("huge", 0, func(s *Step) { s.Elapsed = 1e300 }), run("new", 0, func(s *Step) { s.Schema++ }))
	whole := testkit.Must(json.MarshalIndent(run("edited", 1), "", " "))
	files := map[string]string{"empty.json": "", "cut.json": string(whole[:40]), "list.json": "[1]", "null.json": "null",
		"large.json": strings.Repeat(" ", largestRecord+1), "notes.txt": "not a record", ".draft.json": "{",
		"edited.JSON": strings.ReplaceAll(string(whole), "\n", "\r\n")}
	for name, content := range files {
		testkit.Must(0, os.WriteFile(filepath.Join(log, name), []byte(content), 0o666))
	}
	testkit.Must(0, os.Symlink("edited.JSON", filepath.Join(log, "link.json")))
	testkit.Must(0, os.Symlink(".", filepath.Join(log, "loop")))
	testkit.Must(0, syscall.Mkfifo(filepath.Join(log, "pipe.json"), 0o666))
	expect(t, log, Request{List: true}, "steps", "program", "good; edited")
	expect(t, log, Request{}, "skipped", "count reason", "2 a field is missing or out of range; 2 a link, which is not followed; "+
		"1 larger than 4 MiB; 3 not a record in JSON; 1 not a regular file; 1 written by a newer Pat")
}

func TestAFolderOfManyRecordsIsReadWhole(t *testing.T) {
	log, content := t.TempDir(), testkit.Must(json.Marshal(run("many", 0)))
	for i := range 3*filesPerTask + 1 {
		testkit.Must(0, os.WriteFile(filepath.Join(log, fmt.Sprint(i, ".json")), content, 0o666))
	}
	expect(t, log, Request{}, "total", "steps", fmt.Sprint(3*filesPerTask+1))
}

func TestUsersTextStaysText(t *testing.T) {
	const name = "=1+1,\"<script>\x1b[2J\n"
	log := logOf(t, run(name, 0), run("plain", 21))
	expect(t, log, Request{List: true}, "steps", "program", name+"; plain")
	rows := testkit.Must(csv.NewReader(strings.NewReader(output(t, log, "csv", Request{}))).ReadAll())
	if len(rows) != 3 || rows[1][4] != `'=1+1,"<script>\x1b[2J\n` {
		t.Errorf("the CSV is %q", rows)
	}
	if text := output(t, log, "text", Request{}); strings.Contains(text, "\x1b") || !strings.Contains(text, `\x1b[2J\n`) {
		t.Errorf("the text is %q", text)
	}
	page := output(t, log, "html", Request{})
	if strings.Contains(page, "<script") || strings.Contains(page, "http:") || !strings.Contains(page, "&lt;script&gt;") ||
		strings.Count(page, "<svg") != 4 || !strings.Contains(page, "Week of 2026-03-23, MPI waits: 2.0") {
		t.Errorf("the page is %s", page)
	}
}

func TestEveryFormatTakesAnEmptyLog(t *testing.T) {
	for format := range Formats {
		if output(t, t.TempDir(), format, Request{}) == "" {
			t.Errorf("%s is empty", format)
		}
	}
}

func TestThePageNamesEveryFieldOfARecord(t *testing.T) {
	page := string(testkit.Must(os.ReadFile("../../docs/pat-jobs.md")))
	for _, part := range []any{Record{}, Shares{}, Node{}, Call{}, Finding{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(part)) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && !strings.Contains(page, "`"+name+"`") {
				t.Errorf("docs/pat-jobs.md does not describe %s", name)
			}
		}
	}
}

func TestProgramsThatLeaveDevicesIdleComeFirst(t *testing.T) {
	on := func(devices int, busy float64) func(*Step) {
		return func(s *Step) { s.Devices, s.DeviceBusy = devices, busy }
	}
	log := logOf(t, run("plain", 0), run("busy", 1, on(8, 100)), run("idle", 2, on(4, 25)), run("idle", 3, on(4, 50)))
	expect(t, log, Request{}, "devices", "program device_hours idle_device_hours device_busy_percent", "idle 8 5 37.5; busy 8 0 100")
}
