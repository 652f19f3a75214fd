package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() {
	benchmarks["scale"] = benchmark{[]string{"gcc", "gzip", "go"}, scale}
}

// scaled is what one size of job took: the least of a few rounds.
type scaled struct {
	gzip, conversion, report time.Duration
	conversionMiB, reportMiB float64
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

	small, large := b.scaleTo(1000), b.scaleTo(10000)
	showTarget("conversion over gzip -1, 10,000 ranks", float64(large.conversion)/float64(large.gzip), "x", 3)
	showTarget("memory of conversion, 10,000 ranks", large.conversionMiB, "MiB", 1024)
	showTarget("time, 10,000 ranks over 1,000", float64(large.conversion)/float64(small.conversion), "x", 12)
	showTarget("memory, 10,000 ranks over 1,000", large.conversionMiB/small.conversionMiB, "x", 12)
	showTarget("a later report over conversion, 10,000 ranks", float64(large.report)/float64(large.conversion), "x", 0.2)
}

func (b *bench) scaleTo(ranks int) scaled {
	directory := fmt.Sprintf("wide+%d-0s", ranks)
	b.run("./generate", "-ranks", fmt.Sprint(ranks), "-contexts", "500", "wide", directory)
	// Generated files have no reserved space at their ends, so gzip gets only what was recorded.
	raw := b.number("sh", "-c", `find "$0" -name '*.xf' -exec cat {} + | tee recorded | wc -c`, directory)
	s := scaled{gzip: time.Hour, conversion: time.Hour, report: time.Hour}
	for range 3 {
		b.remove(directory + "/*.*")
		s.gzip = min(s.gzip, b.run("sh", "-c", "gzip -1 <recorded >/dev/null").wall)
		conversion := b.run("pat-report", "--finish", directory)
		report := b.run("pat-report", directory)
		s.conversion, s.conversionMiB = min(s.conversion, conversion.wall), max(s.conversionMiB, conversion.peakMiB)
		s.report, s.reportMiB = min(s.report, report.wall), max(s.reportMiB, report.peakMiB)
	}
	show(fmt.Sprintf("%d ranks: raw files", ranks), raw/(1<<20), "MiB")
	show("  index.ap2", b.number("stat", "-c", "%s", directory+"/index.ap2")/(1<<20), "MiB")
	show("  gzip -1", milliseconds(s.gzip), "ms")
	show("  conversion, with the profile and the plan", milliseconds(s.conversion), "ms")
	show("    its memory", s.conversionMiB, "MiB")
	show("  a later default report", milliseconds(s.report), "ms")
	show("    its memory", s.reportMiB, "MiB")
	return s
}
