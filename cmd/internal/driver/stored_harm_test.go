package driver_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"pat/cmd/internal/commands"
	"pat/cmd/internal/driver"
	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports"
	"pat/reports/apa"
	"pat/reports/jobs"
	"pat/sampler/expdir"
	"pat/sampler/xf"
)

// nasty would act in a spreadsheet, a terminal, a page, a shell and a file of options.
const nasty = "=1,\"<img src=x>\x1b[2J\u009b\u202e\xff'$(>ran)`>ran`;>ran\r\n-o ran\n>ran #"

// spoil puts nasty before every name in a value.
func spoil(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		spoil(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "Group" && field.Name != "Ending" {
				spoil(value)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			spoil(v.Index(i))
		}
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(nasty + v.String())
		}
	}
}

func spoilt(t *testing.T, name string) *experiment.Experiment {
	e := testkit.Must(open(t, version1+name))
	e.Notes = append(e.Notes, experiment.Note{Kind: nasty})
	e.Run.Settings[nasty], e.Processes[0].Losses, e.Processes[1].Host = nasty, map[string]int64{nasty: 1}, "node2"
	spoil(reflect.ValueOf(e))
	return e
}

func checkText(t *testing.T, format, page string) {
	t.Helper()
	bad := []string{"\x1b", "\r", "\n-o ran"}
	switch format {
	case "json", "trace":
		if !json.Valid([]byte(page)) {
			t.Errorf("this is not JSON: %s", page)
		}
	case "html":
		bad = []string{"<img src=x"}
	case "csv":
		for _, row := range testkit.Must(csv.NewReader(strings.NewReader(page)).ReadAll()) {
			if strings.Contains("\n"+strings.Join(row, "\n"), "\n=") {
				t.Errorf("a formula in %q", row)
			}
		}
		fallthrough
	default:
		bad = append(bad, "\u009b", "\u202e")
	}
	for _, part := range bad {
		if at := strings.Index(page, part); at >= 0 {
			t.Errorf("-f %s holds %q", format, page[max(at-80, 0):at+len(part)])
		}
	}
	if format != "html" && !utf8.ValidString(page) { // a browser shows such a byte as U+FFFD
		t.Errorf("-f %s is not UTF-8", format)
	}
}

func TestEveryNameStaysText(t *testing.T) {
	for _, name := range []string{"sampled.ap2", "traced.ap2"} {
		e := spoilt(t, name)
		for _, view := range views {
			if view.Verbose = true; view.Format == "ap2" || view.Format == "pprof" || view.Format == "otf2" {
				continue
			}
			if page, err := report(e, view); err == nil {
				checkText(t, view.Format, page)
			} else if name == "traced.ap2" {
				t.Errorf("%+v: %v", view, err)
			}
		}
	}
}

func TestEveryNameInAJobRecordStaysText(t *testing.T) {
	var record jobs.Record
	testkit.Must(0, json.Unmarshal(testkit.Must(os.ReadFile(version1+"log/step.json")), &record))
	spoil(reflect.ValueOf(&record))
	log := t.TempDir()
	save(filepath.Join(log, "step.json"), testkit.Must(json.Marshal(record)))
	save(filepath.Join(log, nasty+".json"), nil)
	for format := range jobs.Formats {
		for _, request := range []jobs.Request{{}, {List: true}, {By: jobs.Keys()}} {
			page := answer(t, log, format, request)
			if checkText(t, format, page); !strings.Contains(page, "ring") {
				t.Errorf("the step is not in %s", page)
			}
		}
	}
}

func TestPastedCommandsRunNoName(t *testing.T) {
	var found []string
	var find func(value any)
	find = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				find(item)
			}
		case map[string]any:
			for name, field := range value {
				if command, isText := field.(string); isText && name == "command" {
					found = append(found, command)
				}
				find(field)
			}
		}
	}
	for _, name := range []string{"sampled.ap2", "traced.ap2"} {
		e := spoilt(t, name)
		var document any
		testkit.Must(0, json.Unmarshal([]byte(testkit.Must(report(e, reports.Options{Format: "json"}))), &document))
		find(document)
	}
	if !strings.Contains(strings.Join(found, "\n"), ">ran") {
		t.Fatalf("no command holds a name: %q", found)
	}
	for _, command := range found {
		shell := exec.Command("/bin/sh", "-c", command)
		shell.Dir, shell.Env = t.TempDir(), []string{"PATH=/nowhere"}
		if _ = shell.Run(); len(testkit.Must(os.ReadDir(shell.Dir))) > 0 {
			t.Errorf("a name acts in %q", command)
		}
	}
}

