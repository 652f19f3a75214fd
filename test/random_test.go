package test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"pat/internal/experiment"
	"pat/internal/testkit"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the first random program to run")
	seeds     = flag.Uint64("seeds", 0, "how many random programs to run, in place of a test's usual few")
)

// The seeds take these in turn.
var randomBuilds = []string{
	"gcc -O0", "clang -O2", "gcc -O3 -no-pie -fno-pie", "clang -O0", "gcc -O2", "clang -Os -no-pie -fno-pie",
	"gcc -Os", "clang -O3 -fcf-protection", "gcc -O1 -fPIC", "clang -O1", "gcc -O2 -fcf-protection -fstack-protector-all",
}

// forSeeds runs a subtest for each seed, with the compiler and flags that are its turn.
func forSeeds(t *testing.T, usual uint64, builds []string, test func(t *testing.T, seed uint64, build string)) {
	needInstall(t)
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+cmp.Or(*seeds, usual); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			build := builds[seed%uint64(len(builds))]
			t.Log(build)
			test(t, seed, build)
		})
	}
}

// To try more: go test ./test -run TestRandomPrograms -seeds 500
func TestRandomProgramsKeepTheirOutputAndCounts(t *testing.T) {
	checkRandomPrograms(t, 6, randomBuilds, func(t *testing.T, folder string, command ...string) string {
		return testkit.Run(t, folder, command[0], command[1:]...)
	})
}

// A runner runs a command in a folder, and returns its output.
type runner func(t *testing.T, folder string, command ...string) string

func checkRandomPrograms(t *testing.T, usual uint64, builds []string, run runner) {
	var runs, bursts atomic.Int64
	t.Cleanup(func() {
		if runs.Load() >= 6 && bursts.Load() == 0 {
			t.Error("no twin has run")
		}
	})
	forSeeds(t, usual, builds, func(t *testing.T, seed uint64, command string) {
		folder, build := t.TempDir(), strings.Fields(command)
		withLoops := build[1] == "-O0" && seed%4 != 2
		if err := os.WriteFile(filepath.Join(folder, "app.c"), []byte(randomProgram(seed, withLoops)), 0o666); err != nil {
			t.Fatal(err)
		}
		testkit.Run(t, folder, build[0], append(build[1:], "-g", "-w", "app.c", "-o", "app")...)
		truth := run(t, folder, "./app")
		// Labels that only dead code jumps to look like data, so once in a while a function is refused.
		summary := run(t, folder, installed("pat-build"), "-u", "-L", "all", "app")
		refused := submatches(`(f\d+) in app: it holds data`, summary)
		if len(refused) > 1 || len(refused) > 0 && withLoops {
			t.Error("refused:", refused)
		}
		for _, limit := range []string{"off", "0.01"} {
			output := run(t, folder, "env", "PAT_RT_OVERHEAD_LIMIT="+limit, "PAT_RT_EXPDIR_NAME="+limit,
				"PAT_RT_SAMPLING_INTERVAL=1000", "PAT_RT_BURSTS=all", "./app+pat")
			if output != truth {
				t.Fatalf("with the limit %s the output is\n%s\nand not\n%s", limit, output, truth)
			}
			if _, err := os.Stat(filepath.Join(folder, limit, "index.ap2")); err != nil { // for another CPU
				testkit.Run(t, folder, installed("pat-report"), "-f", "ap2", limit)
			}
			runs.Add(1)
			bursts.Add(int64(len(burstsIn(t, filepath.Join(folder, "app+pat"), filepath.Join(folder, limit)))))
			counts, err := countsIn(filepath.Join(folder, limit))
			if err != nil {
				t.Fatal(err)
			}
			compareCounts(t, truth, counts, refused, withLoops)
		}
	})
}

var loopLine = regexp.MustCompile(`^f\d+\.LOOP\.\d+\.li\.(\d+)$`)

// compareCounts checks every function and, where the machine's loops are those of the source, every for loop.
func compareCounts(t *testing.T, output string, counts tally, refused []string, withLoops bool) {
	truth := map[string]int64{}
	for line := range strings.Lines(output) {
		words := strings.Fields(line)
		truth[words[0]], _ = strconv.ParseInt(words[1], 10, 64)
	}
	for f := range randomFunctions {
		name := fmt.Sprint("f", f)
		if calls := counts[tallyRow{name, "calls"}][experiment.Calls]; calls != truth[name] && !slices.Contains(refused, name) {
			t.Errorf("%s was called %d times, and Pat says %d", name, truth[name], calls)
		}
	}
	if !withLoops {
		return
	}
	compared := 0
	for row, values := range counts {
		if match := loopLine.FindStringSubmatch(row.name); match != nil && row.label == "hits" && truth["line"+match[1]] > 0 {
			if compared++; values[experiment.Calls] != truth["line"+match[1]] {
				t.Errorf("%s was entered %d times, and Pat says %d", row.name, truth["line"+match[1]], values[experiment.Calls])
			}
		}
	}
	if compared == 0 {
		t.Error("no loop was traced")
	}
}
