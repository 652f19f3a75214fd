package pprof

import (
	"bytes"
	runtimepprof "runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	x "pat/internal/experiment"
)

// readRows reads a profile with some "type/unit" columns, and a function for each row.
func readRows(t *testing.T, types string, rows ...[]int64) (*x.Experiment, error) {
	p := &profile.Profile{}
	for _, column := range strings.Fields(types) {
		name, unit, _ := strings.Cut(column, "/")
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	for i, row := range rows {
		p.Location = append(p.Location, &profile.Location{ID: uint64(i + 1), Address: uint64(i + 1)})
		p.Sample = append(p.Sample, &profile.Sample{Value: row, Location: p.Location[i : i+1]})
	}
	return Read(save(t, func(w *bytes.Buffer) error { return p.Write(w) }), ReadOptions{})
}

func TestSamplesStandForTheProfilesTime(t *testing.T) {
	for _, c := range []struct {
		types, note string
		rows        [][]int64 // the first has 3 s, and the rest 1 s
		samples     int64
	}{
		{"samples/count cpu/nanoseconds", "", [][]int64{{300, 3e9}, {100, 1e9}}, 400},
		{"samples/count time/nanoseconds", "waiting", [][]int64{{3000, 3e9}, {1000, 1e9}}, 4000},
		{"cpu/nanoseconds", "10µs", [][]int64{{3e9 + 1}, {1e9}}, 400_000},
		{"wall/seconds", "waiting", [][]int64{{3}, {1}}, 400},
		{"samples/count cpu/microseconds", "one length", [][]int64{{10, 3e6}, {90, 1e6}}, 400},
		{"cpu/ns", "one length", append([][]int64{{3e9}}, slices.Repeat([][]int64{{62_499}, {62_501}}, 8000)...), 400_000},
	} {
		e, err := readRows(t, c.types, c.rows...)
		if err != nil {
			t.Fatal(err)
		}
		values, samples := e.Blocks[0].(x.MemoryBlock)[0].Values, int64(0)
		for _, v := range values {
			samples += v.Amount
		}
		if first := time.Duration(values[0].Amount) * e.Run.Interval; samples != c.samples || first != 3*time.Second ||
			time.Duration(samples)*e.Run.Interval != 4*time.Second {
			t.Errorf("%s gives %d samples of %v, and %v to the first row", c.types, samples, e.Run.Interval, first)
		}
		if says := slices.ContainsFunc(e.Notes, func(n x.Note) bool { return strings.Contains(n.Text, c.note) }); says != (c.note != "") {
			t.Errorf("%s has the notes %v", c.types, e.Notes)
		}
	}
}

func TestProfilesOfOtherThingsAreRefused(t *testing.T) {
	for _, types := range []string{"samples/count space/bytes", "samples/count delay/nanoseconds"} {
		if _, err := readRows(t, types, []int64{1, 100}); err == nil || !strings.Contains(err.Error(), "not CPU time") {
			t.Errorf("%s: %v", types, err)
		}
	}
	if _, err := readRows(t, "cpu/hours", []int64{1 << 40}); err == nil || !strings.Contains(err.Error(), "century") {
		t.Errorf("too long a time: %v", err)
	}
	for _, name := range []string{"block", "mutex", "allocs", "goroutine", "threadcreate"} {
		_, err := Read(save(t, func(w *bytes.Buffer) error { return runtimepprof.Lookup(name).WriteTo(w, 0) }), ReadOptions{})
		if err == nil || !strings.Contains(err.Error(), "not CPU time") {
			t.Errorf("Go's %s profile: %v", name, err)
		}
	}
}
