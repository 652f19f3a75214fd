package advice

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	x "pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports/internal/document"
	"pat/reports/internal/fixture"
	"pat/reports/internal/limits"
	"pat/reports/internal/machine"
)

const generic = "GNU C17 12.2.0 -mtune=generic -march=x86-64 -g -O2"

// only is a traced run that is all one of the fixture's loops.
func only(function string) job {
	all, j := fixture.Limited(), newJob(1, 1)
	j.Run.Mode, j.Run.Ceilings, j.Run.CPU.VectorBits = x.Traced, all.Run.Ceilings, 512
	loop := all.Loops[slices.IndexFunc(all.Loops, func(l x.Loop) bool { return all.Functions[l.Function].Name == function })]
	nanoseconds := map[string]float64{"triad": 6, "chase": 95, "columns": 7, "polynomial": 1.2, "normalise": 1.7, "dot": 1.05,
		"filter": 3.6, "block": 1.5}
	j.Logged(function, 10*second, nanoseconds[function], *loop.Work)
	j.Functions[j.Loops[0].Function].Producer = generic
	return j
}

func (j job) first(t *testing.T, kind string, mentions ...string) document.Finding {
	t.Helper()
	_, findings := j.judge(t)
	f := findings[0]
	words := fmt.Sprint(f.Title, f.Text, f.Advice, f.Command, f.Place)
	if f.Kind != kind || slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(words, m) }) {
		t.Errorf("want %s with %q; got %+v", kind, mentions, findings)
	}
	return f
}

func wantSaving(t *testing.T, f document.Finding, seconds float64) {
	t.Helper()
	if math.Abs(f.Seconds-seconds) > 0.01 {
		t.Errorf("want a saving of %g s; got %+v", seconds, f)
	}
}

func TestTheStepFitsTheLimitAndTheSavingIsItsOwn(t *testing.T) {
	for function, want := range map[string][]string{
		"columns":    {"strided-loops", "47 KiB", "kernels.c:11"},
		"polynomial": {"scalar-loops", "-O3 -march=native -mprefer-vector-width=512", "may change results"},
		"normalise":  {"divisions", "reciprocal", "kernels.c:11"},
		"dot":        {"reductions", "#pragma omp simd reduction(OPERATOR:", "-fopenmp-simd"},
		"filter":     {"mispredictions", "kernels.c:11"},
	} {
		j := only(function)
		loops, err := limits.Of(t.Context(), j.Experiment, machine.New(j.Experiment))
		if err != nil || loops[0].Ceiling > 8 {
			t.Fatal(loops, err)
		}
		wantSaving(t, j.first(t, want[0], want[1:]...), 10-loops[0].Ceiling)
	}
	only("chase").first(t, "memory-latency", "follow several at once")
	wantSaving(t, only("triad").first(t, "memory-roof", "vectors will not help"), 0)
}

func TestVectorsSaveOnlyWhatShowsBesideTheBytes(t *testing.T) {
	j := only("triad")
	w := j.Loops[0].Work
	w.VectorBits, w.Reduction, w.Instructions, w.Traffic = 0, true, 4*w.Instructions, slices.Clone(w.Traffic)
	w.Traffic[0].Lines, w.Traffic[0].Written = w.Traffic[0].Lines*2/3, w.Traffic[0].Written*2/3
	f := j.first(t, "below-roof", "-ffast-math -march=native", "move fewer bytes")
	loops := testkit.Must(limits.Of(t.Context(), j.Experiment, machine.New(j.Experiment)))
	if inBytes := 10 * loops[0].Costs.Bandwidth / loops[0].Cycles; f.Seconds == 0 || f.Seconds > 10-inBytes {
		t.Errorf("its bytes take %.1f s of 10; got %+v", inBytes, f)
	}
	j.Functions[j.Loops[0].Function].Producer = "GNU C17 -Ofast -march=znver3 -mavx512f"
	wantSaving(t, j.first(t, "memory-roof"), 0)
}

