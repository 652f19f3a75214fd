package convert

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/probe"
	"pat/internal/testkit"
	"pat/sampler/xf"
)

func TestWindowLeavesOutThePauses(t *testing.T) {
	const ms = time.Millisecond
	for isClosed, want := range []experiment.Window{
		{From: 100 * ms, To: 1000 * ms, Parts: 3, Lifetime: 1000 * ms},
		{From: 100 * ms, To: 700 * ms, Parts: 2, Lifetime: 1000 * ms},
	} {
		r := newRun(newImage(t, "app", "main step").traced("step"))
		r.Window = xf.Window{LastClock: firstTick + 400, OpenedNs: 1e8, ClosedNs: 7e8, Closings: 2, IsClosed: uint32(isClosed)}
		r.root().site(0, 1, -(firstTick + 250)) // still open
		e := r.convert(t)
		wantValues(t, e, "\n0.0 /main: wall 250ms\n0.0 /main/step: calls 1, wall 150ms\n")
		if p := e.Processes[0]; *p.Window != want || p.Elapsed != 400*ms {
			t.Errorf("%v of %+v, want %+v", p.Elapsed, *p.Window, want)
		}
	}
}

func TestScriptThatWaitsForItsChildDoesNotCountTheRunAgain(t *testing.T) {
	script, child := newRun(newImage(t, "sh", "main")), newRun(newImage(t, "app", "main").traced(""))
	script.Flags, script.UserNs, script.Status, script.PackageMicrojoules = xf.Traced, 2e7, 3, 500
	child.Flags, child.PID, child.StartUnixNs, child.PackageMicrojoules = xf.Traced|xf.Child, 101, 1, 400
	child.Losses[xf.LossTooDeep] = 6
	script.root()
	child.root()
	e := convertRuns(t, Options{}, script, child)
	wantValues(t, e, "\n0.0 /main: wall 20ms\n1.0 /main: wall 1s\n")
	first, second := e.Processes[0], e.Processes[1]
	if first.Child || first.Status != 3 || first.PackageEnergy != 500 || filepath.Base(e.Run.Program) != "app" ||
		!second.Child || second.PackageEnergy != 0 || second.Losses[lossReasons[xf.LossTooDeep]] != 6 {
		t.Errorf("%s ran as %+v", e.Run.Program, e.Processes)
	}
}

func TestCodeOfAnotherFileIsNeverNamed(t *testing.T) {
	const named = "\n0.0 /main: wall 700ms\n0.0 /main/step: calls 2, samples 4, wall 300ms\n"
	// An outermost frame with no name is taken for _start.
	const unnamed = "\n0.0 /app+0x1010: samples 4\n0.0 /main: wall 700ms\n0.0 /main/app+function.0: calls 2, wall 300ms\n"
	for _, c := range []struct {
		change func(app *image) (moved string)
		values string
		notes  []string
	}{
		{func(app *image) string { testkit.Must(0, os.Remove(app.path)); return "" }, unnamed, []string{"it was removed or moved"}},
		{func(app *image) string {
			testkit.Must(0, os.Rename(app.path, app.path+".moved"))
			return app.path + ".moved"
		}, named, nil},
		{func(app *image) string { app.functions[1] = "other"; app.write(nil); return "" }, unnamed, []string{"it was rebuilt"}},
		{func(app *image) string { testkit.Must(0, os.Remove(app.path)); return newImage(t, "app", "a b").path }, unnamed,
			[]string{"is not the same program"}},
		{func(app *image) string { app.write(&probe.Manifest{Plan: 9, Sites: app.sites("main")}); return "" },
			"\n0.0 /main: wall 700ms\n0.0 /main/app+function.0: calls 2, wall 300ms\n0.0 /main/step: samples 4\n",
			[]string{"instrumented anew"}},
	} {
		r := newRun(newImage(t, "app", "main step").traced("step"))
		root := r.root()
		root.frames("main step", 0).within(root.site(0, 2, 300), 4)
		root.counts(2)
		e := convertRuns(t, Options{Program: c.change(r.images[0])}, r)
		wantValues(t, e, c.values)
		wantNotes(t, e, c.notes...)
	}
}

func TestImpossibleNodesAreNamedAndTheRestKept(t *testing.T) {
	for note, damage := range map[string]func(main tip){
		"the impossible value -5":    func(main tip) { main.frames("main", -5) },
		"in size bin 99 to rank 0":   func(main tip) { main.node(xf.KindMessages, 99<<32|1, 0, 0, 0) },
		"of a collective, but not t": func(main tip) { main.frames("main@loop", 0).node(xf.KindCommunicator, 2, 0, 0, 0) },
	} {
		r := newRun(newImage(t, "app", "main"))
		damage(r.root().frames("main", 8))
		e := r.convert(t)
		wantValues(t, e, "\n0.0 /main: samples 8\n")
		wantNotes(t, e, note)
	}
}
