package commands

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"pat/internal/testkit"
	"pat/reports"
)

// prepared reads option files, which it writes to a new working directory, from the one called "a".
func prepared(t *testing.T, files map[string]string) (*reports.Report, error) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	options, _, err := ParseReport([]string{"-z", "-O", "a"})
	if err != nil {
		return nil, err
	}
	return reports.New(options.Options)
}

// FuzzOptionFiles takes two files, which may name one another, through to a rendered report or to an error.
func FuzzOptionFiles(f *testing.F) {
	e, err := reports.Open("../../../reports/testdata/sampled.ap2")
	if err != nil {
		f.Fatal(err)
	}
	defer e.Close()
	testkit.CapMemory(f, 256<<20)
	f.Add("\ufeff# hot\r\n-C 'Hot functions'\r\n\t-d ti%@5,tr # more\r\n-b fu,pe=[max3] -Tv\r\n", "")
	f.Add("-O b,ct,b -s pe=ALL --format=json", "--report ca+src -s \"show_ca='fu,so'\" -PH\n-O io")
	f.Add("-O b -f csv", "-O a")
	f.Fuzz(func(t *testing.T, a, b string) {
		if strings.Contains(a+b, "/") {
			t.Skip("it may name a file outside the directory")
		}
		if report, err := prepared(t, map[string]string{"a": a, "b": b}); err == nil {
			_ = report.Write(t.Context(), io.Discard, e)
		}
	})
}

func TestOptionFilesAreBounded(t *testing.T) {
	testkit.CapMemory(t, 256<<20)
	fan := map[string]string{"p": "-d sa"}
	for name := 'a'; name < 'p'; name++ {
		fan[string(name)] = "-O " + strings.Repeat(fmt.Sprintf("%c,", name+1), 10)
	}
	for want, files := range map[string]map[string]string{
		"over 256 option files":                   fan,
		"over 16 deep":                            {"a": "-O a,a"},
		"over 256 reports":                        {"a": "-O " + strings.Repeat("ct,", 257)},
		"a:8193: the option files hold over 64":   {"a": strings.Repeat("-s x=yyy\n", 10_000)},
		"b: unknown column \"tme\"; did you mean": {"a": "-O ct,b", "b": "-d tme"},
	} {
		if _, err := prepared(t, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