func TestALoopFasterThanTheMemoryPutsTheCeilingsInDoubt(t *testing.T) {
	j := only("triad")
	for slowdown, wanted := range []bool{false, true} {
		j.Run.Ceilings.Memory().AllBandwidth /= float64(1 + 9*slowdown)
		_, findings := j.judge(t)
		if slices.ContainsFunc(findings, func(f document.Finding) bool { return f.Kind == "low-ceilings" }) != wanted {
			t.Errorf("at %+v, got %+v", j.Run.Ceilings.Memory(), findings)
		}
	}
}

func TestOnlyTheNamedBranchIsPromised(t *testing.T) {
	j := only("filter")
	whole := j.first(t, "mispredictions").Seconds
	j.Loops[0].Work.WorstChoice /= 2
	if half := j.first(t, "mispredictions").Seconds; math.Abs(half/whole-0.5) > 0.05 {
		t.Errorf("half of the misses save %g s, and all %g", half, whole)
	}
	j.Loops[0].Work.WorstChoice = 0
	wantSaving(t, j.first(t, "mispredictions", "ends a short loop"), 0)
}

func TestARecurrenceIsNotHealthy(t *testing.T) {
	j := only("dot")
	j.Loops[0].Work.Reduction, j.Loops[0].Work.Recurrence = false, true
	wantSaving(t, j.first(t, "recurrences", "-march=native", "side by side"), 0)
}

func TestTheLoopsToSwapAreNamed(t *testing.T) {
	j := only("columns")
	j.Loops = append(j.Loops, x.Loop{Name: "columns.LOOP.0", Function: j.Loops[0].Function, Parent: none, Line: none})
	j.Loops[0].Parent = 1
	j.first(t, "strided-loops", "Swap the loop at kernels.c:10 with the one around it, at columns.LOOP.0")
}

func TestNoSwapIsAdvisedThatCannotHelp(t *testing.T) {
	j := only("columns")
	j.Loops = append(j.Loops, x.Loop{Name: "columns.LOOP.0", Function: j.Loops[0].Function, Parent: none, Line: none, HasCalls: true})
	j.Loops[0].Parent = 1
	j.first(t, "strided-loops", "lay the data out")
	j.Loops[0].Work.Swappable, j.Loops[0].Work.Transposes = false, true
	j.first(t, "strided-loops", "Work in blocks")
}

func TestARepeatedDivisorIsNotHealthy(t *testing.T) {
	j := only("normalise")
	w := j.Loops[0].Work
	w.VectorBits, w.FixedDivides, w.SharedDivides = 512, 0, w.FixedDivides*2/3
	if f := j.first(t, "shared-divisions", "once a trip"); f.Seconds < 5 || f.Seconds > 6.7 {
		t.Errorf("got %+v", f)
	}
}

func TestANewOrderIsNotPromisedForALesserLoop(t *testing.T) {
	for other, isPriced := range map[int64]bool{2: true, 20: false} {
		j := only("columns")
		j.Logged("block", other*second, 1.5, *only("block").Loops[0].Work)
		j.each(func(p *x.Process) {
			p.Elapsed += time.Duration(other * second)
			p.User, p.Threads[0].CPU = p.Elapsed, p.Elapsed
		})
		if f := j.first(t, "strided-loops"); f.Seconds > 0 != isPriced {
			t.Errorf("beside %d s, got %+v", other, f)
		}
	}
}

func TestNoVectorsArePromisedAcrossAGather(t *testing.T) {
	j := only("polynomial")
	j.Loops[0].Work.Irregular = 100
	wantSaving(t, j.first(t, "scalar-loops", "gathers or scatters at kernels.c:11"), 0)
}

func TestHealthyIsOnlyForCodeNearItsCeilings(t *testing.T) {
	j := only("block")
	j.first(t, document.Healthy, "kernels.c:10 (100%)")
	j.Loops[0].Work.VectorBits = 128
	if f := j.first(t, "narrow-vectors", "generic CPU", "-march=native"); f.Seconds < 5 || !f.Remedies[0].MayChangeResults {
		t.Errorf("got %+v", f)
	}
	j.Run.Ceilings = nil
	j.Functions[j.Loops[0].Function].Producer = "GNU C17 -O3 -march=znver3 -mavx512f"
	j.first(t, NotJudged, "--calibrate")
}

