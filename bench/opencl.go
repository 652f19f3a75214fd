package main

import "strconv"

func init() {
	benchmarks["launch"] = benchmark{[]string{"gcc"}, kernelLaunches}
}

// kernelLaunches uses a kernel that does nothing, where the share of any cost is greatest.
func kernelLaunches(b *bench) {
	b.run("gcc", "-O2", "launches.c", "-o", "launches", "-lOpenCL")
	command := func(words ...string) []string {
		return append([]string{"taskset", "-c", strconv.Itoa(lastCore()), "env", "OCL_ICD_VENDORS=libpocl.so.2", "POCL_MAX_PTHREAD_COUNT=1"}, words...)
	}
	for _, way := range []struct{ name, batch string }{{"each waited for", "1"}, {"100 to a wait", "100"}} {
		timed := command("./launches", way.batch, "timed")
		b.run(timed...) // PoCL compiles the kernel once
		show("a launch with OpenCL's own timing, "+way.name, b.number(timed...), "ns")
		show("  that over itself", b.ratio(timed, timed), "x")
		showTarget("  under Pat, over that", b.ratio(command("pat-run", "./launches", way.batch), timed), "x", 1.1)
		show("  that under Pat with no source, over that", b.ratio(command("PAT_RT_ACC_RECORD=0", "pat-run", "./launches", way.batch, "timed"), timed), "x")
	}
}
