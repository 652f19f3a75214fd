package work

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/object/burst"
	"pat/internal/testkit"
)

// library has a function f0, f1 and so on for each body, which is one loop with no branch in it.
type library struct{ *object.File }

func assemble(t *testing.T, bodies ...string) library {
	return assembleWith(t, "gcc", ".intel_syntax noprefix\n", "dec r15; jnz 1b", bodies)
}

func assembleWith(t *testing.T, compiler, source, again string, bodies []string) library {
	dir := t.TempDir()
	for i, body := range bodies {
		source += fmt.Sprintf(".globl f%d\n.type f%[1]d, @function\nf%[1]d: .cfi_startproc\nnop\n1: %s\n%s\nret\n"+
			".cfi_endproc\n.size f%[1]d, .-f%[1]d\n", i, body, again)
	}
	testkit.Must(0, os.WriteFile(filepath.Join(dir, "a.s"), []byte(source), 0o666))
	testkit.Run(t, dir, compiler, "-shared", "-nostdlib", "a.s", "-o", "a.so")
	file := testkit.Must(object.Open(filepath.Join(dir, "a.so")))
	t.Cleanup(func() { file.Close() })
	return library{file}
}

// at gives the address of an access on a trip.
type at func(trip uint64) uint64

func every(start, stride uint64) at { return func(trip uint64) uint64 { return start + trip*stride } }

const trips, mib = 1 << 22, 1 << 20

// work logs 12 bursts at random places in one long hit. The accesses are given in order.
func (l library) work(function int, accesses ...at) *experiment.Work {
	loops := l.Loops(l.Find(fmt.Sprint("f", function))[0])
	analysis := Analysis{NestAt: func(_ *object.File, address object.Addr) []*object.Loop { return loops.At(address) }, VectorBits: 512}
	random := rand.New(rand.NewPCG(1, 2))
	for range 12 {
		b, first := burst.Burst{File: l.File, Weight: 1}, random.Uint64N(trips)
		for trip := range uint64(300) {
			next := 0
			for address := range loops.All[0].Instructions() {
				step := burst.Step{Address: address}
				if op := opAt(place{l.File, address}, 0); op.Loaded+op.Stored > 0 {
					step.Data, next = accesses[next](first+trip), next+1
				}
				b.Steps = append(b.Steps, step)
			}
		}
		analysis.Add(b)
	}
	return analysis.Loops(0, func(*Loop) Counted { return Counted{} })[0].Work
}

type loopCase struct {
	name, body string
	accesses   []at
	want       string
	workingSet float64 // in MiB
}

func scattered(trip uint64) uint64 { return 1<<32 + rand.New(rand.NewPCG(trip, 0)).Uint64N(mib)*64 }

