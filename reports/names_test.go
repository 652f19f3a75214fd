package reports

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/testkit"
	"pat/internal/text"
	"pat/reports/internal/fixture"
)

const oddName = "=cmd|' /c';\"x\",\x1b[2J\nTable 9:<img src=x>%s漢"

// oddlyNamed has the name wherever a user's text can stand.
func oddlyNamed() *experiment.Experiment {
	b := fixture.New(experiment.Sampled, 4, 1)
	const call = "main > region R > f > loop L.LOOP.1 > line a.c:2"
	b.Add(call+" > inline g > line a.c:3", experiment.Samples, 900, 300)
	b.Add("cut why > f", experiment.Samples, 100)
	b.Add(call+" > IO write > file F", experiment.BytesWritten, 1<<20)
	b.Add(call+" > IO write > file F", experiment.Calls, 5000)
	b.Add(call+" > IO write > file F", experiment.Time, 5e9)
	b.Add(call, experiment.FirstCounter, 1)
	b.Blocks[0].(experiment.MemoryBlock)[0].Logs = []experiment.Log{
		experiment.LogOf(0, experiment.Event{Length: 1, Context: b.Context("main > region R > f")})}
	for i := range b.Functions {
		if f := &b.Functions[i]; f.Name == "f" || f.Name == "g" {
			f.Name = oddName
		}
	}
	for i := range b.Labels {
		b.Labels[i] = oddName
	}
	for i := range b.Lines {
		b.Lines[i].File = oddName
	}
	for i := range b.Processes {
		b.Processes[i].Host, b.Processes[i].Program = oddName, oddName
	}
	b.Loops[0].Name = oddName + ".LOOP.1"
	b.Sources = []experiment.Source{{File: oddName,
		Excerpts: []experiment.Excerpt{{First: 2, Lines: []string{oddName, oddName}}}}}
	b.Notes = []experiment.Note{{Kind: experiment.RefusedFunction, Text: oddName}}
	run := &b.Run
	run.Command, run.Counters, run.Original, run.CPU.Model = []string{oddName}, []string{oddName}, oddName, oddName
	return b.Experiment
}

func TestNamesStayTextInEveryFormat(t *testing.T) {
	e, printable := oddlyNamed(), text.Printable(oddName)
	isText := func(t *testing.T, output string) {
		wantParts(t, output, "NOT \x1b", "NOT \nTable 9:", "NOT  Table 9:", "NOT %!")
	}
	isPlainText := func(t *testing.T, output string) {
		isText(t, output)
		wantParts(t, output, `\x1b[2J\nTable`, "%s漢")
	}
	isJSON := func(t *testing.T, output string) {
		quoted, _ := json.Marshal(oddName)
		if isText(t, output); !json.Valid([]byte(output)) || !strings.Contains(output, string(quoted)) {
			t.Errorf("the name does not come back from %s", output)
		}
	}
	checks := map[string]func(*testing.T, string){
		"rpt": isPlainText, "summary": isPlainText, "json": isJSON, "trace": isJSON,
		"html": func(t *testing.T, output string) {
			isPlainText(t, output)
			wantParts(t, output, "NOT <img")
		},
		"csv": func(t *testing.T, output string) {
			isPlainText(t, output)
			records, err := csv.NewReader(strings.NewReader(output)).ReadAll()
			if err != nil || len(records) != strings.Count(output, "\n") {
				t.Fatalf("the CSV reads as %q, %v", records, err)
			}
			for _, cell := range slices.Concat(records...) {
				if strings.HasPrefix(cell, "=") || strings.Contains(cell, "main;") && strings.Contains(cell, printable) {
					t.Errorf("the cell %q is a formula, or a name adds a step to it", cell)
				}
			}
		},
		"folded": func(t *testing.T, output string) {
			isPlainText(t, output)
			wantParts(t, output, "NOT ';")
		},
		"pprof": func(t *testing.T, output string) {
			p, err := profile.Parse(strings.NewReader(output))
			if err != nil || !slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return f.Name == oddName }) {
				t.Errorf("the name does not come back: %v", err)
			}
		},
		"otf2": func(t *testing.T, output string) {
			files := testkit.Must(zip.NewReader(strings.NewReader(output), int64(len(output))))
			wantParts(t, string(testkit.Must(fs.ReadFile(files, "traces.def"))), oddName+"\x00")
		},
		"ap2": func(t *testing.T, output string) {
			copied, err := ap2.Read(bytes.NewReader([]byte(output)), int64(len(output)), "copy")
			if err != nil || copied.Labels[0] != oddName {
				t.Errorf("the name does not come back: %v", err)
			}
		},
	}
	for _, format := range Formats() {
		for _, options := range []string{"", "-O ct+src", "-O source", "-d sa,P -b ni,fi,fu -s show_data=csv",
			"-d sa,P -b fu,lo,so,st -s show_data=rows"} {
			t.Run(format+" "+options, func(t *testing.T) { checks[format](t, report(t, e, "-f "+format+" "+options)) })
		}
	}
	for _, format := range []string{"rpt", "csv", "json", "html"} {
		var output strings.Builder
		if err := mustNew(t, "-f "+format).Compare(t.Context(), &output, named(e, oddName), named(e, oddName)); err != nil {
			t.Fatal(err)
		}
		checks[format](t, output.String())
	}
}
