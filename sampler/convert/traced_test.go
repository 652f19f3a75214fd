package convert

import (
	"testing"
	"time"

	"pat/internal/probe"
	"pat/sampler/xf"
)

func TestLoopsHaveTripsAndPayForTheirProbes(t *testing.T) {
	r := newRun(newImage(t, "app", "main relax").traced("relax relax@loop"))
	root := r.root()
	// Three hits took 10, 20 and 30 trips. A fourth, of 5 so far, is open.
	loop := root.site(0, 4, 900).site(1, 4, 800, 60*8, 30*8, ^int64(10*8))
	r.Slots(root.thread, xf.Slots{Calls: []xf.Count{-4},
		SlotsRecord: xf.SlotsRecord{Module: 1, LoopCost: xf.Cost{Whole: 5 * xf.CostScale, Inside: 2 * xf.CostScale}},
		Loops:       []xf.LoopSlot{{Hits: -4, Frame: 1, Progress: 5 * 8, Trips: 60 * 8, Most: 30 * 8, NotLeast: ^uint64(10 * 8), Node: loop.id}}})
	e := r.convert(t)
	wantValues(t, e, `
0.0 /main: wall 100ms
0.0 /main/relax: calls 4, wall 88ms
0.0 /main/relax/relax.LOOP: calls 4, least_trips 5, most_trips 30, trip_entries 4, trips 65, wall 792ms
`)
	if cost := e.Processes[0].ProbeCost; cost != 20*time.Millisecond {
		t.Errorf("the probes cost %v", cost)
	}
}

func TestUntimedCallsGetTheTimeOfTheirSamples(t *testing.T) {
	for _, c := range []struct {
		runnable uint64
		times    string
	}{
		{0, "wall 400ms\n0.0 /main/step/tiny: samples 20, wall ~200ms"},
		{5e8, "wall 300ms\n0.0 /main/step/tiny: samples 20, wall ~300ms"},
	} {
		r := newRun(newImage(t, "app", "main step tiny").traced("step tiny"))
		root := r.newThread(xf.ThreadRecord{CPUNs: 1e9, RunnableNs: c.runnable})
		root.frames("main step", 0).within(root.site(0, 1, 600), 0).frames("tiny", 20)
		root.counts(1, 1e6)
		wantValues(t, r.convert(t), `
0.0 /counted/tiny: calls 1000000
0.0 /main: wall 400ms
0.0 /main/step: calls 1, `+c.times+"\n")
	}
}

func TestEstimatesShareWhatTheOpenCallHasLeft(t *testing.T) {
	r := newRun(newImage(t, "app", "main step tiny").traced("step tiny step@loop"))
	root := r.root()
	step := root.site(0, 1, 200)
	root.frames("main step", 0).within(step, 0).frames("tiny", 30)
	root.frames("main step@loop", 0).within(step, 10)
	r.Slots(root.thread, xf.Slots{SlotsRecord: xf.SlotsRecord{Module: 1}, Calls: []xf.Count{-1, -50},
		Loops: []xf.LoopSlot{{Hits: -2, Trips: 7 * 8, Most: 4 * 8, NotLeast: ^uint64(3 * 8)}}})
	wantValues(t, r.convert(t), `
0.0 /counted/step/step.LOOP: calls 2, least_trips 3, most_trips 4, trip_entries 2, trips 7
0.0 /counted/tiny: calls 50
0.0 /main: wall 800ms
0.0 /main/step: calls 1
0.0 /main/step/step.LOOP: samples 10, wall ~50ms
0.0 /main/step/tiny: samples 30, wall ~150ms
`)
}

func TestTimedCallLiesBelowItsUntimedCaller(t *testing.T) {
	r := newRun(newImage(t, "app", "main tiny slow").traced("tiny slow"))
	root := r.root()
	root.node(xf.KindSite, uint64(xf.NewCode(1, 1)), r.code("tiny")+1, 3, 300)
	root.counts(50, 3)
	wantValues(t, r.convert(t), `
0.0 /counted/tiny: calls 50
0.0 /main: wall 700ms
0.0 /main/tiny/slow: calls 3, wall 300ms
`)
}

func TestCallbackIsTakenOutOfTheWrappedCall(t *testing.T) {
	r := newRun(newImage(t, "app", "main combine").traced("combine"))
	root := r.root()
	main := root.frames("main", 0)
	main.within(main.call("MPI_Reduce", "MPI", 2, 500), 0).site(0, 8, 120)
	root.counts(8)
	wantValues(t, r.convert(t), `
0.0 /main: wall 500ms
0.0 /main/MPI_Reduce: calls 2, wall 380ms
0.0 /main/combine: calls 8, wall 120ms
`)
}

func TestCountersAreExclusive(t *testing.T) {
	r := newRun(newImage(t, "app", "main step inner").traced("step inner"))
	r.Event(xf.EventCounted, "page-faults")
	r.Event(xf.EventAbsent, "cycles")
	root := r.root()
	step := root.site(0, 1, 0)
	root.node(xf.KindCounts, 0, 0, xf.CountsClosed, 1000)
	step.node(xf.KindCounts, 0, 0, xf.CountsOpen, -300) // it began at 300
	step.site(1, 2, 0).node(xf.KindCounts, 0, 0, 0, 150)
	root.counts(1, 3)
	e := r.convert(t)
	wantValues(t, e, `
0.0 /counted/inner: calls 1
0.0 /main: page-faults 300, wall 1s
0.0 /main/step: calls 1, page-faults 550
0.0 /main/step/inner: calls 2, page-faults 150
`)
	wantNotes(t, e, "closed the descriptors", "only in some calls of inner.", "cycles could not be counted: the machine has no such")
}

func TestProbeObjectLeadsBackToItsLibrary(t *testing.T) {
	library, copies := newImage(t, "libgrid.so", "other relax"), newImage(t, "libgrid.so.probes", "probe copy end")
	library.plan = 2
	copies.write(&probe.Manifest{Plan: 2, Original: library.path, Attaches: &probe.Identity{}, Sites: library.sites("relax"),
		Map: probe.Spans{{New: copies.address("probe"), Old: library.address("relax"), Probe: true},
			{New: copies.address("copy"), Old: library.address("relax")}, {New: copies.address("end")}}.Pack()})
	app := newImage(t, "app", "main").write(&probe.Manifest{Plan: 1,
		Libraries: []probe.Library{{Original: library.path, Plan: 2}, {Original: "/lib/libplugin.so", Plan: 3}},
		Refusals:  []probe.Refusal{{Name: "_start", Reason: probe.EntryPointReason}, {Name: "f", Reason: "it is short"}}})
	r := newRun(app, library, copies)
	root := r.root()
	call := root.node(xf.KindSite, uint64(xf.NewCode(3, 0)), 0, 5, 700)
	root.frames("main copy@loop", 0).within(call, 60)
	r.Slots(root.thread, xf.Slots{SlotsRecord: xf.SlotsRecord{Module: 3}, Calls: []xf.Count{-5}})
	e := r.convert(t)
	wantValues(t, e, `
0.0 /main: wall 300ms
0.0 /main/relax: calls 5, wall 700ms
0.0 /main/relax/relax.LOOP: samples 60
`)
	if len(e.Modules) != 2 || e.Modules[1].Path != library.path {
		t.Errorf("the modules are %+v", e.Modules)
	}
	wantNotes(t, e, "[0] Nothing in /lib/libplugin.so was traced", "[] Not traced, because it is short: f.")
}