func TestCountsAndPatterns(t *testing.T) {
	const a, b, stack = 1 << 32, 1 << 40, 1 << 46
	cases := []loopCase{
		{"triad", "vmovupd ymm0, [rax]; vfmadd213pd ymm0, ymm1, [rsp]; vmovupd [rbx], ymm0; add rax, 32; add rbx, 32",
			[]at{every(a, 32), every(stack, 0), every(b, 32)}, "8 flops, 64 bytes, 256 bits", 256},
		{"stencil", "movss xmm0, [rax-4]; addss xmm0, [rax+4]; addss xmm0, [rax+4000]; movss [rbx], xmm0; add rax, 4; add rbx, 4",
			[]at{every(a-4, 4), every(a+4, 4), every(a+4000, 4), every(b, 4)}, "2 flops, 12 bytes, 0 bits, reuse", 32},
		{"unrolled columns", "addsd xmm0, [rax]; addsd xmm0, [rax+800]; add rax, 1600",
			[]at{every(a, 1600), every(a+800, 1600)}, "2 flops, 16 bytes, 0 bits, stride 800, reduction", 6400},
		{"chase", "mov rax, [rax]", []at{scattered}, "0 flops, 8 bytes, 0 bits, irregular, gather, recurrence, misses", 64},
		{"prefix sum", "addsd xmm0, [rax]; movsd [rax], xmm0; add rax, 8",
			[]at{every(a, 8), every(a, 8)}, "1 flops, 16 bytes, 0 bits, recurrence", 32},
		{"through memory", "movsd xmm0, [rax-8]; mulsd xmm0, xmm1; movsd [rax], xmm0; add rax, 8",
			[]at{every(a-8, 8), every(a, 8)}, "1 flops, 16 bytes, 0 bits, recurrence", 32},
		{"sum and counter on the stack", "movsd xmm0, [rsp]; addsd xmm0, xmm1; movsd [rsp], xmm0; inc dword ptr [rsp+8]",
			[]at{every(stack, 0), every(stack, 0), every(stack+8, 0)}, "1 flops, 0 bytes, 0 bits, reduction", 0},
		{"compensated sum", "movsd xmm2, [rax]; subsd xmm2, xmm1; movapd xmm3, xmm0; addsd xmm0, xmm2; movapd xmm1, xmm0; subsd xmm1, xmm3; " +
			"subsd xmm1, xmm2; add rax, 8", []at{every(a, 8)}, "4 flops, 8 bytes, 0 bits, recurrence", 32},
		{"one divisor twice", "movsd xmm0, [rax]; movapd xmm2, xmm1; movapd xmm3, xmm1; divsd xmm2, xmm0; divsd xmm3, xmm0; add rax, 8",
			[]at{every(a, 8)}, "2 flops, 8 bytes, 0 bits, shared divisor", 32},
		{"sum of products", "vfmadd231ps zmm20, zmm1, zmm2", nil, "32 flops, 0 bytes, 512 bits, reduction", 0},
		{"Horner's rule", "vfmadd213sd xmm0, xmm1, xmm2", nil, "2 flops, 0 bytes, 0 bits, recurrence", 0},
		{"cleared", "xorps xmm0, xmm0; cvtsi2sd xmm0, r15; divsd xmm0, xmm1", nil, "1 flops, 0 bytes, 0 bits, fixed divisor", 0},
		{"divisor from memory", "movapd xmm0, xmm1; divsd xmm0, [rax]; add rax, 8", []at{every(a, 8)}, "1 flops, 8 bytes, 0 bits", 32},
		{"x87", "fld qword ptr [rax]; fmul st, st(0); fxch; faddp; add rax, 8", []at{every(a, 8)},
			"2 flops, 8 bytes, 0 bits, reduction", 32},
	}
	assemble(t, bodiesOf(cases)...).check(t, cases)
}

