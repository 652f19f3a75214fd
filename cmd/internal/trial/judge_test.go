package trial

import (
	"math"
	"math/rand/v2"
	"testing"
)

// noises give the logarithm of the time of each run in turn.
var noises = map[string]func(*rand.Rand, int) float64{
	"quiet": func(r *rand.Rand, _ int) float64 { return 0.01 * r.NormFloat64() },
	"busy":  func(r *rand.Rand, _ int) float64 { return 0.2 * r.NormFloat64() },
	"drifting": func(r *rand.Rand, run int) float64 {
		return 0.05*float64(run) + 0.02*r.NormFloat64()
	},
	"two speeds":           func(r *rand.Rand, _ int) float64 { return 0.7*float64(r.IntN(2)) + 0.005*r.NormFloat64() },
	"slow every other run": func(r *rand.Rand, run int) float64 { return 0.3*float64(run%2) + 0.005*r.NormFloat64() },
	"held up": func(r *rand.Rand, _ int) float64 {
		if r.IntN(15) == 0 {
			return 1 + r.ExpFloat64()
		}
		return 0.01 * r.NormFloat64()
	},
}

// simulate returns the share of trials with each verdict, and their mean number of rounds.
func simulate(noise string, saved float64, trials int) (shares map[verdict]float64, rounds float64) {
	random := rand.New(rand.NewPCG(1, 2))
	shares = map[verdict]float64{}
	for range trials {
		v := variant{verdict: open}
		order := []int{0, 1}
		for round := 1; v.verdict == open; round++ {
			nextOrder(order, round, random.Shuffle)
			v.record(math.Exp(noises[noise](random, 2*round+order[0])),
				(1-saved)*math.Exp(noises[noise](random, 2*round+order[1])), DefaultRounds)
		}
		shares[v.verdict] += 1 / float64(trials)
		rounds += float64(len(v.own)) / float64(trials)
	}
	return shares, rounds
}

func TestNoChangeIsAlmostNeverCalledAGain(t *testing.T) {
	for noise := range noises {
		shares, rounds := simulate(noise, 0, 1000)
		if t.Log(noise, shares, rounds); shares[faster] > 0.005 {
			t.Errorf("on a machine that is %s, %.1f%% of the variants that change nothing are faster", noise, 100*shares[faster])
		}
	}
}

func TestRealChangesAreFoundSoon(t *testing.T) {
	for _, c := range []struct {
		noise         string
		saved         float64
		want          verdict
		share, rounds float64
	}{
		{"quiet", 0.25, faster, 0.99, 5.1}, {"quiet", 0.04, faster, 0.98, 8},
		{"busy", 0.4, faster, 0.95, 10}, {"drifting", 0.25, faster, 0.99, 6}, {"held up", 0.25, faster, 0.85, 10},
		{"quiet", -0.2, slower, 0.99, 3.1}, {"busy", -1, slower, 0.9, 5}, {"quiet", 0, noGain, 0.95, 7},
	} {
		shares, rounds := simulate(c.noise, c.saved, 300)
		if t.Log(c, shares, rounds); shares[c.want] < c.share || rounds > c.rounds {
			t.Errorf("%+v: the verdicts are %v, after %.1f rounds", c, shares, rounds)
		}
	}
}

func TestSavingIsAShareOfThePlainTime(t *testing.T) {
	v := variant{}
	for _, seconds := range []float64{2.98, 3.02, 3, 2.99, 3.01} {
		v.record(4, seconds, DefaultRounds)
	}
	if s := v.saving; v.verdict != faster || math.Abs(s.centre-0.25) > 1e-4 || s.low > 0.245 || s.high < 0.255 {
		t.Errorf("3 s in place of 4 is %s, by %+v", v.verdict, s)
	}
}

func TestIntervalsMatchTheTables(t *testing.T) {
	for _, c := range []struct {
		freedom      int
		chance, want float64
	}{{1, 0.01, 31.821}, {2, 0.01, 6.965}, {4, 0.001, 7.173}, {9, 0.025, 2.262}, {14, 0.001, 3.787}, {60, 0.005, 2.660}} {
		if got := studentsT(c.freedom, c.chance); math.Abs(got-c.want) > 0.001 {
			t.Errorf("%+v: t is %v", c, got)
		}
	}
	// The largest U that is significant at 0.025, by the size of the samples.
	for n, want := range map[int]int{5: 2, 10: 23, 20: 127, mostRounds: 4197} {
		chances, u := chancesOfU(n), -1
		for tail := chances[0]; tail <= 0.025; tail += chances[u+1] {
			u++
		}
		if u != want {
			t.Errorf("for %d, U is significant up to %d", n, u)
		}
	}
}
