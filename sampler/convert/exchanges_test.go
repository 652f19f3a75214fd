package convert

import (
	"testing"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

func TestCallsThatWereNotTimedAreDividedLikeTheOthers(t *testing.T) {
	r := newRun(newImage(t, "app", "main"), newImage(t, "libpat-mpi.so", "wrapper"))
	main := r.root().frames("main", 0)
	// Ten timed calls take 100 ticks and the quickest two each, so the hundred others move data for 200 of their 500.
	main.call("MPI_Recv", "MPI", 110, 600, 100).node(xf.KindExchange, 2, 0, 10, 100, 500, 2, 4, 8, 32)
	test := main.call("MPI_Test", "MPI", 1000, 100, 1000)
	test.node(xf.KindExchange, (xf.ExchangeUnready|xf.ExchangeSending)<<40|2, 0, 0, 0, 9)
	test.node(xf.KindExchange, xf.ExchangeReady<<40|2, 0, 0, 0, 1)
	e := r.convert(t)
	for metric, want := range map[experiment.Metric]int64{
		experiment.LateSender: 80 + 300, experiment.LateReceiver: 90, experiment.TransferTime: 20 + 200 + 10,
	} {
		sums, _ := experiment.SumByContext(metric, e.Blocks, len(e.Contexts))
		var got int64
		for id, amount := range sums {
			if got += amount; amount > 0 && e.PartnerAt(0, int32(id)) != 1 {
				t.Errorf("the partner is %d", e.PartnerAt(0, int32(id)))
			}
		}
		if got != want*1e6 {
			t.Errorf("%s is %d ns, not %d ms", metric.Info().Name, got, want)
		}
	}
}
