package driver

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestOutputSparesTheData(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"pe.0.xf", "run.ap2", "cpu.pprof"} {
		if err := os.WriteFile(name, []byte("data"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("run.ap2", "link"); err != nil {
		t.Fatal(err)
	}
	for line, isSpared := range map[string]bool{"ap2 pe.0.xf": true, "ap2 cpu.pprof": true, "rpt link": true, "ap2 link": false} {
		var r Reporting
		r.Format, r.Output, _ = strings.Cut(line, " ")
		err := r.withOutput([]string{"cpu.pprof"}, func(w io.Writer) error {
			// The old file is being read while the new one is written.
			_, _ = io.WriteString(w, "da")
			old, _ := os.ReadFile(r.Output)
			_, err := w.Write(old[min(len(old), 2):])
			return err
		})
		if content, _ := os.ReadFile(r.Output); (err != nil) != isSpared || string(content) != "data" {
			t.Errorf("-f and -o %s give %v, and leave %q", line, err, content)
		}
	}
}
