// A round runs the plain job and each variant once: in a random order, and the next round in the reverse of that. So a
// machine that drifts favours neither. Noise stretches times by a factor, so it is their logarithms that are compared.
//
// Whoever looks after every round, and stops once a difference shows, will find one in pure noise. So gains are looked
// for only in certain rounds, and each look gets an equal part of the risk. Giving up wrongly does less harm than
// a false promise, and is allowed sooner.

package trial

import (
	"math"
	"slices"
	"sort"
)

// The rounds that a variant takes.
const (
	DefaultRounds = 15
	fewestToGain  = 5 // with fewer, a machine that has two speeds too often lines them up by chance
	fewestToDrop  = 3
	mostRounds    = 100
)

const (
	falseGain = 0.003 // the risk for each kind of interval, over all looks
	falseDrop = 0.01  // the risk in each round
	leastGain = 0.01  // what the size of the environment alone can change
	worthRuns = 0.02  // no more runs are spent on a gain that must be under this
)

type verdict string

const (
	open     verdict = "unfinished"
	faster   verdict = "faster"
	slower   verdict = "slower"
	noGain   verdict = "no gain"
	unclear  verdict = "unclear"
	failed   verdict = "failed"
	hung     verdict = "hung"
	rejected verdict = "rejected"
	untried  verdict = "not tried"
)

// estimate is a centre and its confidence interval.
type estimate struct{ centre, low, high float64 }

// judge takes the logarithms of the times in each round, and returns the share of the plain time that the variant saves.
func judge(plain, own []float64, rounds int) (verdict, estimate) {
	n, looks := len(own), looksUpTo(rounds)
	sure, likely := saving(plain, own, falseGain/float64(len(looks))), saving(plain, own, falseDrop)
	switch {
	case slices.Contains(looks, n) && sure.low > 0 && sure.centre >= leastGain:
		return faster, sure
	case n >= fewestToDrop && likely.high < 0 && likely.centre < -worthRuns:
		return slower, likely
	case n >= fewestToDrop && likely.high < worthRuns:
		return noGain, likely
	case n >= rounds:
		return unclear, sure
	}
	return open, sure
}

// nextOrder puts the runs of the last round in the order of this one.
func nextOrder[T any](order []T, round int, shuffle func(n int, swap func(i, j int))) {
	if round%2 == 0 {
		slices.Reverse(order)
	} else {
		shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
}

// looksUpTo spaces the looks out, since one more round tells less the more there have been.
func looksUpTo(rounds int) (looks []int) {
	for n := fewestToGain; n < rounds; n += (n + 2) / 4 {
		looks = append(looks, n)
	}
	return append(looks, rounds)
}

// saving takes the narrower of two intervals, each end of which is wrong with the given risk. That by rounds needs few
// of them on a quiet machine, and follows one that drifts. That by ranks withstands a run that something else held up.
func saving(plain, own []float64, risk float64) estimate {
	e := byRounds(plain, own, risk)
	if r := byRanks(plain, own, risk); r.high-r.low < e.high-e.low {
		e = r
	}
	return estimate{1 - math.Exp(-e.centre), 1 - math.Exp(-e.low), 1 - math.Exp(-e.high)}
}

// byRounds is Student's interval for paired differences.
func byRounds(a, b []float64, risk float64) estimate {
	n, mean, squares := float64(len(a)), 0.0, 0.0
	for i := range a {
		mean += (a[i] - b[i]) / n
	}
	for i := range a {
		squares += math.Pow(a[i]-b[i]-mean, 2)
	}
	margin := math.Inf(1)
	if n > 1 {
		margin = studentsT(len(a)-1, risk) * math.Sqrt(squares/(n-1)/n)
	}
	return estimate{mean, mean - margin, mean + margin}
}

// byRanks is Hodges and Lehmann's estimate of a shift, with the interval that inverts Mann and Whitney's test.
func byRanks(a, b []float64, risk float64) estimate {
	var differences []float64
	for _, x := range a {
		for _, y := range b {
			differences = append(differences, x-y)
		}
	}
	e, tail := estimate{median(differences), math.Inf(-1), math.Inf(1)}, 0.0
	slices.Sort(differences)
	for u, chance := range chancesOfU(len(a)) {
		if tail += chance; tail > risk {
			break
		}
		e.low, e.high = differences[u], differences[len(differences)-1-u]
	}
	return e
}

// chancesOfU returns the lower half of the distribution of Mann and Whitney's U, for two samples of n. Its terms are as the
// coefficients of the product of (1 - q^(n+i)) / (1 - q^i), for i from 1 to n.
func chancesOfU(n int) []float64 {
	chances := make([]float64, n*n/2+1)
	chances[0] = 1
	for i := 1; i <= n; i++ {
		for u := len(chances) - 1; u >= 0; u-- {
			if u >= n+i {
				chances[u] -= chances[u-n-i]
			}
			chances[u] *= float64(i) / float64(n+i)
		}
		for u := i; u < len(chances); u++ {
			chances[u] += chances[u-i]
		}
	}
	return chances
}

func median(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// studentsT returns the value that Student's t exceeds with a given chance.
// With t = sqrt(freedom) tan(angle), the density of the angle is as cos(angle)^(freedom-1).
func studentsT(freedom int, chance float64) float64 {
	const steps = 1 << 30
	angleOf := func(step int) float64 { return math.Pi / 2 * float64(step) / steps }
	whole := integralOfCosine(freedom-1, math.Pi/2)
	step := sort.Search(steps, func(step int) bool { return integralOfCosine(freedom-1, angleOf(step)) >= whole*(1-2*chance) })
	return math.Sqrt(float64(freedom)) * math.Tan(angleOf(step))
}

// integralOfCosine integrates a power of the cosine from 0, by parts.
func integralOfCosine(power int, to float64) float64 {
	switch power {
	case 0:
		return to
	case 1:
		return math.Sin(to)
	}
	n := float64(power)
	return (math.Pow(math.Cos(to), n-1)*math.Sin(to) + (n-1)*integralOfCosine(power-2, to)) / n
}
