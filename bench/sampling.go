package main

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

func init() {
	benchmarks["sampling"] = benchmark{[]string{"lmp", "gcc"}, sampling}
	benchmarks["start-up"] = benchmark{[]string{"gcc"}, startUp}
	benchmarks["first-report"] = benchmark{[]string{"lmp", "perf"}, firstReport}
	benchmarks["write"] = benchmark{[]string{"gcc"}, smallWrites}
}

// melt is a command that gives lmp, or a program made from it, three seconds of work.
func melt(command ...string) []string {
	return append(command, "-in", "melt.lmp", "-log", "none")
}

// gperftools is the start of a command that runs under that profiler.
func (b *bench) gperftools() []string {
	library := strings.TrimSpace(b.run("gcc", "-print-file-name=libprofiler.so").output)
	b.run("test", "-e", library)
	return []string{"env", "LD_PRELOAD=" + library, "CPUPROFILE=gperftools.prof"}
}

func sampling(b *bench) {
	b.run("pat-build", "lmp")
	plain := melt("lmp")
	show("lmp against itself (the error)", b.ratio(plain, plain), "x")
	peer := b.ratio(melt(append(b.gperftools(), "lmp")...), plain)
	show("lmp under gperftools", peer, "x")
	pat := b.ratio(melt("./lmp+pat"), plain)
	showTarget("lmp+pat, all defaults", pat, "x", 1.005)
	showTarget("lmp+pat over gperftools", pat/peer, "x", 1)
}

func startUp(b *bench) {
	b.run("gcc", "-O2", "footprint.c", "-o", "footprint")
	b.run("pat-build", "footprint")
	// All start through env, as gperftools must.
	commands := [][]string{
		{"env", "./footprint"}, {"env", "./footprint+pat"}, {"env", "pat-run", "./footprint"},
		append(b.gperftools(), "./footprint"),
	}
	times := make([][]time.Duration, len(commands))
	for range 101 {
		for i, command := range commands {
			times[i] = append(times[i], b.run(command...).wall)
		}
	}
	added := func(i int) float64 { return milliseconds(median(times[i]) - median(times[0])) }
	show("a program that does nothing", milliseconds(median(times[0])), "ms")
	showTarget("added by pat-build, start and exit", added(1), "ms", 2)
	show("added by pat-run, its own start included", added(2), "ms")
	show("added by gperftools", added(3), "ms")

	residentMiB := func(i int) float64 {
		return b.number(slices.Concat(commands[i], []string{"2"})...) / 1024
	}
	showTarget("memory added to a serial process, after 2 s of samples", residentMiB(1)-residentMiB(0), "MiB", 4)
	show("memory added by gperftools", residentMiB(3)-residentMiB(0), "MiB")
}

// number runs a command that prints one.
func (b *bench) number(command ...string) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(b.run(command...).output), 64)
	check(err)
	return value
}

func firstReport(b *bench) {
	b.run("pat-build", "lmp")
	b.run(melt("./lmp+pat")...)
	experiment := b.only("lmp+pat+*")
	b.run(melt("perf", "record", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", "100", "--call-graph", "dwarf", "lmp")...)
	var pat, perf []time.Duration
	var patMiB, perfMiB float64
	for range pairs {
		b.remove("lmp+pat+*/*.*")
		ours, theirs := b.run("pat-report", experiment), b.run("perf", "report", "-i", "perf.data", "--stdio")
		pat, perf = append(pat, ours.wall), append(perf, theirs.wall)
		patMiB, perfMiB = max(patMiB, ours.peakMiB), max(perfMiB, theirs.peakMiB)
	}
	show("perf report on lmp", milliseconds(median(perf)), "ms")
	show("  its memory", perfMiB, "MiB")
	showTarget("pat-report on lmp, conversion included", milliseconds(median(pat)), "ms", milliseconds(median(perf)))
	showTarget("  its memory", patMiB, "MiB", 200)
}

func smallWrites(b *bench) {
	b.run("gcc", "-O2", "writes.c", "-o", "writes")
	b.run("pat-build", "writes")
	var plain, wrapped []float64
	for range pairs {
		plain, wrapped = append(plain, b.number("./writes")), append(wrapped, b.number("./writes+pat"))
	}
	show("a write of 8 bytes to a file", slices.Min(plain), "ns")
	show("the same, wrapped", slices.Min(wrapped), "ns")
	showTarget("wrapped over plain", slices.Min(wrapped)/slices.Min(plain), "x", 1.1)
}
