package reports

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/rogpeppe/go-internal/diff"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
	"pat/reports/internal/table"
)

var update = flag.Bool("update", false, "rewrite the golden reports and docs/tables.md")

func checkFile(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile(path); got != string(want) {
		t.Errorf("%s is stale; if the change is meant, run go test ./reports -update\n%s", path,
			diff.Diff(path, want, "got", []byte(got)))
	}
}

// optionsOf reads the few flags that the tests use.
func optionsOf(t testing.TB, line string) Options {
	t.Helper()
	words, err := shlex.Split(line)
	if err != nil {
		t.Fatal(err)
	}
	var options Options
	var request Table
	switches := map[string]*bool{"-T": &options.NoThresholds, "-P": &options.NoPruning, "-H": &options.NoCounters,
		"-v": &options.Verbose}
	values := map[string]*string{"-O": &request.Report, "-d": &request.Columns, "-b": &request.Levels, "-f": &options.Format}
	for i := 0; i < len(words); i++ {
		if on := switches[words[i]]; on != nil {
			*on = true
		} else if i++; words[i-1] == "-s" {
			request.Settings = append(request.Settings, words[i])
		} else {
			*values[words[i-1]] = words[i]
		}
	}
	options.Tables = []Table{request}
	return options
}

func mustNew(t testing.TB, line string) *Report {
	t.Helper()
	r, err := New(optionsOf(t, line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return r
}

func named(e *experiment.Experiment, path string) *Experiment {
	return &Experiment{data: e, Path: path}
}

func report(t testing.TB, e *experiment.Experiment, line string) string {
	t.Helper()
	var output strings.Builder
	in := &Experiment{data: e, Path: "app+pat+100-0s", Plan: "app+pat+100-0s/build-options.apa"}
	if err := mustNew(t, line).Write(t.Context(), &output, in); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return output.String()
}

var body = regexp.MustCompile(`(?s)\n((?:Notes for t|T)able 1:.*)\n=+  Additional details`)

// tablesOf cuts the header and the details off a report.
func tablesOf(t testing.TB, e *experiment.Experiment, line string) string {
	t.Helper()
	return body.FindStringSubmatch(report(t, e, line))[1]
}

var runs = map[string]func() *experiment.Experiment{"sampled": fixture.Sampled, "traced": fixture.Traced}

func presetNames() (names []string) {
	for _, preset := range table.AllChoices()[0].Rows {
		if name, _, _ := strings.Cut(preset.Name, ","); preset.Options != "" {
			names = append(names, name)
		}
	}
	return names
}

func TestDefaultReports(t *testing.T) {
	for name, run := range runs {
		checkFile(t, filepath.Join("testdata", name+".rpt"), report(t, run(), ""))
	}
}

func TestPresets(t *testing.T) {
	for name, run := range runs {
		var all strings.Builder
		for _, preset := range presetNames() {
			fmt.Fprintf(&all, "######## -O %s\n\n%s\n", preset, tablesOf(t, run(), "-O "+preset))
		}
		checkFile(t, filepath.Join("testdata", name+"-presets.rpt"), all.String())
	}
}

func TestGrammar(t *testing.T) {
	var all strings.Builder
	for _, line := range []string{
		"sampled -P -O ct",
		"sampled -T -d sa%,cum_sa%,sa,max_sa,min_sa,sum_sa -b fu",
		"sampled -d sa%,sa -b gr=USER,fu=[max2],pe=[max,min] -s percent=relative",
		"sampled -d sa -b 'fu=!x/relax|resid/,st' -s sort_by_fu=yes",
		"sampled -d sa -b ct=/exp/",
		"sampled -d sa,imb_sa -b ni=node1,pe,th,gr -s aggr_th=max",
		"sampled -d sa -b ni,pe.th=[max1] -s aggr_ni=sum",
		"sampled -d sa,pt -b pe,gr=MPI -s 'filter_input=pe%2==1 && pe<10' -s aggr_pe=select0",
		"sampled -d mc,mb,ma -b sz,fu,de=1",
		"sampled -d sa -b fu=nothing",
		"sampled -O samp_profile -s min_sa_pct=10,th=ALL,aggr_th=avg",
		"sampled -O load_balance_group -s sort_by_pe=yes -s show_data=csv -s pe=ALL",
		"traced -v -d ti%@0.95,ti,max_ti,min_ti,tr,Tc -b gr=MPI,ni,pe=HIDE -s table.min_sa_pct=0.95,table.total=hide",
		"traced -O profile -s overhead=include,traced_functions=show",
		"traced -T -O ca -s fu=norm",
		"traced -H -O hwpc",
	} {
		run, options, _ := strings.Cut(line, " ")
		fmt.Fprintf(&all, "######## %s\n\n%s\n", line, tablesOf(t, runs[run](), options))
	}
	checkFile(t, "testdata/grammar.rpt", all.String())
}

func TestFormats(t *testing.T) {
	var all strings.Builder
	for _, line := range []string{"sampled -f csv", "traced -f csv -O ct", "traced -f csv -O program_time", "sampled -f folded",
		"traced -f folded -d ti", "traced -f json -O loop_times"} {
		run, options, _ := strings.Cut(line, " ")
		fmt.Fprintf(&all, "######## %s\n\n%s\n", line, report(t, runs[run](), options))
	}
	checkFile(t, "testdata/formats.txt", all.String())
}

func TestPastedOptionsGiveTheSameTable(t *testing.T) {
	options := regexp.MustCompile(`Options that give this table:\n(.*)`)
	rows := regexp.MustCompile(`(?s)(?:^|\n)Table 1:.*?\n(.*?)(\nNotes for table 2|$)`)
	for _, preset := range presetNames() {
		run := fixture.Traced
		if preset == "limits" || preset == "mem_bw" {
			run = fixture.Limited
		}
		want := tablesOf(t, run(), "-v -s pe=[max3] -O "+preset)
		got := tablesOf(t, run(), options.FindStringSubmatch(want)[1])
		if rows.FindStringSubmatch(got)[1] != rows.FindStringSubmatch(want)[1] {
			t.Errorf("-O %s gives\n%s\nand its options give\n%s", preset, want, got)
		}
	}
}

// The example, and the tests of pat-report, read this file.
func TestStoredRunReportsAsTheFixtureDoes(t *testing.T) {
	const path = "testdata/sampled.ap2"
	if _, err := os.Stat(path); *update && err != nil {
		checkFile(t, path, report(t, fixture.Sampled(), "-f ap2"))
	}
	e, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	if got, want := report(t, e.data, ""), report(t, fixture.Sampled(), ""); got != want {
		t.Errorf("%s is stale; remove it, and run go test ./reports -update\n%s", path,
			diff.Diff("want", []byte(want), "got", []byte(got)))
	}
}
