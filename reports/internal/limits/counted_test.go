package limits

import (
	"math"
	"strings"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
)

// A run of one loop of a second, which its logs find to be held by branches, at 2.7 GHz where the ceilings have 3.
func TestCountersConfirmOrRefuteAVerdict(t *testing.T) {
	const n, nanoseconds, trips = 1000, 3.6, 1e9 / 3.6
	for _, c := range []struct {
		name                      string
		instructions, mispredicts float64 // a trip
		logged                    int64   // mispredictions
		beside                    time.Duration
		limit                     Limit
		why                       string
	}{
		{"agree", 8, 0.4, n / 2, 0, Branches, "the counters give them 70%"},
		{"well predicted", 8, 0.01, n / 2, 0, Unknown, "point to branches, but the counters show mispredictions for only 2%"},
		{"other work", 20, 0.4, n / 2, 0, Unknown, "2.06 instructions a cycle, not 0.82"},
		{"unforeseen", 8, 0.4, 0, 0, Unknown, "put 70% of the time down to mispredicted branches"},
		{"not alone", 20, 0.01, n / 2, time.Second, Branches, ""},
	} {
		b := fixture.New(experiment.Traced, 1, 1)
		b.Run.Ceilings, b.Run.Counters = fixture.Ceilings(), []string{"PAPI_BR_MSP", "page-faults", "PAPI_TOT_CYC", "PAPI_TOT_INS"}
		p, all := &b.Processes[0], time.Second+c.beside
		p.User, p.System, p.Threads[0].Runnable, p.Threads[0].CPU = all, 0, 0, all
		body := b.Logged("filter", int64(time.Second), nanoseconds, experiment.Work{Instructions: 8 * n, Loads: n, Choices: n, Mispredicts: c.logged})
		call, _, _ := strings.Cut(body, " > loop")
		b.Add(call+" > line kernels.c:90", experiment.Time, int64(c.beside))
		for i, count := range []float64{c.mispredicts * trips, 5, 2.7 * float64(all), c.instructions * trips} {
			b.Add(call, experiment.FirstCounter+experiment.Metric(i), int64(count))
		}
		l := judged(t, b.Experiment)["filter"]
		if l.Limit != c.limit || !strings.Contains(l.Why, c.why) || strings.Contains(l.Why, "counters") != (c.why != "") ||
			l.Limit == Unknown && l.Ceiling != l.Seconds {
			t.Errorf("%s: it is %s, since %s", c.name, l.Limit, l.Why)
		}
		if math.Abs(l.Cycles-2.7*nanoseconds) > 0.01 || b.Run.Ceilings.GHz != 3 {
			t.Errorf("%s: a trip takes %.2f cycles, and the run's ceilings have %g GHz", c.name, l.Cycles, b.Run.Ceilings.GHz)
		}
	}
}
