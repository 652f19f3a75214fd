package ap2

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/testkit"
)

// example is what testdata/version1.ap2 holds. Leave both as they are when the model grows.
func example() *experiment.Experiment {
	b := experiment.NewBuilder()
	start := time.Unix(1e9, 5).UTC()
	b.Run = experiment.Run{
		Mode: experiment.Traced, Program: "/app+apa", Original: "/app", Command: []string{"app", "-n"}, Start: start,
		Interval: time.Millisecond, PEs: 3, Launcher: "srun", UsesMPI: true,
		CPU:      experiment.CPU{Model: "m", MHz: 1, VectorBits: 2},
		Settings: map[string]string{"PAT_RT_CALLSTACK": "9"}, Counters: []string{"cycles"}, PatVersion: "0.1.0",
	}
	b.Origin = experiment.Origin{Job: 1<<64 - 1, Files: 2, Unsettled: map[string]uint64{"pe.2.xf": 4}}
	line := b.Line(experiment.Line{File: "<a>.c", Number: 3})
	f := b.Function(experiment.Function{
		Name: "ns::f", Symbol: "_ZN2ns1fEv", Address: 16, Size: 9, Line: line, Group: "G", Producer: "cc",
		Module: b.Module(experiment.Module{Path: "/app", BuildID: "ab", Executable: true, DebugInfo: true}),
		Shape:  experiment.Shape{Instructions: 1, ShortestPath: 2, Loops: 3, Calls: 4, Untraceable: "why"},
	})
	at := b.Context(b.Context(experiment.Root, experiment.KindCut, b.Label("reason")), experiment.KindFunction, f)
	at = b.Context(at, experiment.KindParallel, b.Parallel(experiment.Parallel{Function: f, Address: 32, Line: experiment.None}))
	at = b.Context(at, experiment.KindLoop, b.Loop(experiment.Loop{
		Name: "f.LOOP.1", Function: f, Parent: experiment.None, Address: 40, Line: line, Innermost: true, Instructions: 5,
		VectorBits: 256, Unrolled: true, HasCalls: true, HasDivisions: true,
	}))
	b.Note(experiment.MissingRank, "One is missing.", 1)
	for i, pe := range []int{0, 2} {
		b.Processes = append(b.Processes, experiment.Process{
			PE: pe, PID: 7, Child: true, Host: "h", Program: "/app", Start: start, Elapsed: 1, Ending: experiment.Exited,
			Status: 2,
			User:   3, System: 4, HighWater: 5, MinorFaults: 6, MajorFaults: 7, ProbeCost: 8, Losses: map[string]int64{"lost": 9},
			Threads: []experiment.Thread{{}, {TID: 8, Worker: true, Lives: 1, Elapsed: 2, CPU: 3, Runnable: 4, Cores: "0-3"}},
		})
		b.Blocks = append(b.Blocks, experiment.MemoryBlock{{
			Process: i,
			Values: []experiment.Value{
				{Amount: 1 << 62, Context: at, Thread: 1, Metric: experiment.Time, Estimated: true},
				{Amount: 3, Context: 1, Metric: experiment.FirstCounter},
			},
			Timeline: experiment.Timeline{BinWidth: time.Second, Samples: []experiment.TimedSample{
				{Count: 2, Context: at, Bin: experiment.MaxBins - 1}, {Count: 1, Thread: 1},
			}},
		}})
	}
	return b.Experiment
}

func store(e *experiment.Experiment) []byte {
	var stored bytes.Buffer
	testkit.Must(0, Write(&stored, e))
	return stored.Bytes()
}

// readAll brings the blocks into memory too.
func readAll(data []byte) (*experiment.Experiment, error) {
	e, err := Read(bytes.NewReader(data), int64(len(data)), "x.ap2")
	if err != nil {
		return nil, err
	}
	for i, block := range e.Blocks {
		var all experiment.MemoryBlock
		err = errors.Join(err, block.Values(func(process int, values []experiment.Value) error {
			all = append(all, experiment.Measurements{Process: process, Values: slices.Clone(values)})
			return nil
		}), block.Timelines(func(process int, timeline experiment.Timeline) error {
			if at := slices.IndexFunc(all, func(m experiment.Measurements) bool { return m.Process == process }); at >= 0 {
				all[at].Timeline = experiment.Timeline{BinWidth: timeline.BinWidth, Samples: slices.Clone(timeline.Samples)}
			}
			return nil
		}))
		e.Blocks[i] = all
	}
	return e, err
}

// repack makes the example's archive anew, as any zip tool would, with one member changed or added.
func repack(name string, change func(content string) string) []byte {
	data := store(example())
	members := map[string]string{}
	for _, file := range testkit.Must(zip.NewReader(bytes.NewReader(data), int64(len(data)))).File {
		members[file.Name] = string(testkit.Must(io.ReadAll(testkit.Must(file.Open()))))
	}
	members[name] = change(members[name])
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for name, content := range members {
		testkit.Must(io.WriteString(testkit.Must(w.CreateHeader(&zip.FileHeader{Name: name})), content))
	}
	testkit.Must(0, w.Close())
	return packed.Bytes()
}

func replace(name, old, new string) []byte {
	return repack(name, func(content string) string { return strings.Replace(content, old, new, 1) })
}

