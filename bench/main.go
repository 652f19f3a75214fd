// Bench measures what Pat costs, beside its peers and the machine's floor. Run it with make bench,
// or name some benchmarks: go run ./bench sampling. docs/performance.md explains the method.
package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"pat/internal/testkit"
	"pat/internal/text"
)

// benchmark prints its figures through the bench that it is given.
type benchmark struct {
	tools []string // what it needs beyond Pat
	run   func(*bench)
}

// benchmarks is filled in by the files that define them.
var benchmarks = map[string]benchmark{}

func main() {
	names := os.Args[1:]
	known := slices.Sorted(maps.Keys(benchmarks))
	if len(names) == 0 {
		names = known
	}
	setUpEnvironment()
	status := 0
	for _, name := range names {
		fmt.Printf("\n== %s\n", name)
		benchmark, isKnown := benchmarks[name]
		err := fmt.Errorf("there is no such benchmark%s", text.DidYouMean(name, known))
		if isKnown {
			err = benchmark.measure()
		}
		if err != nil {
			fmt.Println("NOT MEASURED:", err)
			status = 1
		}
	}
	os.Exit(status)
}

func setUpEnvironment() {
	commands, _ := filepath.Abs("build/bin")
	os.Setenv("PATH", commands+":"+os.Getenv("PATH"))
	for _, assignment := range testkit.LoopbackMPI {
		name, value, _ := strings.Cut(assignment, "=")
		os.Setenv(name, value)
	}
	os.Setenv("OMP_NUM_THREADS", "1")
	os.Setenv("OPENBLAS_NUM_THREADS", "1")
	os.Setenv("PAT_RT_REPORT_METHOD", "0")
	os.Setenv("PAT_RT_CALIBRATE", "0")
}

// measure runs the benchmark in a scratch folder that holds a copy of testdata.
func (benchmark benchmark) measure() (err error) {
	for _, tool := range append(benchmark.tools, "pat-build", "taskset") {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not installed; see bench/packages, and run make build", tool)
		}
	}
	folder, err := os.MkdirTemp("", "pat-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	defer func() {
		if stop := recover(); stop != nil {
			failed, isFailure := stop.(failure)
			if !isFailure {
				panic(stop)
			}
			err = failed.error
		}
	}()
	check(os.CopyFS(folder, os.DirFS("bench/testdata")))
	benchmark.run(&bench{folder})
	return nil
}