// The vectors of SVE have 512 bits here.
func TestCountsAndPatternsOnAArch64(t *testing.T) {
	const a, b = 1 << 32, 1 << 40
	cases := []loopCase{
		{"triad", "ldp q0, q1, [x0], #32; fmla v0.2d, v2.2d, v3.2d; fmla v1.2d, v2.2d, v3.2d; stp q0, q1, [x1], #32",
			[]at{every(a, 32), every(b, 32)}, "8 flops, 64 bytes, 128 bits", 256},
		{"dot product", "ldr d1, [x0], #8; fmadd d0, d1, d1, d0", []at{every(a, 8)}, "2 flops, 8 bytes, 0 bits, reduction", 32},
		{"Horner's rule", "fmadd d0, d0, d1, d2", nil, "2 flops, 0 bytes, 0 bits, recurrence", 0},
		{"integer products", "ldr x1, [x0], #8; madd x2, x1, x1, x2", []at{every(a, 8)}, "0 flops, 8 bytes, 0 bits", 32},
		{"shifting generator", "eor x2, x2, x2, lsl #13", nil, "0 flops, 0 bytes, 0 bits, recurrence", 0},
		{"spilt in pairs", "ldp d0, d1, [sp]; fmadd d0, d1, d3, d0; ldr d1, [x0], #8; stp d0, d1, [sp]",
			[]at{every(b, 0), every(a, 8), every(b, 0)}, "2 flops, 8 bytes, 0 bits, reduction", 32},
		{"generator", "madd x2, x2, x1, x3", nil, "0 flops, 0 bytes, 0 bits, recurrence", 0},
		{"chase", "ldr x0, [x0]", []at{scattered}, "0 flops, 8 bytes, 0 bits, irregular, gather, recurrence, misses", 64},
		{"columns", "ldr s0, [x0]; fdiv s0, s0, s1; add x0, x0, x2", []at{every(a, 800)},
			"1 flops, 4 bytes, 0 bits, stride 800, fixed divisor", 3200},
		{"scalable triad", "ld1d z0.d, p0/z, [x0, x3, lsl #3]; fmad z0.d, p1/m, z1.d, z2.d; st1d z0.d, p0, [x1, x3, lsl #3]; incd x3; " +
			"whilelo p0.d, x3, x2", []at{every(a, 64), every(b, 64)}, "16 flops, 128 bytes, 512 bits, uneven", 512},
		{"scalable structures", "ld4w {z0.s-z3.s}, p0/z, [x0]; fmla z4.s, p0/m, z0.s, z3.s; addvl x0, x0, #4", []at{every(a, 256)},
			"32 flops, 256 bytes, 512 bits, uneven, reduction", 1024},
		{"scalable gather", "ld1d z1.d, p0/z, [x0, x3, lsl #3]; ld1d z1.d, p0/z, [x1, z1.d, lsl #3]; fadd z0.d, p0/m, z0.d, z1.d; incd x3",
			[]at{every(b, 64), scattered}, "8 flops, 128 bytes, 512 bits, uneven, irregular, gather, reduction", 320},
	}
	assembleWith(t, "aarch64-linux-gnu-gcc", ".arch armv8.2-a+sve\n", "subs x15, x15, #1; b.ne 1b", bodiesOf(cases)).check(t, cases)
}

func TestLanesThatAreAddedInOrderEachWait(t *testing.T) {
	l := assembleWith(t, "aarch64-linux-gnu-gcc", ".arch armv8.2-a+sve\n", "subs x15, x15, #1; b.ne 1b", []string{"fadda d0, p0, d0, z1.d"})
	if w := l.work(0); !w.Reduction || w.VectorBits != 0 || w.Flops != 8*w.Trips || w.Carried[experiment.AddLink] != 8*w.Trips {
		t.Errorf("got %+v, want eight adds a trip in one chain", w)
	}
}

func bodiesOf(cases []loopCase) (bodies []string) {
	for _, c := range cases {
		bodies = append(bodies, c.body)
	}
	return bodies
}

func (l library) check(t *testing.T, cases []loopCase) {
	for i, c := range cases {
		w := l.work(i, c.accesses...)
		got := fmt.Sprintf("%v flops, %v bytes, %d bits", float64(w.Flops)/float64(w.Trips), float64(w.Bytes)/float64(w.Trips), w.VectorBits)
		for _, trait := range []struct {
			name  string
			holds bool
		}{
			{"uneven", w.Uneven || w.UnevenBytes}, {fmt.Sprint("stride ", w.Stride), w.Strided > 0}, {"irregular", w.Irregular > 0},
			{"gather", w.Gathers > 0}, {"reduction", w.Reduction}, {"recurrence", w.Recurrence}, {"fixed divisor", w.FixedDivides > 0},
			{"shared divisor", w.SharedDivides == w.Trips}, {"misses", 10*w.Path[experiment.MissLink] > 9*w.Trips}, {"mispredicts", w.Mispredicts > 0},
			{"reuse", slices.ContainsFunc(w.Traffic, func(t experiment.Traffic) bool { return t.Reused && t.Reach < 32<<10 })},
		} {
			if trait.holds {
				got += ", " + trait.name
			}
		}
		if set := float64(w.WorkingSet) / mib; got != c.want || math.Abs(set-c.workingSet) > c.workingSet/4 {
			t.Errorf("%s has %s and %.1f MiB, not %s and %v MiB", c.name, got, set, c.want, c.workingSet)
		}
	}
}

