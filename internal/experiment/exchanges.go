package experiment

// A point-to-point call takes the time of its transfer, and may first wait for its partner. Conversion takes a process's
// quickest calls, of each place, partner and size, for pure transfer. That is wrong where every one of them waited, as
// behind a slow rank. But of a message's two ends one never waits, so some other call in the job has moved as much with no
// wait. Conversion keeps those as Rates, and readers set each process against them.

import (
	"cmp"
	"math"
	"slices"
)

// These lie on KindTransfer contexts, and are estimates. The first three divide the time of the call above.
var (
	LateSender = NewMetric(170, MetricInfo{Name: "late_sender", Unit: Nanoseconds, Clock: WallClock, Export: WhereMeasured})
	// LateReceiver is the wait of a send that cannot end until its receive has been posted.
	LateReceiver = NewMetric(171, MetricInfo{Name: "late_receiver", Unit: Nanoseconds, Clock: WallClock, Export: WhereMeasured})
	TransferTime = NewMetric(172, MetricInfo{Name: "transfer", Unit: Nanoseconds, Clock: WallClock})
	Exchanges    = NewMetric(173, MetricInfo{Name: "exchanges", About: "The point-to-point calls that could have waited", Unit: Count})
)

// CollectiveExcess lies on a collective with no root. Unlike MPI_SYNC it holds the waits that fall on each rank in turn,
// but it lacks those that a rank has in every call.
var CollectiveExcess = NewMetric(174, MetricInfo{Name: "collective_excess", Unit: Nanoseconds, Clock: WallClock,
	About: "The time of a PE's collectives beyond that of its quickest ones"})

// PollSleep lies on a poll. It is in the waits, but not in the call's Time.
var PollSleep = NewMetric(175, MetricInfo{Name: "poll_sleep", Unit: Nanoseconds, Clock: WallClock,
	About: "The time asleep between polls that found nothing"})

// Of the call above: the rank that it exchanged messages with, if that is known; and then a Transfer. The rank is counted
// from the process's own, so that the ranks of a regular decomposition share their contexts.
var (
	KindPartner  = NewKind(24, KindInfo{Limit: MaxPEs})
	KindTransfer = NewKind(25, KindInfo{Limit: sizeGrades << transferFlags})
)

// PartnerRef returns the Ref of a KindPartner.
func PartnerRef(pe, partner int) int { return (partner - pe + MaxPEs) % MaxPEs }

// Partner returns the rank that the Ref of a KindPartner stands for in a PE.
func Partner(pe int, ref int32) int { return (pe + int(ref)) % MaxPEs }

// PartnerAt returns the rank that a PE's KindTransfer context lies below, or None.
func (e *Experiment) PartnerAt(pe int, transfer ContextID) int {
	if c := e.Contexts[e.Contexts[transfer].Parent]; c.Kind == KindPartner {
		return Partner(pe, c.Ref)
	}
	return None
}

// Transfer is the Ref of a KindTransfer: some flags, and above them the grade of a size.
type Transfer int32

// The flags of a Transfer.
const (
	Sending   Transfer = 1 << iota
	Scattered          // the data has gaps
	Shared             // any of several partners may have held the call up, and each has an equal part of it

	transferFlags     = 3
	gradesPerDoubling = 8
	sizeGrades        = 64 * gradesPerDoubling
)

// TransferOf returns a Transfer with no flags.
func TransferOf(bytes int64) Transfer {
	return Transfer(math.Round(gradesPerDoubling*math.Log2(float64(max(bytes, 1))))) << transferFlags
}

func (t Transfer) grade() int { return int(t >> transferFlags) }

func bytesOfGrade(grade int) float64 { return math.Exp2(float64(grade) / gradesPerDoubling) }

// WaitMetric tells who was late.
func (t Transfer) WaitMetric() Metric {
	if t&Sending != 0 {
		return LateReceiver
	}
	return LateSender
}

// What a transfer is taken to cost whatever the job's quickest show, in nanoseconds and in nanoseconds a byte.
const (
	nodeLatency, networkLatency = 5e3, 20e3
	plainCopy                   = 0.4 // never a wait
	slowCopy                    = 1   // stands in where no call was quicker
	slowestCopy                 = 4   // always a wait, beyond this
	slowestNetwork              = 10
	packing                     = 20 // times as much, for data with gaps
)

