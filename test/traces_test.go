package test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/testkit"
	"pat/sampler/xf"
)

func init() {
	commands["arrows"] = arrows
	commands["bend-clock"] = bendClock
	commands["need-otf2"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		if exec.Command("/usr/bin/python3", "-c", "import otf2").Run() != nil {
			need(ts, false, []string{"python3-otf2"})
		}
	}
}

// arrows reads a file of Trace Event JSON, and fails unless each flow goes forward from one call to another. It prints how many
// join each pair of names, and those whose call received a single message of another size.
func arrows(ts *testscript.TestScript, _ bool, args []string) {
	type event struct {
		Ph, Name string
		Tid, ID  int
		Ts, Dur  float64
		Args     struct {
			Bytes    int64
			Received int64 `json:"bytes_received"`
		}
	}
	var trace struct{ TraceEvents []event }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &trace))
	callAt := func(end event) event {
		for _, e := range slices.Backward(trace.TraceEvents) {
			if e.Ph == "X" && e.Tid == end.Tid && e.Ts <= end.Ts && end.Ts < e.Ts+e.Dur {
				return e
			}
		}
		ts.Fatalf("%+v lies in no call", end)
		return event{}
	}
	starts, counts := map[int]event{}, map[string]int{}
	for _, e := range trace.TraceEvents {
		if start, isKnown := starts[e.ID]; e.Ph == "s" {
			starts[e.ID] = e
		} else if e.Ph == "f" && (!isKnown || e.Ts < start.Ts) {
			ts.Fatalf("%+v arrives before %+v", e, start)
		} else if e.Ph == "f" {
			receive := callAt(e)
			if counts[callAt(start).Name+">"+receive.Name]++; receive.Args.Received != start.Args.Bytes {
				counts["of another size"]++
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintln(ts.Stdout(), key, counts[key])
	}
	fmt.Fprintln(ts.Stdout(), len(starts), "arrows")
}

// bend-clock FILE OFFSET PPM makes a raw file read as if its node's clock had been wrong.
func bendClock(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	var header xf.Header
	testkit.Must(binary.Decode(data, binary.LittleEndian, &header))
	var ppm float64
	testkit.Must(fmt.Sscan(args[2], &ppm))
	header.StartUnixNs += uint64(testkit.Must(time.ParseDuration(args[1])))
	header.ElapsedNs = uint64(float64(header.ElapsedNs) * (1 + ppm/1e6))
	testkit.Must(binary.Encode(data, binary.LittleEndian, &header))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
}