func TestNoNameAddsAnOptionToAPlan(t *testing.T) {
	const program = "/caf\xe9/it's a \"b\" #c"
	e := spoilt(t, "sampled.ap2")
	e.Run.Original = program
	e = testkit.Must(open(t, save(filepath.Join(t.TempDir(), "copy.ap2"), pack(e))))
	var plan strings.Builder
	testkit.Must(0, testkit.Must(apa.Choose(e, apa.DefaultSettings())).Write(&plan))
	r := testkit.Must(commands.ParseBuild([]string{"-O", save(filepath.Join(t.TempDir(), "plan"), []byte(plan.String()))}))
	if r.Program != program || r.Output != filepath.Base(program)+"+apa" || len(r.Targets.Functions)+len(r.Targets.Loops) > 0 {
		t.Errorf("%+v came of\n%s", r, &plan)
	}
}

func smallRun(setting string) *xf.Writer {
	w := xf.NewWriter(xf.Header{Job: 7, PECount: 1, IntervalNs: 1e7, Ending: xf.Exited})
	w.Text(xf.TextSetting, setting)
	w.Node(w.Thread(xf.ThreadRecord{}), 0, xf.KindRoot, 0, 0, 5)
	return w
}

func TestNoLinkLeadsOutOfADirectory(t *testing.T) {
	outside := t.TempDir()
	names := []string{"RUNTIME.rpt", "pe.0", "file"}
	for _, name := range names {
		save(filepath.Join(outside, name), []byte("mine"))
	}
	for _, file := range []string{"file", "absent"} {
		directory := saveRun(t, smallRun(driver.SummarySetting+"=1"))
		for name, target := range map[string]string{
			"index.ap2": file, "profile.pb.gz": file, expdir.Plan: file, "rpt-files": "", ".shares-0": "", "xf-files/running": "",
		} {
			testkit.Must(0, os.Symlink(filepath.Join(outside, target), filepath.Join(directory, name)))
		}
		var summary strings.Builder
		err := driver.Finish(t.Context(), directory, &summary)
		if err == nil || !strings.Contains(err.Error(), "rpt-files is not a folder") || summary.Len() == 0 {
			t.Errorf("got %v, and the summary %q", err, &summary)
		}
		_, job, _ := driver.OpenJob(t.Context(), directory)
		_, _ = job.Remove(nil)
		driver.RemoveResults(directory)
	}
	for _, name := range names {
		if content, _ := os.ReadFile(filepath.Join(outside, name)); string(content) != "mine" {
			t.Errorf("%s now holds %q", name, content)
		}
	}
	if entries := testkit.Must(os.ReadDir(outside)); len(entries) != len(names) {
		t.Errorf("the other folder holds %v", entries)
	}
}

func TestCancelRemovesNoFileThatARawFileNames(t *testing.T) {
	w := smallRun("")
	w.Ending, w.Flags, w.PID = 0, xf.Copied, 1<<30
	w.Text(xf.TextHost, testkit.Must(os.Hostname()))
	kept := filepath.Join(t.TempDir(), "kept.xf")
	w.Text(xf.TextLocalFile, kept)
	save(kept, w.Bytes())
	_, job, _ := driver.OpenJob(t.Context(), saveRun(t, w))
	if isGone, err := job.Remove(nil); !isGone || err != nil {
		t.Fatal(isGone, err)
	}
	testkit.Must(os.Stat(kept))
}

func TestPipesAndDevicesInADirectoryAreNotRead(t *testing.T) {
	for _, create := range []func(string) error{
		func(path string) error { return syscall.Mkfifo(path, 0o666) },
		func(path string) error { return os.Symlink("/dev/zero", path) },
	} {
		directory := saveRun(t, smallRun(""))
		for _, name := range []string{"index.ap2", "profile.pb.gz", expdir.Plan, "xf-files/pe.1.xf"} {
			testkit.Must(0, create(filepath.Join(directory, name)))
		}
		if e := testkit.Must(open(t, directory)); totals(e)["samples"] != 5 ||
			!strings.Contains(fmt.Sprint(e.Notes), "pe.1.xf is left out") {
			t.Errorf("got %v and %v", totals(e), e.Notes)
		}
	}
}

func TestAnInterruptionStopsTheProfileAndThePlan(t *testing.T) {
	directory := saveRun(t, smallRun(""))
	testkit.Must(open(t, directory))
	testkit.Must(0, errors.Join(os.Remove(filepath.Join(directory, "profile.pb.gz")), os.Remove(filepath.Join(directory, expdir.Plan))))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := driver.Finish(ctx, directory, io.Discard); !errors.Is(err, context.Canceled) ||
		len(testkit.Must(os.ReadDir(directory))) != 2 {
		t.Errorf("got %v, and %v", err, testkit.Must(os.ReadDir(directory)))
	}
}