func TestUnoptimisedCodeIsPricedByItsLogs(t *testing.T) {
	j := only("polynomial")
	j.Functions[j.Loops[0].Function].Producer = "GNU C17 12.2.0 -g -O2 -O0"
	j.Loops[0].Work.Loads += 7000 // half of its instructions
	wantSaving(t, j.first(t, "unoptimised"), 5)
}

func TestASampledRunPromisesNothingForLoops(t *testing.T) {
	for kind, c := range map[string]struct {
		loop     x.Loop
		producer string
	}{
		"unoptimised":   {x.Loop{HasFloatingPoint: true}, "GNU C17 12.2.0 -g"},
		"strided-loops": {x.Loop{LongStride: 4800}, generic},
		"generic-build": {x.Loop{VectorBits: 128}, "clang version 14"},
		NotJudged:       {x.Loop{HasFloatingPoint: true}, "GNU C17 12.2.0 -march=haswell -mavx2 -g -O0 -O2"},
	} {
		j := newJob(1, 1).loop(c.loop)
		j.function("main > relax").Producer = c.producer
		wantSaving(t, j.first(t, kind), 0)
		if _, findings := j.judge(t); !strings.HasPrefix(findings[len(findings)-1].Command, "pat-build -O ") {
			t.Errorf("%s: got %+v", kind, findings)
		}
	}
}

func TestTinyCallsArePricedByTheirNumber(t *testing.T) {
	j := only("polynomial")
	j.Loops[0].Work.Calls, j.Functions[j.Loops[0].Function].Producer = 1000, ""
	const callee = "main > line main.c:11 > polynomial > loop polynomial.LOOP.1.li.10 > line kernels.c:11 > norm"
	j.Add(callee+" > line norm.c:2", x.Time, 10*second)
	j.Add(callee+" > line norm.c:2", x.Samples, 1000)
	j.each(func(p *x.Process) { p.Elapsed, p.Threads[0].CPU = 2*p.Elapsed, 2*p.Elapsed; p.User = p.Elapsed })
	j.function(callee).Shape.Instructions = 6
	if f := j.first(t, "tiny-calls", "-flto", "kernels.c:11"); f.Seconds == 0 {
		t.Errorf("got %+v", f)
	}
	j.Loops[0].Work.Recurrence = true
	wantSaving(t, j.first(t, "tiny-calls"), 0)
}

