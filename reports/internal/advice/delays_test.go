package advice

import (
	"math"
	"slices"
	"strings"
	"testing"

	x "pat/internal/experiment"
	"pat/reports/internal/document"
)

// waits gives each PE some seconds of waiting for the one so far off.
func (j job) waits(offset int, flags x.Transfer, seconds ...float64) {
	call := j.Context(j.mpi("MPI MPI_Waitall", 1, seconds...))
	j.Contexts = append(j.Contexts, x.Context{Parent: call, Kind: x.KindPartner, Ref: int32(x.PartnerRef(0, offset))},
		x.Context{Parent: int32(len(j.Contexts)), Kind: x.KindTransfer, Ref: int32(flags)})
	for pe, block := range j.Blocks {
		own := &block.(x.MemoryBlock)[0]
		own.Values = append(own.Values,
			x.Value{Amount: int64(1e9 * seconds[min(pe, len(seconds)-1)]), Context: int32(len(j.Contexts) - 1), Metric: x.LateSender})
	}
}

func init() {
	plants = append(plants, plant{"late-rank", 4, 1, 4.5, "chemistry on PE 1", func(j job, faulty bool) {
		if j.compute("relax", either(faulty, 4.0, 10)); faulty {
			j.compute("chemistry", 0, 6, 0)
			j.waits(-1, 0, 0, 0, 6)
			j.mpi("MPI_SYNC MPI_Barrier(sync)", 1, 6, 0)
		}
	}})
}

func (j job) wantFirst(t *testing.T, mentions ...string) []document.Finding {
	t.Helper()
	_, findings := j.judge(t)
	for _, words := range mentions {
		if f := findings[0]; f.Kind != "late-rank" || !strings.Contains(f.Title+". "+f.Text, words) {
			t.Errorf("%q is not in %+v", words, f)
		}
	}
	if slices.ContainsFunc(findings, func(f document.Finding) bool { return f.Kind == "rank-imbalance" }) {
		t.Errorf("the cause is told twice: %+v", findings)
	}
	return findings
}

func TestADelayIsFollowedAlongALongChain(t *testing.T) {
	j := newJob(5000, 1)
	j.compute("relax", 4)
	j.compute("chemistry", 6, 0)
	j.waits(-1, 0, 0, 6)
	j.wantFirst(t, "chemistry on PE 0.", "4,999 PEs wait 29,994 s", "6.00 s directly", "4,999 steps")
	if len(j.Contexts) > 20 {
		t.Errorf("there are %d contexts", len(j.Contexts))
	}
}

func TestADelayIsFollowedThroughCallsThatPartnersShare(t *testing.T) {
	j := newJob(6, 1)
	j.compute("relax", 4)
	j.compute("chemistry", 0, 6, 0)
	j.waits(-1, x.Shared, 0, 0, 3, 3, 3, 6)
	j.waits(+1, x.Shared, 6, 0, 3, 3, 3, 0)
	j.wantFirst(t, "chemistry on PE 1.", "5 PEs wait 30 s")
}

func TestTakingTurnsRoundARingIsNoOnesFault(t *testing.T) {
	j := newJob(4, 1)
	j.compute("relax", 1.25, 6.25, 1.25)
	j.waits(-1, 0, 0, 3.75, 8.75)
	j.waits(+3, 0, 8.75, 0)
	j.wantFirst(t, "relax on PE 1.", "3 PEs wait 15 s")

	j = newJob(4, 1)
	j.compute("relax", 2.5)
	j.waits(-1, 0, 0, 7.5)
	j.waits(+3, 0, 7.5, 0)
	verdict, findings := j.judge(t)
	if findings[0].Kind != "mpi-waits" || !strings.Contains(findings[0].Text, "100% is waiting") {
		t.Errorf("got %+v", findings)
	}
	wantEfficiencies(t, verdict, 0.25, 1)
}

func wantEfficiencies(t *testing.T, verdict *document.Verdict, serialisation, transfer float64) {
	t.Helper()
	got := map[string]float64{}
	for _, e := range verdict.Efficiencies {
		got[e.Key] = e.Value
	}
	if math.Abs(got["serialisation"]-serialisation)+math.Abs(got["transfer"]-transfer) > 1e-6 {
		t.Errorf("got %v, want %g and %g", got, serialisation, transfer)
	}
}

func TestTransferAndSerialisationDivideCommunication(t *testing.T) {
	j := newJob(2, 1)
	j.compute("relax", 4)
	j.Add(j.mpi("MPI MPI_Allreduce", 10, 6), x.CollectiveExcess, 4*second)
	verdict, _ := j.judge(t)
	wantEfficiencies(t, verdict, 4./8, 8./10)
}

func TestRanksThatAreLateInDifferentPhasesAreBothFound(t *testing.T) {
	j := newJob(3, 1)
	j.compute("relax", 3)
	j.compute("chemistry", 0, 4, 0)
	j.compute("radiation", 0, 0, 3)
	j.waits(+1, 0, 7, 3, 0)
	j.waits(-1, 0, 0, 0, 4)
	j.wantFirst(t, "chemistry on PE 1.", "wait 8.00 s")
}

func TestTheCallerOfACommonHelperIsNamed(t *testing.T) {
	j := newJob(2, 1)
	j.Add("main > assemble > line a.c:1 > multiply > line b.c:2", x.Samples, 300)
	j.Add("main > solve > line a.c:5 > multiply > line b.c:2", x.Samples, 100, 700)
	j.waits(+1, 0, 6, 0)
	if place := j.wantFirst(t, "solve on PE 1.", "7.00 s in solve, called from main, against 1.00 s")[0].Place; place.Line != 5 {
		t.Errorf("got %v", place)
	}
}

func TestInlinedCodeGoesByItsHostUnlessThatIsTheDriver(t *testing.T) {
	for path, want := range map[string]string{
		"main > line a.c:1 > inline run > line a.c:2 > inline solve > line a.c:3": "in solve, called from run,",
		"main > line a.c:1 > solve > line a.c:2 > inline burn > line a.c:3":       "in solve, called from main,",
	} {
		j := newJob(2, 1)
		j.Add(path, x.Samples, 0, 1000)
		j.waits(+1, 0, 10, 0)
		j.wantFirst(t, want)
	}
}