func TestWhatIsStoredComesBack(t *testing.T) {
	for name, data := range map[string][]byte{
		"written now":         store(example()),
		"written by 0.1.0":    testkit.Must(os.ReadFile("testdata/version1.ap2")),
		"with a later member": replace("sources/0.txt", "", "text"),
		"with a later field":  replace(runMember, "{", `{"Later":1,`),
	} {
		if e, err := readAll(data); err != nil || !reflect.DeepEqual(e, example()) {
			t.Errorf("%s: %v\n%+v", name, err, e)
		}
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	whole := store(example())
	numbers := func(name string, numbers ...int64) []byte {
		return repack(name, func(string) string { return string(appendNumbers(nil, numbers...)) })
	}
	for want, data := range map[string][]byte{
		"does not read CrayPat's own":    []byte("SQLite format 3\x00"),
		"cut short after 0 bytes":        nil,
		"cut short after 300 bytes":      whole[:300],
		"its format is version 3":        replace(formatMember, `"Version":2`, `"Version":3`),
		"claims 9000000000 blocks":       replace(formatMember, `"Blocks":2`, `"Blocks":9000000000`),
		"values/2 is missing":            replace(formatMember, `"Blocks":2`, `"Blocks":3`),
		"names module 5":                 replace(codeMember, `"Module":0`, `"Module":5`),
		"lies in loop 0":                 replace(codeMember, `"Parent":-1`, `"Parent":0`),
		"is of PE 3 of 3":                replace(processesMember(0), `"PE":2`, `"PE":3`),
		"contexts: its numbers":          numbers(contextsMember, 1<<40),
		"context 1 lies below context 1": numbers(contextsMember, 2, 1, 0, 0, 0, 1, 0),
		"values/0: its numbers":          numbers(valuesMember(0), 0, 1<<30),
		"impossible value":               numbers(valuesMember(0), 0, 1, 0, 99, 1),
		"impossible timed sample":        numbers(timelinesMember(0), 0, 1, 1, 0, experiment.MaxBins, 0, 1),
	} {
		if _, err := readAll(data); err == nil || !strings.HasPrefix(err.Error(), "x.ap2 ") ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAChangedByteIsNoticedOrHarmless(t *testing.T) {
	data, want := store(example()), example()
	for i := range data {
		data[i] ^= 0x11
		if e, err := readAll(data); err == nil && !reflect.DeepEqual(e, want) {
			t.Errorf("a change of byte %d went unnoticed", i)
		}
		data[i] ^= 0x11
	}
}

// A change to the archive only meets a checksum, so members are fuzzed too.
func FuzzIndex(f *testing.F) {
	names := []string{formatMember, runMember, codeMember, contextsMember, processesMember(0), valuesMember(0),
		timelinesMember(0)}
	f.Add(uint8(len(names)), store(example()))
	for i, name := range names {
		repack(name, func(content string) string { f.Add(uint8(i), []byte(content)); return content })
	}
	f.Fuzz(func(t *testing.T, member uint8, data []byte) {
		if int(member) < len(names) {
			data = repack(names[member], func(string) string { return string(data) })
		}
		if e, err := readAll(data); err == nil {
			if _, err := experiment.NewBuilder().Append(e); err != nil {
				t.Error(err)
			}
		}
	})
}

// fill gives every field, also one that is added later, a value that depends on the seed.
func fill(v reflect.Value, seed int) {
	switch {
	case seed%5 == 0:
	case v.Type() == timeType:
		v.Set(reflect.ValueOf(time.Unix(int64(seed)<<20, int64(seed)).UTC()))
	case v.CanInt():
		v.SetInt(int64(seed%100 - 20))
	case v.CanUint():
		v.SetUint(uint64(seed % 100))
	case v.CanFloat():
		v.SetFloat(float64(seed) / 3)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(strings.Repeat("a\xff\xfeé", seed/4%3*200))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), seed+1)
	case v.Kind() == reflect.Map:
		v.Set(reflect.ValueOf(map[string]int64{"b": 1, "a": int64(seed)}))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1+seed%3, 3))
		for i := range v.Len() {
			fill(v.Index(i), seed+i)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), seed+i)
		}
	}
}

func TestColumnsGiveWhatJSONDoes(t *testing.T) {
	processes, want := make([]experiment.Process, 40), []experiment.Process{}
	for i := range processes {
		fill(reflect.ValueOf(&processes[i]).Elem(), i)
	}
	testkit.Must(0, json.Unmarshal(testkit.Must(json.Marshal(processes)), &want))
	var encoder tableEncoder
	data := encoder.table(nil, reflect.ValueOf(processes))
	rows := encoder.rows
	decode := func(data []byte, allowed int) (any, bool) {
		d := decoder{data: data}
		table := d.table(reflect.TypeOf(want), &allowed)
		return table.Interface(), !d.failed
	}
	if got, isRead := decode(appendText(appendText(data, "Later"), "column"), rows); !isRead || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if !bytes.Equal(encoder.table(nil, reflect.ValueOf(want)), data) {
		t.Error("processes that have been through a part are stored in another way")
	}
	if _, isRead := decode(data, rows-1); isRead {
		t.Error("more rows were read than are allowed")
	}
	for i := 0; i < len(data); i += 1 + i/200 {
		data[i] ^= 0x41
		decode(data, rows) // it must return
		data[i] ^= 0x41
	}
}

func TestManyProcessesComeBack(t *testing.T) {
	e := example()
	e.Processes = append(e.Processes, slices.Repeat(e.Processes[1:], 2*processesPerMember)...)
	e.Processes[600].Threads = make([]experiment.Thread, 50_000)
	if got, err := readAll(store(e)); err != nil || !reflect.DeepEqual(got.Processes, e.Processes) {
		t.Errorf("they differ: %v", err)
	}
}