// transferCosts holds the nanoseconds of the job's quickest call, for plain and scattered data of each grade.
type transferCosts [2][sizeGrades]float64

func (t Transfer) layout() int { return int(t & Scattered / Scattered) }

func (e *Experiment) transferCosts(rates []Rate) *transferCosts {
	const reach = 2 * gradesPerDoubling // further up, caches make a byte cost more
	costs := new(transferCosts)
	for layout := range costs {
		for grade := range sizeGrades {
			costs[layout][grade] = math.Inf(1)
		}
	}
	for _, rate := range rates {
		t := Transfer(e.Contexts[rate.Context].Ref)
		costs[t.layout()][t.grade()] = min(costs[t.layout()][t.grade()], rate.perCall())
	}
	for layout, seen := range *costs {
		for grade := range sizeGrades {
			for other := max(grade-reach, 0); other < sizeGrades; other++ {
				costs[layout][grade] = min(costs[layout][grade], seen[other]*bytesOfGrade(max(grade-other, 0)))
			}
		}
	}
	return costs
}

// judge returns the cost of a transfer, given that of a process's own quickest.
func (costs *transferCosts) judge(t Transfer, own float64, isLocal bool) float64 {
	quickest, bytes := costs[t.layout()][t.grade()], bytesOfGrade(t.grade())
	effort := bytes * [...]float64{1, packing}[t.layout()]
	credible := nodeLatency + max(min(2*quickest, slowestCopy*effort), plainCopy*bytes)
	if !isLocal { // the quickest was probably within a node
		credible = max(credible, networkLatency+slowestNetwork*bytes)
	}
	if own <= credible {
		return own
	}
	return min(quickest, nodeLatency+slowCopy*effort, own)
}

// splitTransfers takes the Rates of transfers out, and applies them to the blocks.
func (e *Experiment) splitTransfers() {
	var transfers, others []Rate
	for _, rate := range e.Rates {
		if e.Contexts[rate.Context].Kind == KindTransfer {
			transfers = append(transfers, rate)
		} else {
			others = append(others, rate)
		}
	}
	if e.Rates = others; len(transfers) == 0 {
		return
	}
	costs := e.transferCosts(transfers)
	for i := range e.Blocks {
		e.Blocks[i] = exchangeBlock{e.Blocks[i], &Experiment{Contexts: e.Contexts, Processes: e.Processes}, costs}
	}
}

type exchangeBlock struct {
	Block
	e     *Experiment
	costs *transferCosts
}

// isLocal says whether a partner runs on a process's node. For one that is not known, the job's first and last stand in.
func (b exchangeBlock) isLocal(process, partner int) bool {
	all := b.e.Processes
	if at, found := slices.BinarySearchFunc(all, partner, func(p Process, pe int) int { return cmp.Compare(p.PE, pe) }); found {
		return all[at].Host == all[process].Host
	}
	return all[0].Host == all[len(all)-1].Host
}

func (b exchangeBlock) Values(visit func(int, []Value) error) error {
	var result []Value
	counts := map[place]int64{}
	return b.Block.Values(func(process int, values []Value) error {
		clear(counts)
		for _, v := range values {
			if v.Metric == Exchanges && b.e.Contexts[v.Context].Kind == KindTransfer {
				counts[place{v.Context, v.Thread}] += v.Amount
			}
		}
		times := make(map[place]int64, len(counts))
		for _, v := range values {
			if v.Metric == TransferTime {
				times[place{v.Context, v.Thread}] += v.Amount
			}
		}
		result = append(result[:0], values...)
		for i, v := range values {
			at := place{v.Context, v.Thread}
			if v.Metric != TransferTime || counts[at] == 0 || times[at]/counts[at] <= nodeLatency {
				continue
			}
			t, own := Transfer(b.e.Contexts[v.Context].Ref), float64(times[at])/float64(counts[at])
			isLocal := b.isLocal(process, b.e.PartnerAt(b.e.Processes[process].PE, v.Context))
			if cost := b.costs.judge(t, own, isLocal); cost < own {
				result[i].Amount = int64(float64(v.Amount) * cost / own)
				v.Amount, v.Metric = v.Amount-result[i].Amount, t.WaitMetric()
				result = append(result, v)
			}
		}
		return visit(process, result)
	})
}
