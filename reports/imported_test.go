package reports

import (
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"syscall"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/testkit"
)

// importedShare returns the part of a profile's samples that lie below a function.
func importedShare(t *testing.T, path, function string) (*experiment.Experiment, float64) {
	t.Helper()
	e, err := importProfile(path)
	if err != nil {
		t.Fatal(err)
	}
	var within, total float64
	_ = e.Blocks[0].Values(func(_ int, values []experiment.Value) error {
		for _, v := range values {
			total += float64(v.Amount)
			for c := e.Contexts[v.Context]; c.Kind != experiment.KindRoot; c = e.Contexts[c.Parent] {
				if (c.Kind == experiment.KindFunction || c.Kind == experiment.KindInline) &&
					e.Functions[c.Ref].Name == function {
					within += float64(v.Amount)
					break
				}
			}
		}
		return nil
	})
	return e, within / total
}

func TestImportNamesTheAddressesOfGperftools(t *testing.T) {
	testkit.Need(t, "/usr/lib/x86_64-linux-gnu/libprofiler.so")
	dir := t.TempDir()
	source := `#include "spin.h"
namespace grid { template <class T> __attribute__((noinline)) void relax(T seconds) { spin(seconds); } }
int main() { grid::relax(0.2); }`
	if err := os.WriteFile(filepath.Join(dir, "app.cc"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	app, path := filepath.Join(dir, "app"), filepath.Join(dir, "cpu.prof")
	testkit.Run(t, ".", "g++", "-O2", "-g", "-I../test/testdata/common",
		app+".cc", "-o", app, "-Wl,--no-as-needed", "-lprofiler")
	testkit.Run(t, dir, "env", "CPUPROFILE="+path, app)
	for _, function := range []string{"grid::relax<>", "spin"} {
		if _, share := importedShare(t, path, function); share < 0.7 {
			t.Errorf("%s has %.2f of the samples", function, share)
		}
	}
	testkit.Run(t, dir, "rm", app)
	if e, share := importedShare(t, path, "spin"); share != 0 || len(e.Notes) != 1 || !strings.Contains(e.Notes[0].Text, app) {
		t.Errorf("with no binary, spin has %.2f and the notes are %v", share, e.Notes)
	}
}

func burnCPU(duration time.Duration) {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for start := used(); used()-start < duration; {
	}
}

func TestImportReadsAGoProfile(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "cpu.pb.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		t.Fatal(err)
	}
	burnCPU(200 * time.Millisecond)
	pprof.StopCPUProfile()
	if _, share := importedShare(t, file.Name(), "pat/reports.burnCPU"); share < 0.5 {
		t.Errorf("burnCPU has %.2f of the samples", share)
	}
}
