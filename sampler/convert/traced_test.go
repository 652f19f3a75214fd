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

func TestSamplesDivideACallAmongItsUntimedCallees(t *testing.T) {
	for _, c := range []struct {
		name         string
		thread       xf.ThreadRecord
		step, callee string
	}{
		{"awake", xf.ThreadRecord{ElapsedNs: 1e9, CPUNs: 1e9}, "wall 200ms", "wall ~400ms"},
		{"asleep", xf.ThreadRecord{ElapsedNs: 1e9, CPUNs: 7e8}, "wall 400ms", "wall ~200ms"},
		{"asleep on a busy machine", xf.ThreadRecord{ElapsedNs: 1e9, CPUNs: 5e8, RunnableNs: 1e8}, "wall 360ms", "wall ~240ms"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRun(newImage(t, "app", "main step tiny plain").traced("step tiny"))
			root := r.newThread(c.thread)
			step := root.frames("main step", 0).within(root.site(0, 1, 600), 10)
			step.frames("plain tiny", 20)
			root.counts(1, 1e6)
			wantValues(t, r.convert(t), `
0.0 /counted/tiny: calls 1000000
0.0 /main: wall 400ms
0.0 /main/step: calls 1, samples 10, `+c.step+`
0.0 /main/step/plain/tiny: samples 20, `+c.callee+"\n")
		})
	}
}

func TestCallsLieBelowTheirUntracedCallers(t *testing.T) {
	r := newRun(newImage(t, "app", "main solve check step hot leaf").traced("hot leaf"))
	root := r.root()
	site := func(parent tip, index, detail uint64, calls, ticks int64) tip {
		return parent.node(xf.KindSite, uint64(xf.NewCode(1, index)), detail, calls, ticks)
	}
	bySolve, byCheck := site(root, 0, xf.Callers|1, 30, 600), site(root, 0, xf.Callers|3, 2, 5)
	site(bySolve, 1, r.code("hot")+1, 90, 100)
	site(root, 0, xf.Callers, 7, 15)
	root.frames("main solve step hot", 0).within(bySolve, 50)
	root.frames("main check step hot", 0).within(byCheck, 0)
	root.frames("main solve", 38)
	root.counts(39, 90)
	wantValues(t, r.convert(t), `
0.0 /counted/hot: calls 7, wall 15ms
0.0 /main/check/step/hot: calls 2, wall 5ms
0.0 /main/solve: samples 38, wall ~380ms
0.0 /main/solve/step/hot: calls 30, samples 50, wall 500ms
0.0 /main/solve/step/hot/leaf: calls 90, wall 100ms
`)
}

func TestTimeOfACutStackStaysInsideTheOpenCall(t *testing.T) {
	r := newRun(newImage(t, "app", "main solve hot bare").traced("hot"))
	root := r.root()
	hot := root.node(xf.KindSite, uint64(xf.NewCode(1, 0)), xf.Callers|1, 1, 1000)
	root.frames("main solve hot", 0).within(hot, 25)
	root.node(xf.KindCut, xf.CutNoTable, 0, 0).within(hot, 0).frames("bare", 75)
	root.counts(1)
	wantValues(t, r.convert(t), `
0.0 /code with no unwind table/bare: samples 75
0.0 /main/solve/hot: calls 1, samples 25, wall 250ms
0.0 /main/solve/hot/bare: wall ~750ms
`)
}

func TestOtherThreadsHaveTheTimeOfTheirSamples(t *testing.T) {
	r := newRun(newImage(t, "app", "main work").traced(""))
	r.root()
	r.newThread(xf.ThreadRecord{CPUNs: 4e8, RunnableNs: 2e8}).frames("work", 40)
	wantValues(t, r.convert(t), `
0.0 /main: wall 1s
0.1 /work: samples 40, wall ~600ms
`)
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
0.0 /main/MPI_Reduce/combine: calls 8, wall 120ms
`)
}

func TestSampledCallbackIsNoTimeOfMPI(t *testing.T) {
	r := newRun(newImage(t, "app", "main combine"), newImage(t, "libnetwork.so", "poll_card"), newImage(t, "libpat-mpi.so", "wrapper"))
	root := r.root()
	inside := root.frames("main", 0).within(root.frames("main", 0).call("MPI_Reduce", "MPI", 2, 900), 0)
	inside.frames("combine", 60)
	inside.frames("poll_card", 30)
	wantValues(t, r.convert(t), `
0.0 /main/MPI_Reduce: calls 2, wall 300ms
0.0 /main/MPI_Reduce/combine: samples 60
0.0 /main/MPI_Reduce/poll_card: samples 30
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
0.0 /main/relax: calls 5
0.0 /main/relax/relax.LOOP: samples 60, wall ~700ms
`)
	if len(e.Modules) != 2 || e.Modules[1].Path != library.path {
		t.Errorf("the modules are %+v", e.Modules)
	}
	wantNotes(t, e, "[0] Nothing in /lib/libplugin.so was traced", "[] Not traced, because it is short: f.")
}

func TestWaitsTakeTheirTimeBeforeSamplesDo(t *testing.T) {
	r := newRun(newImage(t, "app", "main step rest work").traced("step"), newImage(t, "libpat-mpi.so", "wrapper"))
	r.Flags |= xf.Waits
	root := r.newThread(xf.ThreadRecord{ElapsedNs: 1e9, CPUNs: 3e8})
	wait := func(place tip, routine string, cause xf.Cause, ms int64) {
		root.node(xf.KindWait, uint64(place.id), r.label(routine)<<32, int64(cause), 0, ms*1e6, 1, 0, 0, 0)
	}
	main := root.frames("main", 0)
	step := main.frames("step", 0).within(root.site(0, 1, 600), 0)
	step.frames("work", 25)
	wait(step.frames("rest", 0), "nanosleep", xf.CauseSleep, 350)
	wait(main.call("MPI_Init", "MPI", 1, 300), "poll", xf.CausePoll, 250)
	wait(main, "pthread_join", xf.CauseJoin, 100)
	root.counts(1)
	wantValues(t, r.convert(t), `
0.0 /main/MPI_Init: blocked_poll 250ms, calls 1, launch_wait 250ms, wall 50ms
0.0 /main/pthread_join: idle 100ms
0.0 /main/step: calls 1
0.0 /main/step/rest: wall 350ms
0.0 /main/step/rest/nanosleep: blocked_sleep 350ms
0.0 /main/step/work: samples 25, wall ~250ms
`)
}
