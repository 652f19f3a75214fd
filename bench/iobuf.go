package main

func init() {
	benchmarks["iobuf"] = benchmark{[]string{"gcc"}, bufferedWrites}
}

// bufferedWrites times whole commands, so Pat's start counts.
func bufferedWrites(b *bench) {
	b.run("gcc", "-O2", "records.c", "-o", "records")
	buffered := []string{"env", "IOBUF_PARAMS=*.dat:size=4M", "pat-run", "./records", "buffered.dat"}
	showTarget("a million writes of 16 bytes, buffered over plain", b.ratio(buffered, []string{"./records", "plain.dat"}), "x", 0.2)
	b.run("cmp", "buffered.dat", "plain.dat")
}
