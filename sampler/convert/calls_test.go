package convert

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/sampler/xf"
)

// tracedExample ran for 1,000 ms, at a tick a millisecond, and was killed inside its second site. A timed
// call costs 3 ticks, 1 of them inside. Its program is gone, so its sites go by number.
func tracedExample() *xf.Writer {
	const start = 5000
	w := xf.NewWriter(xf.Header{
		Flags: xf.Traced, PECount: 1, IntervalNs: 1e7, StartTicks: start, LastTicks: start + 1000,
		ElapsedNs: uint64(time.Second),
	})
	w.Module(xf.Module{ModuleRecord: xf.ModuleRecord{Number: 1, Plan: 1}, Path: "/removed/app"})
	site := func(index uint64) uint64 { return uint64(xf.NewCode(1, index)) }
	cost := xf.SlotsRecord{Module: 1, CallCost: xf.Cost{Whole: 3 * xf.CostScale, Inside: 1 * xf.CostScale}}

	first := w.Thread(xf.ThreadRecord{})
	calls := w.Node(first, 0, xf.KindRoot, 0, 0, 0)
	outer := w.Node(first, calls, xf.KindSite, site(0), 0, 2, 600)
	w.Node(first, outer, xf.KindSite, site(1), 0, 10, 200)
	w.Node(first, calls, xf.KindSite, site(1), 0, 1, -(start + 900))
	w.Slots(first, xf.Slots{SlotsRecord: cost, Calls: []xf.Count{-2, -11, -(1 << 33)}})

	within := w.Node(first, w.Node(first, 0, xf.KindRoot, 0, 0, 0), xf.KindWithin, uint64(outer), 0, 0)
	call := w.Node(first, within, xf.KindCall, uint64(w.Text(xf.TextLabel, "write")), uint64(w.Text(xf.TextLabel, "IO")), 5,
		50, 0)
	w.Node(first, call, xf.KindFile, uint64(w.Text(xf.TextLabel, "out.dat")), 0, 4, 40, 0, 4096)

	second := w.Thread(xf.ThreadRecord{Number: 1})
	w.Node(second, w.Node(second, 0, xf.KindRoot, 0, 0, 0), xf.KindSite, site(0), 0, 1, 301)
	w.Slots(second, xf.Slots{SlotsRecord: cost, Calls: []xf.Count{-1, 0, 0}})
	return w
}

func pathOf(e *experiment.Experiment, id experiment.ContextID) string {
	switch c := e.Contexts[id]; c.Kind {
	case experiment.KindRoot:
		return ""
	case experiment.KindFunction:
		return pathOf(e, c.Parent) + "/" + strings.TrimPrefix(e.Functions[c.Ref].Name, "app+function.")
	case experiment.KindFile:
		return pathOf(e, c.Parent) + "/" + e.Labels[c.Ref]
	case experiment.KindDetached:
		return "/counted"
	default:
		return pathOf(e, c.Parent) + "/?"
	}
}

func TestExclusiveTimeIsInclusiveLessCalleesAndProbes(t *testing.T) {
	folder := t.TempDir()
	write(folder, "pe.0.xf", tracedExample().Bytes())
	e := convertFolder(folder)
	var got []string
	testkit.Must(0, e.Blocks[0].Values(func(_ int, values []experiment.Value) error {
		for _, v := range values {
			amount := map[experiment.Metric]string{
				experiment.Time: time.Duration(v.Amount).String(), experiment.Calls: fmt.Sprint(v.Amount, " calls"),
				experiment.BytesWritten: fmt.Sprint(v.Amount, " bytes"),
			}[v.Metric]
			got = append(got, fmt.Sprint(v.Thread, " ", pathOf(e, v.Context), " ", amount))
		}
		return nil
	}))
	want := []string{
		"0 /counted/2 8589934592 calls",
		"0 /main 294ms", // 1000 - 600 - 100 - 3*2
		"0 /main/0 2 calls",
		"0 /main/0 328ms", // 600 - 200 - 50 - 2*1 - 10*2
		"0 /main/0/1 10 calls",
		"0 /main/0/1 190ms",
		"0 /main/0/write 1 calls",
		"0 /main/0/write 10ms",
		"0 /main/0/write/out.dat 4 calls",
		"0 /main/0/write/out.dat 4096 bytes",
		"0 /main/0/write/out.dat 40ms",
		"0 /main/1 1 calls",
		"0 /main/1 99ms",
		"1 /0 1 calls",
		"1 /0 300ms",
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if p := e.Processes[0]; p.ProbeCost != 14*3*time.Millisecond || p.Ending != experiment.CutShort {
		t.Errorf("process %+v", p)
	}
}

func TestHowAnUnfinishedFileEnds(t *testing.T) {
	folder, host, now := t.TempDir(), testkit.Must(os.Hostname()), uint64(time.Now().UnixNano())
	for name, header := range map[string]xf.Header{
		"pe.0.xf":     {PID: uint32(os.Getpid()), StartUnixNs: now},
		"pe.0.1.0.xf": {PID: uint32(os.Getpid()), StartUnixNs: now + 1},
		"pe.1.xf":     {PE: 1, PID: uint32(os.Getpid()), StartUnixNs: 1}, // this pid has been used again
	} {
		w := xf.NewWriter(header)
		w.Text(xf.TextHost, host)
		write(folder, name, w.Bytes())
	}
	var got []experiment.Ending
	for _, p := range convertFolder(folder).Processes {
		got = append(got, p.Ending)
	}
	if want := []experiment.Ending{experiment.Replaced, experiment.Running, experiment.CutShort}; !slices.Equal(got, want) {
		t.Errorf("endings %v, want %v", got, want)
	}
}

func TestCoreList(t *testing.T) {
	if got := coreList([]uint64{0b1_0000_1111 | 1<<63, 1, 0, 2}); got != "0-3,8,63-64,193" {
		t.Error(got)
	}
}
