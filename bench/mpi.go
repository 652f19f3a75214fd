package main

import "fmt"

func init() {
	benchmarks["ping-pong"] = benchmark{[]string{"mpicc.openmpi", "mpicc.mpich"}, pingPong}
}

func pingPong(b *bench) {
	for _, mpi := range []struct{ name, suffix, library string }{
		{"Open MPI", "openmpi", "libmpi.so"},
		{"MPICH", "mpich", "libmpich.so"},
	} {
		b.run("mpicc."+mpi.suffix, "-O2", "pingpong.c", "-o", mpi.suffix, "-ldl")
		measure := func(ranks string, mode ...string) (plain, added, ratio float64) {
			var plains, additions, ratios []float64
			for range pairs {
				command := []string{"mpirun." + mpi.suffix, "-n", ranks, "--bind-to", "core", "pat-run", "./" + mpi.suffix, mpi.library}
				var plain, wrapped float64
				_, err := fmt.Sscan(b.run(append(command, mode...)...).output, &plain, &wrapped)
				check(err)
				plains, additions, ratios = append(plains, plain), append(additions, wrapped-plain), append(ratios, wrapped/plain)
			}
			return median(plains), median(additions), median(ratios)
		}
		plain, added, ratio := measure("2")
		show(mpi.name+": 8 bytes, one way", plain, "ns")
		show("  added by the wrappers", added, "ns")
		showTarget("  wrapped over plain", ratio, "x", 1.08)
		plain, added, _ = measure("1", "poll")
		show(mpi.name+": MPI_Iprobe", plain, "ns")
		show("  added by its wrapper", added, "ns")
	}
}
