package test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
)

func init() { commands["traced"] = traced }

// traced PATTERN checks the times of each experiment that matches, and prints what was counted, over all its threads:
//
//	solve calls=12
//	main>step>solve calls=10
//	solve detached=2
//	solve.LOOP.1.li.40 hits=12 trips=90 least=1 most=20
func traced(ts *testscript.TestScript, _ bool, arguments []string) {
	directories, err := filepath.Glob(ts.MkAbs(arguments[0]))
	ts.Check(err)
	for _, directory := range directories {
		counts, err := countsIn(directory)
		ts.Check(err)
		fmt.Fprintln(ts.Stdout(), "==", filepath.Base(directory))
		for _, row := range slices.SortedFunc(maps.Keys(counts), func(a, b tallyRow) int {
			return slices.Compare([]string{a.name, a.label}, []string{b.name, b.label})
		}) {
			counts.print(ts, row)
		}
	}
}

func countsIn(directory string) (tally, error) {
	file, err := os.Open(filepath.Join(directory, "index.ap2"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	counts := tally{}
	e, err := ap2.ReadFile(file)
	for i := 0; err == nil && i < len(e.Blocks); i++ {
		err = e.Blocks[i].Values(func(process int, values []experiment.Value) error {
			tracedLoops := map[int32]bool{}
			for _, value := range values {
				if c := e.Contexts[value.Context]; c.Kind == experiment.KindLoop && value.Metric == experiment.Calls {
					tracedLoops[c.Ref] = true
				}
			}
			for _, value := range values {
				counts.add(e, value, tracedLoops)
			}
			return checkTimes(e, e.Processes[process], values)
		})
	}
	return counts, err
}

// checkTimes fails when a process has a negative time, or more in all than its threads had.
func checkTimes(e *experiment.Experiment, process experiment.Process, values []experiment.Value) error {
	var total time.Duration
	for _, value := range values {
		if value.Metric == experiment.Time && value.Amount < 0 {
			return fmt.Errorf("a time is negative: %+v", value)
		}
		if value.Metric == experiment.Time && e.Contexts[value.Context].Kind != experiment.KindParallel {
			total += time.Duration(value.Amount)
		}
	}
	// A record that several threads shared counts once, since they ran one after another.
	// In all but the first, a sample that a brief thread gets by chance stands for a whole interval.
	threads := time.Duration(len(process.Threads))
	if most := process.Elapsed * threads; total > most+most/100+(threads-1)*e.Run.Interval {
		return fmt.Errorf("the times add up to %v, in %d threads over %v", total, len(process.Threads), process.Elapsed)
	}
	return nil
}

type tallyRow struct{ name, label string }

type tally map[tallyRow]map[experiment.Metric]int64

// add leaves the loops that were not traced out of a path, since compilers differ in which they make.
func (t tally) add(e *experiment.Experiment, value experiment.Value, tracedLoops map[int32]bool) {
	isCount := value.Metric >= experiment.Calls && value.Metric <= experiment.TripsMax
	if !isCount || e.Contexts[value.Context].Kind == experiment.KindParallel {
		return
	}
	name, path, isDetached := "", "", false
	for id := value.Context; id != experiment.Root; id = e.Contexts[id].Parent {
		step := ""
		switch context := e.Contexts[id]; context.Kind {
		case experiment.KindFunction:
			step = e.Functions[context.Ref].Name
		case experiment.KindLoop:
			if tracedLoops[context.Ref] {
				step = e.Loops[context.Ref].Name
			}
		case experiment.KindRegion:
			step = e.Labels[context.Ref]
		case experiment.KindDetached:
			isDetached = true
		}
		if name == "" {
			name, path = step, step
		} else if step != "" {
			path = step + ">" + path
		}
	}
	label := "calls"
	if e.Contexts[value.Context].Kind == experiment.KindLoop {
		label = "hits"
	}
	t.combine(tallyRow{name, label}, value)
	if isDetached {
		t.combine(tallyRow{name, "detached"}, value)
	} else if path != name {
		t.combine(tallyRow{path, label}, value)
	}
}

func (t tally) combine(row tallyRow, value experiment.Value) {
	if t[row] == nil {
		t[row] = map[experiment.Metric]int64{}
	}
	if before, known := t[row][value.Metric]; known {
		value.Amount = value.Metric.Combine(before, value.Amount)
	}
	t[row][value.Metric] = value.Amount
}

func (t tally) print(ts *testscript.TestScript, row tallyRow) {
	m := t[row]
	fmt.Fprintf(ts.Stdout(), "%s %s=%d", row.name, row.label, m[experiment.Calls])
	if row.label == "hits" && m[experiment.TripEntries] > 0 {
		fmt.Fprintf(ts.Stdout(), " trips=%d least=%d most=%d", m[experiment.Trips], m[experiment.TripsMin], m[experiment.TripsMax])
	}
	fmt.Fprintln(ts.Stdout())
}
