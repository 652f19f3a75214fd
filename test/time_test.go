package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["events"] = events }

// events reads a file of Trace Event JSON, and fails unless the events of each track nest. It prints how
// often each name occurs, and each path on each track, as in "PE 0: app on host/thread 0 main>step 3".
// Then it says whether the Nth events named MPI_Barrier overlap in all processes, as they must on a common clock.
func events(ts *testscript.TestScript, _ bool, args []string) {
	var trace struct {
		TraceEvents []struct {
			Ph, Name string
			Pid, Tid int
			Ts, Dur  float64
			Args     struct{ Name string }
		}
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &trace))
	type span struct {
		start, end int64
		path       string
	}
	names, open, counts := map[string]string{}, map[int][]span{}, map[string]int{}
	barriers, passed := map[int]span{}, map[int]int{}
	for _, e := range trace.TraceEvents {
		if e.Ph == "M" {
			names[fmt.Sprint(e.Name, e.Pid, e.Tid)] = e.Args.Name
			continue
		} else if e.Ph != "X" {
			continue
		}
		start := int64(math.Round(e.Ts * 1000))
		s := span{start, start + int64(math.Round(e.Dur*1000)), e.Name}
		stack := open[e.Tid]
		if len(stack) > 0 && s.start < stack[len(stack)-1].start || e.Dur < 0 {
			ts.Fatalf("%+v is out of order", e)
		}
		for len(stack) > 0 && stack[len(stack)-1].end <= s.start {
			stack = stack[:len(stack)-1]
		}
		if len(stack) > 0 {
			outer := stack[len(stack)-1]
			if s.path = outer.path + ">" + e.Name; s.end > outer.end {
				ts.Fatalf("%+v begins inside %+v and ends after it", s, outer)
			}
		}
		open[e.Tid] = append(stack, s)
		counts[e.Name+","]++
		counts[names[fmt.Sprint("process_name", e.Pid, 0)]+"/"+names[fmt.Sprint("thread_name", e.Pid, e.Tid)]+" "+s.path+" "]++
		if e.Name == "MPI_Barrier" {
			if shared, found := barriers[passed[e.Pid]]; found {
				s.start, s.end = max(s.start, shared.start), min(s.end, shared.end)
			}
			barriers[passed[e.Pid]] = s
			passed[e.Pid]++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(ts.Stdout(), "%s%d\n", key, counts[key])
	}
	const slack = 1e6 // nanoseconds; each process works out the rate of the CPU's counter for itself
	met := 0
	for _, shared := range barriers {
		if shared.start <= shared.end+slack {
			met++
		}
	}
	fmt.Fprintf(ts.Stdout(), "%d of %d barriers overlap\n", met, len(barriers))
}