func TestAStrideIsNoWasteWhereOtherLoadsUseItsLines(t *testing.T) {
	const a, elsewhere = 1 << 32, 1 << 40
	l := assemble(t, "movsd xmm0, [rax]; vmovupd zmm1, [rbx]; add rax, 64")
	for others, isWasteful := range map[uint64]bool{a: false, elsewhere: true} {
		w := l.work(0, every(a, 64), func(trip uint64) uint64 { return others + (trip^1-2)*64 })
		if slices.ContainsFunc(w.Traffic, func(t experiment.Traffic) bool { return t.Pattern == experiment.Strided && 2*t.Lines > w.Trips }) != isWasteful {
			t.Errorf("with the others at %#x, it has %+v", others, w.Traffic)
		}
	}
}

func TestMispredictions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for name, c := range map[string]struct {
		isTaken func(run int) bool
		want    float64
	}{
		"a coin":        {func(int) bool { return random.IntN(2) == 0 }, 0.5},
		"one in ten":    {func(int) bool { return random.IntN(10) == 0 }, 0.11},
		"a pattern":     {func(run int) bool { return run%7%3 == 0 }, 0},
		"a loop of 27":  {func(run int) bool { return run%27 != 0 }, 0},
		"a loop of 100": {func(run int) bool { return run%100 != 0 }, 0},
	} {
		const runs = 4000
		var b branch
		for run := range runs {
			b.predict(map[bool]object.Addr{false: 0x1000, true: 0x1040}[c.isTaken(run)], 0, 1)
		}
		if got := float64(slices.Min(b.misses[:])) / runs; math.Abs(got-c.want) > 0.005+c.want/8 {
			t.Errorf("%s is missed at a rate of %v, not %v", name, got, c.want)
		}
	}
}

// On Skylake an add, a multiply and an FMA each take 4 cycles, so a chain's length is that of llvm-mca's trip.
func TestChainsAgreeWithLLVM(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	bodies, regions := make([]string, 60), ".intel_syntax noprefix\n"
	for i := range bodies {
		for range 3 + random.IntN(4) {
			to, first, second := random.IntN(4), random.IntN(4), random.IntN(6)
			name := []string{"vaddsd", "vmulpd", "vfmadd231pd", "vfmadd213sd", "vmaxpd", "vsubps", "vxorps"}[random.IntN(7)]
			if name == "vxorps" {
				second = first
			}
			bodies[i] += fmt.Sprintf("%s xmm%d, xmm%d, xmm%d\n", name, to, first, second)
		}
		regions += "# LLVM-MCA-BEGIN\n" + bodies[i] + "# LLVM-MCA-END\n"
	}
	dir, l := t.TempDir(), assemble(t, bodies...)
	testkit.Must(0, os.WriteFile(filepath.Join(dir, "a.s"), []byte(regions), 0o666))
	output := testkit.Run(t, dir, "llvm-mca", "-mtriple=x86_64", "-mcpu=skylake", "-iterations=200", "a.s")
	totals, chained := regexp.MustCompile(`Total Cycles: +(\d+)`).FindAllStringSubmatch(output, -1), 0
	for i, body := range bodies {
		w, want := l.work(i), testkit.Must(strconv.ParseFloat(totals[i][1], 64))/200
		ports := float64(strings.Count(body, "\n")) / 2
		for _, chain := range []experiment.Chain{w.Path, w.Carried} {
			got := 4 * float64(chain[experiment.AddLink]+chain[experiment.MultiplyLink]+chain[experiment.FMALink]) / float64(w.Trips)
			if got > 1.1*want || want > 1.1*max(got, ports)+1 {
				t.Errorf("a trip takes %.1f cycles, and by llvm-mca %.1f:\n%s", got, want, body)
			}
			if got >= 8 {
				chained++
			}
		}
	}
	if chained < len(bodies)/2 {
		t.Errorf("only %d chains are long", chained)
	}
}
