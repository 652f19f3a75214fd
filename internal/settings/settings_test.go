package settings

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pat/internal/testkit"
	"pat/internal/text"
)

func TestMeanings(t *testing.T) {
	for assignment, want := range map[string]int64{
		"OVERHEAD_LIMIT=": 200, "OVERHEAD_LIMIT= OFF ": -1, "OVERHEAD_LIMIT=0.759%": 75, "OVERHEAD_LIMIT=many": 200,
		"DURATION=": -1, "DURATION=1.5 MIN": 90e9, "DURATION=2M": 120e9, "DURATION=250Ms": 250e6, "DURATION=999999h": 999999 * 3600e9,
		"MIN_TIME=3": 3e9, "SAMPLING_INTERVAL=": 10e6, "SAMPLING_INTERVAL=\t100\n": 100e3, "DATA_LIMIT=3 kib": 3 << 10, "DATA_LIMIT=1G": 1 << 30,
		"REPORT_METHOD=PE0": 1, "REPORT_METHOD= 0": 0, "REPORT_METHOD=": 1, "MONITOR=Off": 0, "MONITOR=ON": 1, "CALLSTACK=007": 7,
	} {
		name, _, _ := strings.Cut(Prefix+assignment, "=")
		if got := Read([]string{Prefix + assignment}).Number(name); got != want {
			t.Errorf("%q comes to %d, not %d", assignment, got, want)
		}
	}
	stored := Values{"PAT_RT_OVERHEAD_LIMIT": "OFF", "PAT_RT_EXPERIMENT": "SAMP_PC_TIME", "PAT_RT_EXPDIR_NAME": "Run"}
	if !math.IsInf(stored.Percent("PAT_RT_OVERHEAD_LIMIT"), 1) || stored.Experiment() != Flat || stored.Callers() != 0 ||
		stored.Text("PAT_RT_EXPDIR_NAME") != "Run" || Values(nil).Percent("PAT_RT_OVERHEAD_LIMIT") != 2 {
		t.Errorf("%v is misread", stored)
	}
	if monitored := stored.Monitored(); monitored.Time("PAT_RT_MIN_TIME") != time.Second || monitored.Experiment() != WithStacks {
		t.Errorf("in monitor mode it is %v", monitored)
	}
}

func TestEveryDefaultIsValid(t *testing.T) {
	for _, s := range All() {
		if !s.accepts(s.preset) && s.preset != "never" || !s.accepts(s.monitored) && s.monitored != "ignored" {
			t.Errorf("%s has the defaults %q and %q", s.Name, s.preset, s.monitored)
		}
	}
}

// A misspelt name would panic only when its line ran.
func TestGoNamesOnlySettingsOfTheTable(t *testing.T) {
	source, found := os.DirFS("../.."), 0
	use, raw := regexp.MustCompile(`\("(PAT_RT_\w+)"\)`), regexp.MustCompile(`(Getenv\(|LookupEnv\(|Settings\[)"PAT_RT_\w+`)
	err := fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return nil // other tests' files come and go
		}
		content, err := fs.ReadFile(source, path)
		for _, match := range use.FindAllSubmatch(content, -1) {
			if found++; byName()[string(match[1])].Name == "" {
				t.Errorf("%s reads %s, which settings.def lacks", path, match[1])
			}
		}
		if match := raw.Find(content); match != nil {
			t.Errorf("%s has %s; read it through settings.Values", path, match)
		}
		return err
	})
	if err != nil || found < 10 {
		t.Errorf("found %d uses: %v", found, err)
	}
}

// spellings are tried on every setting. Each is valid for some, or nearly so.
var spellings = strings.Split("|0|1| 1\t|\v0\f|2|007|100|99999999|511|512|off|OFF|On|0.5|2.999%|1.|.5|-1|1e3|10s|10 S|1.25MS|3m|3 Min|"+
	"999999.999999999999h|1000000s|never|16M|16 mib|300K|999999gB|1T|trace|Trace|SAMP_PC_TIME|Pe0|TEAM|ALL|*|3|5-6 , 0,|2-1|MPI,Io|/A b/ ", "|")

func TestTheRuntimeReadsTheSame(t *testing.T) {
	program := filepath.Join(t.TempDir(), "settings")
	testkit.Run(t, "../../sampler/runtime", "gcc", "-D_GNU_SOURCE", "-I.", "-Icpu/x86", "-I../../internal", "-ffunction-sections", "-Wl,--gc-sections",
		"../../internal/settings/testdata/main.c", "job/settings.c", "base/notes.c", "base/text.c", "base/system.c", "-ldl", "-o", program)
	environments := [][]string{
		{"PAT_RT_EXPERIMENT=samp_pc_time", "PAT_RT_CALLSTACK=9"}, {"PAT_RT_HWPC=a", "PAT_RT_PERFCTR= "},
		{"PAT_RT_EXPDIR_BASE=~root/a", "PAT_RT_EXPDIR_NAME=~no-such-user/b", "PAT_RT_JOB_LOG=a/~"},
		{"PAT_RT_EXPDIR_BASE=a", "PAT_RT_EXPFILE_DIR= b"}, {"PAT_RT_EXPFILE_DIR=b", "PAT_RT_EXPDIR_BASE=a"},
	}
	for _, value := range spellings {
		var valid []string
		refused := map[string]bool{}
		for _, s := range All() {
			if _, err := Check(s.Name, value); err == nil {
				valid = append(valid, s.Name+"="+value)
			} else if !refused[s.pattern().String()] {
				refused[s.pattern().String()] = true
				if output, err := (&exec.Cmd{Path: program, Env: []string{s.Name + "=" + value}}).Output(); err == nil || len(output) > 0 {
					t.Errorf("only the runtime takes %s=%q", s.Name, value)
				}
			}
		}
		environments = append(environments, valid)
	}
	for _, environment := range environments {
		for mode, values := range map[string]Values{"plain": Read(environment), "monitor": Read(environment).Monitored()} {
			got, err := (&exec.Cmd{Path: program, Args: []string{program, mode}, Env: environment}).Output()
			if want := describe(values); err != nil || string(got) != want {
				t.Errorf("in %s mode, %q gives C (%v)\n%s\nand Go\n%s", mode, environment, err, got, want)
			}
		}
	}
}

// describe prints what testdata/main.c does.
func describe(v Values) (listing string) {
	for _, s := range All() {
		switch s.kind {
		case "TEXT":
			listing += fmt.Sprintln(s.Name, v.Text(s.Name))
		case "WORDS":
			words := strings.Split(v.Text(s.Name), ",")
			listing += fmt.Sprintf("%s %t %t\n", s.Name, slices.Contains(words, Trace), slices.Contains(words, "io"))
		case "RANKS":
			for rank := range 8 {
				listing += fmt.Sprintln(s.Name, slices.ContainsFunc(v.Ranks(s.Name), func(r text.Range) bool { return r.First <= rank && rank <= r.Last }))
			}
		default:
			listing += fmt.Sprintln(s.Name, v.Number(s.Name))
		}
	}
	return listing + fmt.Sprintln(min(v.Callers(), Values(nil).Callers()))
}
