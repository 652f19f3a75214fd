package main

import "slices"

func init() {
	benchmarks["openmp"] = benchmark{[]string{"gcc", "clang"}, parallelRegions}
}

// parallelRegions uses a team of one, where the runtime's own cost is least.
func parallelRegions(b *bench) {
	for _, compiler := range []string{"gcc", "clang"} {
		b.run(compiler, "-O2", "-fopenmp", "regions.c", "-o", "regions")
		var plain, measured []float64
		for range pairs {
			plain, measured = append(plain, b.number("./regions")), append(measured, b.number("pat-run", "./regions"))
		}
		show("an empty parallel region, "+compiler, slices.Min(plain), "ns")
		show("  added by Pat", slices.Min(measured)-slices.Min(plain), "ns")
	}
}
