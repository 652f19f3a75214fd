package main

import "fmt"

func init() {
	benchmarks["full-trace"] = benchmark{[]string{"mpicc.openmpi", "mpicc.mpich"}, fullTrace}
}

// fullTrace has batches so long that each pays for the fresh pages of the trace.
func fullTrace(b *bench) {
	for _, mpi := range []struct{ name, suffix, library string }{
		{"MPICH", "mpich", "libmpich.so"},
		{"Open MPI", "openmpi", "libmpi.so"},
	} {
		b.run("mpicc."+mpi.suffix, "-O2", "-DBATCHES=121", "-DCALLS=8192", "pingpong.c", "-o", mpi.suffix, "-ldl")
		var plains, ratios []float64
		for range pairs {
			b.remove("run")
			var plain, traced float64
			_, err := fmt.Sscan(b.run("env", "PAT_RT_SUMMARY=0", "PAT_RT_REPORT_METHOD=0", "PAT_RT_EXPDIR_NAME=run",
				"mpirun."+mpi.suffix, "-n", "2", "--bind-to", "core", "pat-run", "./"+mpi.suffix, mpi.library).output, &plain, &traced)
			check(err)
			plains, ratios = append(plains, plain), append(ratios, traced/plain)
		}
		show(mpi.name+": 8 bytes, one way", median(plains), "ns")
		showTarget("  traced over plain", median(ratios), "x", 1.25)
	}
	for _, format := range []string{"ap2", "otf2", "html", "trace"} {
		command := []string{"pat-report", "-f", format, "run"}
		if format != "ap2" {
			command = append(command, "-o", "out."+format)
		}
		took := b.run(command...)
		show("2 million messages: -f "+format, took.cpu.Seconds(), "s")
		show("  memory", took.peakMiB, "MiB")
	}
}
