package convert

import (
	"testing"

	"pat/sampler/xf"
)

func TestMessagesAndWaitsInCollectives(t *testing.T) {
	images := []*image{newImage(t, "app", "main"), newImage(t, "libmpi.so.40", "PMPI_Allreduce"),
		newImage(t, "libmpi_mpifh.so.40", "mpi_send_"), newImage(t, "libpat-mpi.so", "wrapper")}
	var runs []*madeUpRun
	for pe, ticks := range []int64{100, 400} {
		r := newRun(images...)
		r.PE, r.PECount = uint32(pe), 2
		main := r.root().frames("main", 0)
		main.frames("mpi_send_", 0).call("MPI_Send", "MPI", 3, 30).node(xf.KindMessages, 2<<32|uint64(1-pe+1), 0, 3, 3072)
		reduce := main.call("MPI_Allreduce", "MPI", 10, ticks)
		reduce.node(xf.KindCommunicator, 77<<32|2, 0, 10, ticks)
		main.within(reduce, 0).frames("PMPI_Allreduce", ticks/10)
		runs = append(runs, r)
	}
	e := convertRuns(t, Options{}, runs...)
	e.SplitWaits()
	wantValues(t, e, `
0.0 /main/MPI_Allreduce(sync): calls 10, wall ~0s
0.0 /main/MPI_Allreduce/PMPI_Allreduce: samples 10
0.0 /main/MPI_Allreduce/ranks 77: calls 10, wall ~100ms
0.0 /main/MPI_Send: calls 3, wall 30ms
0.0 /main/MPI_Send/bin 2/to 1: bytes_sent 3072, messages_sent 3
1.0 /main/MPI_Allreduce(sync): calls 10, wall ~300ms
1.0 /main/MPI_Allreduce/PMPI_Allreduce: samples 40
1.0 /main/MPI_Allreduce/ranks 77: calls 10, wall ~100ms
1.0 /main/MPI_Send: calls 3, wall 30ms
1.0 /main/MPI_Send/bin 2/to 0: bytes_sent 3072, messages_sent 3
`)
	if wantNotes(t, e); !e.Run.UsesMPI || e.Run.PEs != 2 {
		t.Errorf("the run is %+v", e.Run)
	}
	wantNotes(t, newRun(images[:2]...).convert(t), "unwrapped-mpi [0]")
}

func TestTimeInABindingGoesToTheUntimedPoll(t *testing.T) {
	r := newRun(newImage(t, "app", "main").traced(""), newImage(t, "libmpi_mpifh.so.40", "mpi_test_"),
		newImage(t, "libpat-mpi.so", "wrapper"))
	main := r.root().frames("main", 65)
	main.frames("mpi_test_", 25).call("MPI_Test", "MPI", 9000, 100, 8000)
	wantValues(t, r.convert(t), `
0.0 /main: samples 65, wall ~650ms
0.0 /main/MPI_Test: calls 9000, wall ~350ms
0.0 /main/mpi_test_: samples 25
`)
}

func TestTeamsHaveWorkWaitAndImbalance(t *testing.T) {
	r := newRun(newImage(t, "app", "main sweep sweep._omp_fn.0"), newImage(t, "libgomp.so.1", "GOMP_parallel gomp_thread_start"))
	root, worker := r.root(), r.newThread(xf.ThreadRecord{Flags: xf.Worker})
	sweep := root.frames("main sweep", 0)
	region := uint64(sweep.node(xf.KindParallel, r.code("sweep._omp_fn.0"), 0).id)
	sweep.frames("GOMP_parallel sweep._omp_fn.0", 70)
	root.node(xf.KindShare, region, 2, 10, 800, 700)
	worker.node(xf.KindTeam, region, 0, 0).frames("gomp_thread_start sweep._omp_fn.0", 30)
	worker.node(xf.KindShare, region, 2, 10, 0, 300)
	e := r.convert(t)
	wantValues(t, e, `
0.0 /: serial_time 200ms
0.0 /main/sweep/sweep.REGION: samples 70, team_entries 10, team_imbalance 200ms, team_time 800ms, team_wait 100ms, team_work 700ms, teams 10
0.1 /main/sweep/sweep.REGION: samples 30, team_entries 10, team_wait 500ms, team_work 300ms
`)
	wantNotes(t, e)

	r = newRun(r.images...)
	r.root().frames("main sweep", 0).node(xf.KindParallel, r.code("sweep._omp_fn.0"), 0)
	wantNotes(t, r.convert(t), "missing-regions [0]")
}

func TestBusiestRegionStandsForAnInlinedFunction(t *testing.T) {
	const functions = "f._omp_fn.0 f._omp_fn.1 g._omp_fn.0 g"
	r := newRun(newImage(t, "app", "main "+functions).traced(functions))
	root, worker := r.root(), r.newThread(xf.ThreadRecord{Flags: xf.Worker})
	for _, thread := range []tip{root, worker} {
		thread.site(0, 7, 0)
		thread.site(1, 60, 0)
	}
	root.site(3, 20, 0).site(2, 40, 0)
	worker.site(2, 40, 0)
	root.counts(7, 60, 40, 20)
	worker.counts(7, 60, 40)
	wantValues(t, r.convert(t), `
0.0 /main: wall 1s
0.0 /main/f: calls 60
0.0 /main/f/f.REGION: calls 67
0.0 /main/g: calls 20
0.0 /main/g/g.REGION: calls 40
`)
}
