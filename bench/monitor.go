package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func init() {
	benchmarks["monitor-lmp"] = benchmark{[]string{"lmp"}, func(b *bench) { b.monitored(1.005, melt("lmp")...) }}
	benchmarks["monitor-long"] = benchmark{[]string{"lmp"}, longerStep}
	benchmarks["monitor-hpcc"] = benchmark{[]string{"hpcc"}, func(b *bench) { b.prepareHPCC(); b.monitored(1.01, "hpcc") }}
	benchmarks["monitor-short"] = benchmark{[]string{"gcc"}, shortCommands}
	benchmarks["job-records"] = benchmark{nil, jobRecords}
}

// monitor is the start of a command that runs as under a site's prolog.
func (b *bench) monitor() []string {
	runtime := strings.TrimSpace(b.run("pat-run", "--runtime").output)
	return []string{"env", "LD_PRELOAD=" + filepath.Join(filepath.Dir(runtime), "libpat-monitor.so"), "PAT_RT_JOB_LOG=log"}
}

func (b *bench) monitored(most float64, plain ...string) {
	show(plain[0]+" against itself (the error)", b.ratio(plain, plain), "x")
	showTarget(plain[0]+" monitored, its digest and record included", b.ratio(slices.Concat(b.monitor(), plain), plain), "x", most)
	if records := b.number("sh", "-c", "find log -name '*.json' | wc -l"); records != pairs {
		check(fmt.Errorf("%d monitored runs left %.0f records", pairs, records))
	}
	// A converter that is cut off at once leaves the raw files, and shows what the run itself costs.
	unended := slices.Concat(b.monitor(), []string{"PAT_RT_REPORT_TIMEOUT=0", "SLURM_JOB_ID=1"}, plain)
	show("  without them", b.ratio(unended, plain), "x")
	show("  their CPU time, once for a step", milliseconds(b.run("pat-jobs", "--collect", "1", "log").cpu)/pairs, "ms")
}

// longerStep shows what is left of the cost when its fixed part is spread over ten times the work.
func longerStep(b *bench) {
	plain := melt("lmp", "-var", "steps", "1500")
	showTarget("lmp monitored, for ten times the steps", b.ratio(slices.Concat(b.monitor(), plain), plain), "x", 1.005)
}

func shortCommands(b *bench) {
	b.run("gcc", "-O2", "footprint.c", "-o", "footprint")
	monitor := b.monitor()
	for _, command := range [][]string{{"sh", "-c", ":"}, {"./footprint"}} {
		var added []time.Duration
		for range 301 {
			added = append(added, b.run(slices.Concat(monitor, command)...).wall-b.run(append([]string{"env"}, command...)...).wall)
		}
		showTarget("added to "+strings.Join(command, " "), milliseconds(median(added)), "ms", 0.5)
	}
}

const jobRecord = `{"schema":1,"cluster":"big","job":"%d","step":"0","account":"a%d","partition":"all","program":"p%d",` +
	`"start":%q,"elapsed":%.3f,"ending":"completed","exit_status":0,"ranks":128,"ranks_recorded":128,"cores":128,` +
	`"cores_used":128,"cpu_seconds":45000.125,"memory_mib":51200.5,"rank_memory_mib":412.25,"read_mib":12.5,"written_mib":800.25,` +
	`"shares":{"compute":70.125,"system":2.5,"mpi":10.25,"mpi_wait":12.125,"openmp_wait":0,"io":4.5,"core_wait":0.25,` +
	`"blocked":0.25,"openmp":0},"nodes":[{"name":"n%d","ranks":64,"work":280.5},{"name":"m%[6]d","ranks":64,"work":281.25}],` +
	`"pat_version":"0.1.0","efficiencies":{"communication":0.9,"load_balance":0.86,"parallel":0.774},"mpi_calls":[` +
	`{"name":"MPI_Allreduce","calls":1400,"seconds":40.5},{"name":"MPI_Wait","calls":122400,"seconds":20.25},` +
	`{"name":"MPI_Send","calls":122400,"seconds":15.5},{"name":"MPI_Init","calls":1,"seconds":1.25},` +
	`{"name":"MPI_Bcast","calls":80,"seconds":0.5}],"findings":[{"kind":"imbalance","percent":12.125}]}` + "\n"

func jobRecords(b *bench) {
	const records, users, days = 100_000, 40, 100
	random := rand.New(rand.NewPCG(1, 1))
	for i := range records {
		user, start := random.IntN(users), time.Date(2026, 1, 1, 0, 0, i*days*86400/records, 0, time.UTC)
		folder := filepath.Join(b.folder, "log", fmt.Sprint("uid=", user), "date="+start.Format(time.DateOnly))
		check(os.MkdirAll(folder, 0o777))
		record := fmt.Sprintf(jobRecord, i, user/4, random.IntN(200), start.Format(time.RFC3339),
			340+40*random.Float64(), random.IntN(500))
		check(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".json")), []byte(record), 0o666))
	}
	reading, report, peakMiB := time.Hour, time.Hour, 0.0
	for range 3 {
		reading = min(reading, b.run("sh", "-c", "find log -name '*.json' -exec cat {} + >/dev/null").wall)
		overview := b.run("pat-jobs", "log")
		if !strings.HasPrefix(overview.output, "100,000 job steps") {
			check(fmt.Errorf("pat-jobs missed some records: %.100s", overview.output))
		}
		report, peakMiB = min(report, overview.wall), max(peakMiB, overview.peakMiB)
	}
	show("find and cat, 100,000 records", milliseconds(reading), "ms")
	showTarget("pat-jobs over that", float64(report)/float64(reading), "x", 3)
	showTarget("  its memory", peakMiB, "MiB", 300)
	showTarget("  its memory, listing all as text", b.run("sh", "-c", "pat-jobs -l log >/dev/null").peakMiB, "MiB", 300)
}
