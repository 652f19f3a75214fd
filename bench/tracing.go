package main

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

func init() {
	benchmarks["probes"] = benchmark{[]string{"gcc", "uftrace"}, probes}
	benchmarks["apa-lmp"] = benchmark{[]string{"lmp"}, func(b *bench) { b.bothPhases("lmp", 1.02, melt()...) }}
	benchmarks["apa-hpcc"] = benchmark{[]string{"hpcc"}, apaHPCC}
	benchmarks["apa-sqlite3"] = benchmark{[]string{"sqlite3"}, func(b *bench) {
		b.bothPhases("sqlite3", 1.1, ":memory:", ".read queries.sql")
	}}
	benchmarks["apa-cc1plus"] = benchmark{[]string{"g++"}, apaCompiler}
	benchmarks["bursts"] = benchmark{[]string{"lmp"}, bursts}
	benchmarks["rewriting"] = benchmark{[]string{"lmp", "objdump", "ldd"}, rewriting}
}

func probes(b *bench) {
	b.run("gcc", "-O2", "-g", "calls.c", "-o", "calls")
	b.run("pat-build", "-T", "tiny,small", "-L", "looping", "calls")
	least := func(command ...string) float64 {
		var times []float64
		for range pairs {
			times = append(times, b.number(command...))
		}
		return slices.Min(times)
	}
	plain, plainLoop := least("./calls", "small"), least("./calls", "looping")
	floor := least("./calls", "clocked") - plain
	peer := least("uftrace", "record", "--no-libcall", "-P", "^small$", "./calls", "small") - plain
	timed := least("env", "PAT_RT_OVERHEAD_LIMIT=off", "./calls+pat", "small") - plain
	show("a plain call", plain, "ns")
	show("added by two rdtsc (the floor)", floor, "ns")
	show("added by uftrace record -P", peer, "ns")
	show("added to a timed call", timed, "ns")
	showTarget("  over the floor", timed/floor, "x", 1.2)
	showTarget("  over uftrace", timed/peer, "x", 0.2)
	showTarget("added to a call that is counted from the start", least("./calls+pat", "tiny")-least("./calls", "tiny"), "ns", 1)
	showTarget("added to a throttled call", least("./calls+pat", "small")-plain, "ns", 4)
	timedLoop := least("env", "PAT_RT_OVERHEAD_LIMIT=off", "./calls+pat", "looping")
	show("added to a call with a loop, both timed", timedLoop-plainLoop, "ns")
	show("added to a call with a loop, both throttled", least("./calls+pat", "looping")-plainLoop, "ns")
}

// planAndTrace samples a program, traces what the plan chooses, and returns the program's name.
func (b *bench) planAndTrace(program string, arguments ...string) (name string) {
	name = program[strings.LastIndex(program, "/")+1:]
	b.run("pat-build", program)
	b.run(append([]string{"./" + name + "+pat"}, arguments...)...)
	b.run("pat-report", b.only(name+"+pat+*"))
	b.run("pat-build", "-O", b.only(name+"+pat+*/build-options.apa"))
	return name
}

// bothPhases compares the run that a plan traces with a plain one.
func (b *bench) bothPhases(program string, most float64, arguments ...string) {
	name := b.planAndTrace(program, arguments...)
	plain := append([]string{program}, arguments...)
	show(name+" against itself (the error)", b.ratio(plain, plain), "x")
	showTarget(name+"+apa", b.ratio(append([]string{"./" + name + "+apa"}, arguments...), plain), "x", most)
}

// The default cost is below the error, so bursts also gives that of one at every sample.
func bursts(b *bench) {
	b.planAndTrace("lmp", melt()...)
	with := func(setting string) []string {
		return append([]string{"env", "PAT_RT_BURSTS=" + setting, "./lmp+apa"}, melt()...)
	}
	show("lmp+apa with no bursts, against itself (the error)", b.ratio(with("0"), with("0")), "x")
	showTarget("with bursts", b.ratio(with("1"), with("0")), "x", 1.005)
	show("with a burst at every sample", b.ratio(with("all"), with("0")), "x")
}

// prepareHPCC writes the packaged example for one rank.
func (b *bench) prepareHPCC() {
	const example = "/usr/share/doc/hpcc/examples/_hpccinf.txt"
	b.run("sh", "-c", `sed -E 's/^[0-9]+( +[PQ]s)/1\1/; s/^[0-9]+( +Ns)/1800\1/' "$0" >hpccinf.txt`, example)
}

func apaHPCC(b *bench) {
	b.prepareHPCC()
	b.bothPhases("hpcc", 1.02)
}

func apaCompiler(b *bench) {
	b.run("g++", "-E", "library.cc", "-o", "library.ii")
	compiler := strings.TrimSpace(b.run("g++", "-print-prog-name=cc1plus").output)
	b.bothPhases(compiler, 1.1, "-quiet", "-fpreprocessed", "-O2", "library.ii", "-o", "/dev/null")
}

func rewriting(b *bench) {
	library := regexp.MustCompile(`/\S*liblammps\S*`).FindString(b.run("sh", "-c", `ldd "$(command -v lmp)"`).output)
	var pat, peer []time.Duration
	var peakMiB float64
	for range 3 {
		ours := b.run("env", "PAT_SYSTEM_LIBRARIES=liblammps=USER,*", "pat-build", "-f", "-u", "lmp")
		pat, peakMiB = append(pat, ours.wall), max(peakMiB, ours.peakMiB)
		peer = append(peer, b.run("sh", "-c", `objdump -d "$0" >/dev/null`, library).wall)
	}
	show("objdump -d on liblammps", milliseconds(median(peer)), "ms")
	showTarget("pat-build, tracing every function of liblammps", milliseconds(median(pat)), "ms", milliseconds(median(peer))/2)
	showTarget("  its memory", peakMiB, "MiB", 500)
}
