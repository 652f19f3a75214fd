package experiment

import "testing"

func TestCallsThatAllWaitedAreSetAgainstTheJobsQuickest(t *testing.T) {
	const mebibyte, calls = 1 << 20, 10
	for name, c := range map[string]struct {
		own           Transfer
		host          string
		each, waiting int64 // microseconds a call
	}{
		"always late":                {TransferOf(mebibyte), "a", 5000, 4700},
		"a little slower":            {TransferOf(mebibyte), "a", 550, 0},
		"twice the size":             {TransferOf(2 * mebibyte), "a", 5000, 4400},
		"with gaps":                  {TransferOf(mebibyte) | Scattered, "a", 5000, 0},
		"over a network":             {TransferOf(mebibyte), "b", 5000, 0},
		"too slow for a network":     {TransferOf(mebibyte), "b", 50000, 49700},
		"of a size that was not met": {TransferOf(1) | Sending, "a", 5005, 4999},
	} {
		b := NewBuilder()
		partner := b.Context(b.Context(Root, KindFunction, b.Function(Function{Name: "MPI_Recv"})), KindPartner, PartnerRef(1, 0))
		quick, own := b.Context(Root, KindTransfer, int(TransferOf(mebibyte))), b.Context(partner, KindTransfer, int(c.own))
		b.Rate(Rate{Context: quick, PEs: 1, Calls: 1, Time: 300e3})
		b.Rate(Rate{Context: own, PEs: 1, Calls: 1, Time: c.each * 1e3})
		b.Processes = []Process{{PE: 0, Host: c.host}, {PE: 1, Host: "a"}}
		b.Blocks = []Block{MemoryBlock{{Process: 1, Values: []Value{
			{Amount: calls * c.each * 1e3, Context: own, Metric: TransferTime}, {Amount: calls, Context: own, Metric: Exchanges}}}}}
		b.SplitWaits()
		waits, _ := SumByContext(c.own.WaitMetric(), b.Blocks, len(b.Contexts))
		transfers, _ := SumByContext(TransferTime, b.Blocks, len(b.Contexts))
		if waiting := waits[own] / calls / 1e3; waiting != c.waiting || waits[own]+transfers[own] != calls*c.each*1e3 {
			t.Errorf("%s: %d µs a call is waiting, not %d, and %d ns in all is transfer", name, waiting, c.waiting, transfers[own])
		}
	}
}
