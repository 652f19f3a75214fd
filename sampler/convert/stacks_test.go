package convert

import (
	"reflect"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/sampler/xf"
)

func TestStacksLoseTheFramesThatNobodyWrote(t *testing.T) {
	r := newRun(newImage(t, "app", "_start main relax relax.part.0 worker"),
		newImage(t, "libc.so.6", "__libc_start_main clone start_thread memcpy"),
		newImage(t, "libpat.so", "wrapper"), newImage(t, "libpat-heap.so", "track"))
	root := r.root()
	main := root.frames("_start __libc_start_main", 1).frames("main", 2)
	main.frames("relax@loop", 4)
	main.frames("relax", 8).frames("relax.part.0", 16)
	main.frames("wrapper", 32).frames("memcpy", 64)
	main.frames("track", 3)
	main.node(xf.KindFrame, moduleSpacing+r.images[0].address("worker"), 0, 5) // before its module was known
	main.node(xf.KindFrame, 0xbad, 0, 6)
	root.frames("wrapper", 7)
	r.root().frames("clone start_thread worker", 9)
	e := r.convert(t)
	wantValues(t, e, `
0.0 /(Pat's runtime): samples 7
0.0 /__libc_start_main: samples 1
0.0 /main: samples 34
0.0 /main/(Pat's tracking of the heap): samples 3
0.0 /main/[unknown]+0xbad: samples 6
0.0 /main/memcpy: samples 64
0.0 /main/relax: samples 24
0.0 /main/relax/relax.LOOP: samples 4
0.0 /main/worker: samples 5
0.1 /worker: samples 9
`)
	wantNotes(t, e)
}

func TestCutStacksLieBelowTheirReason(t *testing.T) {
	r := newRun(newImage(t, "app", "main relax"), newImage(t, "libstdc++.so.6", "run_thread"))
	root := r.root()
	root.node(xf.KindCut, xf.CutNoTable, 0, 1).frames("relax", 2)
	root.node(xf.KindCut, xf.CutByRequest, 0, 0).frames("relax", 3)
	root.node(xf.KindCut, 999, 0, 0).frames("relax", 4)
	root.node(xf.KindCut, xf.CutThreadEnded, 0, 0).frames("run_thread", 5)
	tip{r, root.thread, 0}.frames("relax", 6)
	wantValues(t, r.convert(t), `
0.0 /a reason that a newer Pat could name/relax: samples 4
0.0 /code with no unwind table: samples 1
0.0 /code with no unwind table/relax: samples 2
0.0 /damage to the raw file/relax: samples 6
0.0 /the limit set by PAT_RT_CALLSTACK or PAT_RT_EXPERIMENT/relax: samples 3
0.0 /time after a thread's last sample/(threads that ended between samples): samples 5
`)
}

func TestNamesOnlyHasNoLoops(t *testing.T) {
	r := newRun(newImage(t, "app", "main _Z5relaxv"))
	main := r.root().frames("main", 0)
	main.frames("_Z5relaxv@loop", 2)
	main.node(xf.KindFrame, uint64(xf.NewCode(1, 0x9000)), 0, 3)
	wantValues(t, convertRuns(t, Options{NamesOnly: true}, r), `
0.0 /main/(code with no names in app): samples 3
0.0 /main/relax: samples 2
`)
}

func TestRegionsHoldTheirSamplesAndTime(t *testing.T) {
	r := newRun(newImage(t, "app", "main relax"))
	root := r.root()
	main := root.frames("main", 1)
	region := root.node(xf.KindRegion, r.label("#1.solve"), uint64(main.id), 3, 700)
	main.within(region, 2).frames("relax", 4)
	wantValues(t, r.convert(t), `
0.0 /main: samples 1
0.0 /main/#1.solve: calls 3, samples 2, wall 700ms
0.0 /main/#1.solve/relax: samples 4
`)
}

func TestFilesAndTheHeapLieOnWholeStacks(t *testing.T) {
	r := newRun(newImage(t, "app", "main save"))
	save := r.root().frames("main save", 0)
	call := save.call("read", "IO", 10, 90)
	call.node(xf.KindFile, r.label("in.dat"), 0, 6, 50, 600, 0)
	call.node(xf.KindFile, r.label("mesh"), 0, 3, 30, 33, 0)
	// Blocks and bytes held, the bytes at a peak, and its number. What has not changed since the last peak was held then.
	save.call("malloc", "HEAP", 4, 0).node(xf.KindHeap, 0, 0, 4000, 1, 1000, 3000, 7)
	save.call("calloc", "HEAP", 2, 0).node(xf.KindHeap, 0, 0, 500, 2, 200, 500, 3)
	wantValues(t, r.convert(t), `
0.0 /main/save/calloc: blocks_leaked 2, bytes_allocated 500, bytes_at_peak 200, bytes_leaked 200, calls 2
0.0 /main/save/malloc: blocks_leaked 1, bytes_allocated 4000, bytes_at_peak 3000, bytes_leaked 1000, calls 4
0.0 /main/save/read: calls 1, wall 10ms
0.0 /main/save/read/in.dat: bytes_read 600, calls 6, wall 50ms
0.0 /main/save/read/mesh: bytes_read 33, calls 3, wall 30ms
`)
}

func TestBinsOfATimelineWidenWithTheRun(t *testing.T) {
	r := newRun(newImage(t, "app", "main"))
	r.ElapsedNs = uint64(15 * time.Second) // over 512 bins of 20 ms
	main := r.root().frames("main", 7)
	r.Timeline(main.thread, []xf.TimedSample{
		xf.NewTimedSample(main.id, 0, 0), xf.NewTimedSample(main.id, 1, 3), xf.NewTimedSample(main.id, 2, 1499)})
	var got experiment.Timeline
	testkit.Must(0, r.convert(t).Blocks[0].Timelines(func(_ int, timeline experiment.Timeline) error { got = timeline; return nil }))
	want := experiment.Timeline{BinWidth: 40 * time.Millisecond,
		Samples: []experiment.TimedSample{{Count: 3, Context: 1}, {Count: 4, Context: 1, Bin: 374}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
