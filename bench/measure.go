package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// bench runs commands in a scratch folder. A command is a list of words; to set a variable, start it with env.
type bench struct {
	folder string
}

// failure ends one benchmark.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// cost is what a command and the children that it waited for took.
type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
	output    string // standard output
}

func (b *bench) start(command []string) (wait func() cost) {
	process := exec.Command(command[0], command[1:]...)
	var output, complaints bytes.Buffer
	process.Dir, process.Stdout, process.Stderr = b.folder, &output, &complaints
	// Two Open MPI programs that start at once would race to make the same temporary folder.
	temporary, err := os.MkdirTemp(b.folder, "tmp")
	check(err)
	process.Env = append(os.Environ(), "TMPDIR="+temporary)
	began := time.Now()
	check(process.Start())
	return func() cost {
		if err := process.Wait(); err != nil {
			check(fmt.Errorf("%s: %w\n%s", process, err, complaints.String()))
		}
		state := process.ProcessState
		peakKiB := state.SysUsage().(*syscall.Rusage).Maxrss
		return cost{time.Since(began), state.UserTime() + state.SystemTime(), float64(peakKiB) / 1024, output.String()}
	}
}

func (b *bench) run(command ...string) cost {
	return b.start(command)()
}

// only returns the one path in the folder that matches.
func (b *bench) only(pattern string) string {
	matches, _ := filepath.Glob(filepath.Join(b.folder, pattern))
	if len(matches) != 1 {
		check(fmt.Errorf("%s matches %q", pattern, matches))
	}
	return matches[0]
}

func (b *bench) remove(pattern string) {
	matches, _ := filepath.Glob(filepath.Join(b.folder, pattern))
	for _, match := range matches {
		check(os.RemoveAll(match))
	}
}

const pairs = 5

// ratio is a command's CPU time over the plain one's: the median of some pairs. The two sides of a
// pair run at once on one core, so that the machine's moods hit both alike.
func (b *bench) ratio(command, plain []string) float64 {
	pin := []string{"taskset", "-c", strconv.Itoa(lastCore())}
	var ratios []float64
	for range pairs {
		first, second := b.start(slices.Concat(pin, command)), b.start(slices.Concat(pin, plain))
		ratios = append(ratios, float64(first().cpu)/float64(second().cpu))
	}
	return median(ratios)
}

// lastCore is the highest that this process may run on.
func lastCore() (last int) {
	var allowed unix.CPUSet
	check(unix.SchedGetaffinity(0, &allowed))
	for core, left := 0, allowed.Count(); left > 0; core++ {
		if allowed.IsSet(core) {
			last, left = core, left-1
		}
	}
	return last
}

func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func milliseconds(d time.Duration) float64 {
	return d.Seconds() * 1000
}

// show prints a figure that stands for comparison.
func show(name string, value float64, unit string) {
	fmt.Printf("%-58s %10.3f %s\n", name, value, unit)
}

// showTarget prints a figure beside the most that it should be.
func showTarget(name string, value float64, unit string, most float64) {
	verdict := "met"
	if value > most {
		verdict = "MISSED"
	}
	fmt.Printf("%-58s %10.3f %-5s  at most %.4g: %s\n", name, value, unit, most, verdict)
}
