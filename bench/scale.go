package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() {
	benchmarks["scale"] = benchmark{[]string{"gcc", "gzip", "go", "taskset"}, scale}
}

// scaled is what one size of job took.
type scaled struct {
	gzip, conversion, oneWorker, twoWorkers time.Duration
	conversionMiB                           float64
}

func scale(b *bench) {
	root, err := os.Getwd()
	check(err)
	b.run("go", "build", "-C", root, "-o", filepath.Join(b.folder, "generate"), "./sampler/xf/synthetic/generate")
	var source strings.Builder
	for i := range 400 {
		fmt.Fprintf(&source, "double f%d(double *x, int n) {\n  double sum = 0;\n  for (int i = 1; i < n; i++) {\n"+
			"    x[i] += x[i - 1] / %d;\n    sum += x[i];\n  }\n  return sum;\n}\n", i, i+3)
	}
	check(os.WriteFile(filepath.Join(b.folder, "wide.c"), []byte(source.String()+"int main(void) {}\n"), 0o666))
	b.run("gcc", "-O2", "-g", "-Wl,--build-id", "wide.c", "-o", "wide")

	s := b.scaleTo(100000, 500, 0)
	showTarget("conversion over gzip -1", float64(s.conversion)/float64(s.gzip), "x", 0.4)
	showTarget("memory of conversion", s.conversionMiB, "MiB", 256)
	showTarget("two workers over one", float64(s.twoWorkers)/float64(s.oneWorker), "x", 0.6)
	few, many := b.scaleTo(5000, 500, 0), b.scaleTo(5000, 5000, 0)
	showTarget("memory, with ten times the stacks", many.conversionMiB/few.conversionMiB, "x", 3)
	// No two ranks share these stacks, so the index has ten times the contexts too.
	few, many = b.scaleTo(200, 500, 60), b.scaleTo(200, 5000, 60)
	show("memory, with ten times the deep stacks", many.conversionMiB/few.conversionMiB, "x")
}

// Each worker has one core.
const workers = `for task in $(seq 0 $(($0 - 1))); do
	SLURM_JOB_ID=1 SLURM_STEP_ID=$$ SLURM_STEP_NUM_TASKS=$0 SLURM_PROCID=$task taskset -c $task pat-report --merge "$1" &
done; wait`

// The second tasks of ever larger launches leave the parts of all but the first batch.
const allParts = `for tasks in 2 4 8 16 32 64 128 256; do
	SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=$tasks SLURM_PROCID=1 pat-report --merge "$0"
done`

func (b *bench) scaleTo(ranks, contexts, depth int) (s scaled) {
	directory := fmt.Sprintf("wide+%d-0s", ranks)
	b.run("./generate", "-ranks", fmt.Sprint(ranks), "-contexts", fmt.Sprint(contexts), "-depth", fmt.Sprint(depth), "wide", directory)
	defer b.remove(directory)
	// Generated files have no reserved space but for their heads, which gzip is spared.
	s.gzip = b.run("sh", "-c", `tail -q -c +262145 "$0"/xf-files/*.xf | gzip -1 >/dev/null`, directory).wall
	for tasks, wall := range map[string]*time.Duration{"1": &s.oneWorker, "2": &s.twoWorkers} {
		*wall = b.run("sh", "-c", workers, tasks, directory).wall
		b.remove(directory + "/*.*")
	}
	b.run("sh", "-c", allParts, directory)
	lastJoin := b.run("sh", "-c", workers, "1", directory).wall
	b.remove(directory + "/*.*")
	conversion, report := b.run("pat-report", "--finish", directory), b.run("pat-report", directory)
	s.conversion, s.conversionMiB = conversion.wall, conversion.peakMiB
	show(fmt.Sprintf("%d ranks of %d contexts: index.ap2", ranks, contexts), b.number("stat", "-c", "%s", directory+"/index.ap2")/(1<<20), "MiB")
	show("  gzip -1", milliseconds(s.gzip), "ms")
	show("  conversion, with the profile and the plan", milliseconds(s.conversion), "ms")
	show("    its memory", s.conversionMiB, "MiB")
	show("  one worker", milliseconds(s.oneWorker), "ms")
	show("  two workers", milliseconds(s.twoWorkers), "ms")
	show("  what task 0 does alone", milliseconds(lastJoin), "ms")
	show("  a later default report", milliseconds(report.wall), "ms")
	show("    its memory", report.peakMiB, "MiB")
	return s
}
