package ceilings

import (
	"math"
	"time"
	"unsafe"

	"pat/internal/experiment"
)

// kernels are what each kind of CPU provides. Those of FMA are nil where there is none.
type kernels struct {
	// In a chain, each operation needs the result of the last. Two have a second, cheap operation in each step.
	cycleChain, addChain, multiplyChain, fmaChain, divideChain, forwardChain kernel
	rootMultiplyChain, integerDivideAddChain                                 kernel

	integerDivide, mixed, steadyBranches, randomBranches kernel

	widths      []widthKernels
	triad, read sweep // of the widest vectors
}

// A kernel does so many operations a round.
const operationsPerRound = 28

// widthKernels are of independent operations.
type widthKernels struct {
	bits                                                                    int
	fma, multiply, mix, load, store, divide, root, singleDivide, singleRoot kernel
}

type kernel func(rounds int, operands *operands)

// operands are aligned to a line.
type operands struct {
	doubles [8]float64
	singles [16]float32
	scratch [16 * lineBytes]byte
	random  uint64
}

// multiplier is Knuth's, for a linear congruential generator of any power of two.
const multiplier = 6364136223846793005

func newOperands() *operands {
	space := make([]byte, unsafe.Sizeof(operands{})+lineBytes)
	o := (*operands)(unsafe.Pointer(&space[-uintptr(unsafe.Pointer(&space[0]))%lineBytes]))
	// They have all their digits, so that no divider ends early, and are so near 1 that no chain overflows.
	for i := range o.singles {
		o.doubles[i/2], o.singles[i] = 1+math.Pi*1e-8, 1+math.Pi*1e-5
	}
	return o
}

// timing is the best that a kernel has done.
type timing struct {
	kernel  kernel
	rounds  int
	seconds float64 // an operation
}

func (t *timing) improve(o *operands, trials int, end time.Time) {
	run := func() int { t.kernel(t.rounds, o); return t.rounds * operationsPerRound }
	if t.rounds == 0 {
		t.rounds = 64
		t.rounds = 2 * int(1+trialLength.Seconds()/fastest(run, 3, farOff)/operationsPerRound/2)
	}
	t.seconds = min(t.seconds, fastest(run, trials, end))
}

// measureCore fills in all that does not depend on memory.
//
// The kernels take several turns, so that a passing disturbance misses each at least once. A turn is long enough for a CPU to
// settle at the clock rate that it allows for those instructions.
func measureCore(c *experiment.Ceilings, k kernels, end time.Time) {
	const turns, trials = 4, 30
	var timings []*timing
	var results []func()
	var cycle float64
	// cost has a kernel timed, and then the cycles of one operation stored.
	cost := func(kernel kernel, cycles *float64) {
		if kernel != nil {
			t := &timing{kernel: kernel, seconds: math.Inf(1)}
			timings, results = append(timings, t), append(results, func() { *cycles = t.seconds / cycle })
		}
	}
	var steady, random float64
	cost(k.cycleChain, new(float64))
	cost(k.addChain, &c.AddLatency)
	cost(k.multiplyChain, &c.MultiplyLatency)
	cost(k.fmaChain, &c.FMALatency)
	cost(k.divideChain, &c.DivideLatency)
	cost(k.rootMultiplyChain, &c.RootLatency)
	cost(k.forwardChain, &c.ForwardLatency)
	cost(k.integerDivide, &c.IntegerDivide)
	cost(k.integerDivideAddChain, &c.IntegerDivideLatency)
	cost(k.mixed, &c.Issue)
	cost(k.steadyBranches, &steady)
	cost(k.randomBranches, &random)
	c.Widths = make([]experiment.Width, len(k.widths))
	for i, of := range k.widths {
		w := &c.Widths[i]
		if w.Bits = of.bits; of.fma != nil {
			of.multiply = of.fma
		}
		cost(of.load, &w.Loads)
		cost(of.store, &w.Stores)
		cost(of.divide, &w.Divide)
		cost(of.root, &w.Root)
		cost(of.singleDivide, &w.SingleDivide)
		cost(of.singleRoot, &w.SingleRoot)
		cost(of.mix, &w.Arithmetic)
		cost(of.multiply, &w.Multiplies)
	}

	o := newOperands()
	for turn := 0; turn == 0 || turn < turns && time.Now().Before(end); turn++ {
		for _, t := range timings {
			t.improve(o, trials, end)
		}
	}
	cycle = timings[0].seconds
	for _, store := range results {
		store()
	}

	c.GHz, c.Issue = 1e-9/cycle, 1/c.Issue
	c.RootLatency, c.IntegerDivideLatency = c.RootLatency-c.MultiplyLatency, c.IntegerDivideLatency-1
	c.Mispredict = 2 * (random - steady) // half of the random ones are guessed right
	for i := range c.Widths {
		w := &c.Widths[i]
		w.Multiplies, w.Arithmetic, w.Loads, w.Stores = 1/w.Multiplies, 1/w.Arithmetic, 1/w.Loads, 1/w.Stores
		operations := w.Arithmetic
		if k.widths[i].fma != nil {
			operations = max(operations, 2*w.Multiplies)
		}
		w.GFLOPS = operations * float64(w.Bits/64) * c.GHz
	}
}
