package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"pat/internal/testkit"
	"pat/test/known"
)

// To try more: go test ./test -run TestKnownAnswers -seeds 200 -timeout 0
func TestKnownAnswers(t *testing.T) {
	forSeeds(t, 4, randomBuilds, func(t *testing.T, seed uint64, build string) {
		// The usual interval is longer than most of the spins.
		k := &knownProgram{T: t, Program: known.New(seed), interval: []time.Duration{100, 100, 100, 1000}[seed%4] * time.Microsecond}
		k.build(seed, build)

		k.pat("pat-build", "-o", "sampled", "app")
		sampled := k.run("sampled", nil)
		sampled.compare()

		plan := string(testkit.Must(os.ReadFile(filepath.Join(k.folder, "sampled.run", "build-options.apa"))))
		if said := k.pat("pat-build", "-O", "sampled.run", "-o", "planned"); strings.Contains(said, "Not traced") {
			t.Errorf("pat-build refused a part of Pat's own plan:\n%s", said)
		}
		planned := k.plannedIn(plan)
		if hottest := sampled.hottest(); !planned[hottest] {
			t.Errorf("the plan leaves out %s, the hottest function", hottest)
		}
		k.run("planned", planned).compare()

		everything, arguments := map[string]bool{}, []string{"-u", "-o", "traced"}
		for _, visit := range k.Visits {
			if last := visit.Path[len(visit.Path)-1]; !everything[rowName(last)] {
				if everything[rowName(last)] = true; last.Loop > 0 {
					arguments = append(arguments, "-L", last.Function)
				}
			}
		}
		k.pat("pat-build", append(arguments, "app")...)
		k.run("traced", everything).compare()
	})
}

type knownProgram struct {
	*testing.T
	*known.Program
	folder   string
	interval time.Duration
}

func (k *knownProgram) build(seed uint64, build string) {
	k.folder = testkit.Must(os.MkdirTemp("", fmt.Sprintf("pat-known-%d-", seed)))
	k.Cleanup(func() {
		if k.Failed() {
			k.Logf("the program and its runs are in %s; to repeat: go test ./test -run TestKnownAnswers -first-seed %d -seeds 1", k.folder, seed)
		} else {
			os.RemoveAll(k.folder)
		}
	})
	for name, content := range k.Files {
		k.keep(name, content)
	}
	for _, command := range k.Commands(build) {
		testkit.Run(k, k.folder, command[0], command[1:]...)
	}
}

func (k *knownProgram) keep(name, content string) {
	if err := os.WriteFile(filepath.Join(k.folder, name), []byte(content), 0o666); err != nil {
		k.Fatal(err)
	}
}

func (k *knownProgram) pat(command string, arguments ...string) string {
	return testkit.Run(k, k.folder, "env", append([]string{"PAT_SYSTEM_LIBRARIES=" + known.Ledger, installed(command)}, arguments...)...)
}

// run runs an instrumented program, in which the functions and loops of some names are traced.
func (k *knownProgram) run(name string, traced map[string]bool) *knownRun {
	now := func() time.Duration {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // that clock is always there
		return time.Duration(now.Nano())
	}
	output := testkit.Run(k, k.folder, "env", "PAT_RT_EXPDIR_NAME="+name+".run", "PAT_RT_REPORT_METHOD=0",
		fmt.Sprint("PAT_RT_SAMPLING_INTERVAL=", k.interval.Microseconds()), "./"+name, fmt.Sprint(int64(now())))
	laps, err := k.Answer(output, now())
	if k.keep(name+".ledger", output); err != nil {
		k.Fatalf("%s: %v", name, err)
	}
	r := &knownRun{knownProgram: k, name: name, traced: traced, laps: laps}
	r.readReport()
	return r
}

var (
	plannedFunction = regexp.MustCompile(`(?m)^#.*%  (\S+)  \(.*\n +-T `)
	plannedLoop     = regexp.MustCompile(`(?m)^ +-L '?([^'\n]+)`)
)

func (k *knownProgram) plannedIn(plan string) map[string]bool {
	planned := map[string]bool{"main": true}
	for _, match := range append(plannedFunction.FindAllStringSubmatch(plan, -1), plannedLoop.FindAllStringSubmatch(plan, -1)...) {
		planned[k.rowOf(match[1])] = true
	}
	return planned
}