func TestMathCallsGetTheCureThatFits(t *testing.T) {
	for _, c := range []struct {
		line, routines string
		inLoop         bool
		seconds        float64
		mentions       string
	}{
		{"y[i] = exp(x[i]);", "__exp_fma", true, 6, "libmvec"},
		{"y[i] = expf(x[i]);", "expf@@GLIBC_2.27", true, 7, "-ffast-math"},
		{"y[i] = exp(x[i]) * tgamma(z);", "exp tgamma", true, 0, "also calls tgamma"},
		{"y = exp(x);", "exp", false, 0, "no innermost loop"},
		{"y = pow(f(x, 2), 3.0);", "pow", false, 8, "x*x*x"},
		{"y = pow(f(x, 2), gamma);", "pow", false, 0, "Call it less"},
		{"y = pow(x, 1.0 / 3);", "pow", false, 0, "Call it less"},
		{"y = sin(a * t) + cos(a*t);", "__sin_fma __cos_fma", false, 4, "sincos"},
		{"y = sin(a) + cos(b);", "sin cos", false, 0, "Call it less"},
		{"y = floor(x);", "__floor_sse41", false, 8, "-march=native"},
	} {
		j, at := newJob(1, 1), "main > relax"+either(c.inLoop, " > loop relax.LOOP.1.li.3", "")+" > line work.c:4"
		j.Add(at, x.Samples, 200)
		routines := strings.Fields(c.routines)
		for _, routine := range routines {
			j.Add(at+" > in libm.so.6 "+routine, x.Samples, int64(800/len(routines)))
		}
		if c.inLoop {
			j.Loops[0].Innermost = true
		}
		j.Sources = []x.Source{{File: "src/work.c", Excerpts: []x.Excerpt{{First: 4, Lines: []string{c.line}}}}}
		wantSaving(t, j.first(t, "math-calls", c.mentions, "work.c:4"), c.seconds)
	}
	for line, want := range map[string]bool{"y = x**1.5d0 + 1": true, "y = x**(3.0_dp)": true, "y = x**(1./3.)": false, "y = x**2 * z**g": false} {
		if hasPlainPowers(line, true) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}

func TestTheReferenceBLASIsKnownByWhereItWorks(t *testing.T) {
	root := t.TempDir()
	tuned := filepath.Join(root, "libopenblas.so.0")
	if err := os.WriteFile(tuned, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LD_LIBRARY_PATH", root)
	calling := func(path string) job {
		j := newJob(1, 1)
		j.compute("relax", 2)
		j.Add("main > line main.c:3 > "+path, x.Samples, 800)
		return j
	}
	f := calling("in liblapack.so.3 dgetrf_ > in libblas.so.3 dgemm_").first(t, "reference-blas", "main.c:3", "export LD_PRELOAD="+tuned)
	wantSaving(t, f, 6)
	wantSaving(t, calling("in libblas.so.3 daxpy_").first(t, "reference-blas"), 0)
	own := calling("dgemm > line dgemm.f:300")
	own.first(t, NotJudged)
	own.function("main > line main.c:3 > dgemm").Symbol = "dgemm_"
	own.first(t, "reference-blas", "its own copy")
	calling("in libblas.so.3 dgemm_ > in libblas.so.3 dgemm_kernel_HASWELL").first(t, NotJudged, "Libraries take 80%")
}

func TestFlagsAreThoseOfTheCompiler(t *testing.T) {
	r := &run{Experiment: &x.Experiment{Run: x.Run{CPU: x.CPU{Model: "Intel(R) Xeon(R)", VectorBits: 512}}}}
	for producer, want := range map[string]string{
		generic: "-O3 -march=native -mprefer-vector-width=512 -ffast-math #pragma",
		"GNU Fortran2008 12.2.0 -march=znver3 -mavx512f -Ofast": "-mprefer-vector-width=512 !$omp",
		"Debian clang version 14.0.6":                           "-O3 -march=native -mprefer-vector-width=512 -ffast-math -fveclib=libmvec -lmvec #pragma",
		"flang version 19.1.0":                                  "-O3 -march=native -ffast-math -fveclib=libmvec -lmvec !$omp",
		"Intel(R) Fortran 24.0-1238":                            "-O3 -xHost -qopt-zmm-usage=high -fp-model=fast !$omp",
	} {
		c := parseProducer(producer)
		directive := strings.Fields(c.simd(""))[0][1:]
		if got := strings.Join(slices.Concat(c.optimising(), r.forCPU(c), c.vectorMath(), []string{directive}), " "); got != want {
			t.Errorf("%s: got %s", producer, got)
		}
	}
}

func TestFlagsForArm(t *testing.T) {
	r := &run{Experiment: &x.Experiment{Run: x.Run{CPU: x.CPU{IsArm: true, VectorBits: 512}}}}
	const plain = "GNU C17 12.2.0 -mlittle-endian -mabi=lp64 -g -O2"
	for producer, want := range map[string]string{
		plain: "-mcpu=native, true", plain + " -mcpu=neoverse-n1": "-mcpu=native, true", plain + " -mcpu=a64fx": ", false",
		plain + " -march=armv8.2-a -mcpu=a64fx": "-march=native, true", plain + " -mcpu=neoverse-v1+nosve": "-mcpu=native, true",
		plain + " -march=armv8.2-a+sve": ", false", plain + " -march=armv9-a": ", false", "Debian clang version 14.0.6": "-mcpu=native, false",
	} {
		c := parseProducer(producer)
		if got := sprintf("%s, %v", strings.Join(r.forCPU(c), " "), c.isGeneric()); got != want {
			t.Errorf("%s: got %s", producer, got)
		}
	}
	if r.Run.CPU.VectorBits = 128; r.forCPU(parseProducer(plain)) != nil {
		t.Error("a flag is advised where SVE is no wider than NEON")
	}
}
