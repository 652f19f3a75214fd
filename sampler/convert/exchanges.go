package convert

import (
	"math"
	"slices"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// exchange is the ticks of one KindExchange node, divided.
type exchange struct {
	*xf.Node
	calls, transfer, wait float64
}

// canBeBoth says whether a node's calls may have both waited and moved data.
func (x exchange) canBeBoth() bool {
	return !x.HasExchangeFlag(xf.ExchangeReady | xf.ExchangeUnready | xf.ExchangeNoMessage)
}

func (x exchange) weight() float64 { return float64(max(x.Value(xf.ExchangeUntimed), 0)) }

func timedExchange(n *xf.Node) exchange {
	ticks := float64(max(n.Value(xf.ExchangeTicks), 0))
	x := exchange{Node: n, calls: float64(max(n.Value(xf.ExchangeCalls), 0)), transfer: ticks}
	if n.HasExchangeFlag(xf.ExchangeUnready | xf.ExchangeAsleep) {
		x.transfer = 0
	} else if quick := n.Value(xf.QuickCalls); quick > 0 {
		x.transfer = min(x.calls*float64(max(n.Value(xf.QuickTicks), 0))/float64(quick), ticks)
	}
	x.wait = ticks - x.transfer
	return x
}

// addExchanges divides the time of point-to-point calls into waiting and transfer, as far as one process can tell.
func (r *recording) addExchanges() {
	var calls []int32
	parts := map[int32][]exchange{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindExchange && r.isKind(n.Parent, xf.KindCall) {
			if n.HasExchangeFlag(xf.ExchangeAsleep) {
				r.addExchange(r.contextOf(n.Parent), timedExchange(n))
				continue
			}
			if parts[n.Parent] = append(parts[n.Parent], timedExchange(n)); len(parts[n.Parent]) == 1 {
				calls = append(calls, n.Parent)
			}
		}
	}
	for _, call := range calls {
		n, context := &r.raw.Nodes[call], r.contextOf(call)
		r.shareRest(n, parts[call])
		for _, x := range parts[call] {
			r.addExchange(context, x)
		}
	}
}

// shareRest gives out the time of a call that no part has. That of calls which were not timed comes from samples, and the timed
// ones say what a transfer costs. Any more is of calls too brief to wait, or of one that never ended and has no known partner.
func (r *recording) shareRest(call *xf.Node, parts []exchange) {
	left, untimed := r.ticksOf(call, xf.Ticks), float64(max(call.Value(xf.Untimed), 0))
	var weights, calls, transfer float64
	for _, x := range parts {
		left, transfer, calls = left-x.transfer-x.wait, transfer+x.transfer, calls+x.calls
		weights += x.weight()
	}
	timed := max(float64(call.Value(xf.Calls))-untimed, calls, 1)
	left = max(left, 0)
	sampled := min(weights, left)
	if !slices.ContainsFunc(parts, exchange.canBeBoth) && weights > 0 { // the weights of polls are no ticks
		sampled = left
	}
	brief := min(left-sampled, (timed-calls)*xf.LatencyTicks)
	moving := min((transfer+brief)*untimed/timed, sampled)
	for i := range parts {
		x := &parts[i]
		share, ofBrief := x.weight()/max(weights, 1), x.calls/max(calls, 1)
		x.calls, x.transfer = x.calls+share*untimed+ofBrief*(timed-calls), x.transfer+ofBrief*brief
		switch {
		case x.canBeBoth():
			x.transfer, x.wait = x.transfer+share*moving, x.wait+share*(sampled-moving)
		case x.HasExchangeFlag(xf.ExchangeUnready):
			x.wait += share * sampled
		default:
			x.transfer += share * sampled
		}
	}
}

func (r *recording) addExchange(context experiment.ContextID, x exchange) {
	estimate := func(metric experiment.Metric, ticks float64) experiment.Value {
		return experiment.Value{Amount: int64(r.duration(ticks)), Context: context, Thread: x.Thread, Metric: metric, Estimated: true}
	}
	if x.HasExchangeFlag(xf.ExchangeNoMessage) {
		return
	}
	if x.HasExchangeFlag(xf.ExchangeAsleep) {
		r.addValue(estimate(experiment.PollSleep, x.wait))
	}
	switch partner := x.ExchangePartner(); {
	case x.HasExchangeFlag(xf.ExchangeCollective):
		r.addValue(estimate(experiment.CollectiveExcess, x.wait))
		return
	case partner >= experiment.MaxPEs:
		r.raw.Damaged("it holds messages exchanged with rank %d", partner)
		return
	case partner != experiment.None:
		context = r.Context(context, experiment.KindPartner, experiment.PartnerRef(r.pe, partner))
	}
	t, quick := transferOf(x.Node), x.Value(xf.QuickCalls)
	context = r.Context(context, experiment.KindTransfer, int(t))
	r.addValue(estimate(t.WaitMetric(), x.wait))
	r.addValue(estimate(experiment.TransferTime, x.transfer))
	if quick > 0 && r.Contexts[context].Kind == experiment.KindTransfer {
		r.add(x.Thread, context, experiment.Exchanges, amount(uint64(math.Round(x.calls))))
		r.Rate(experiment.Rate{Context: context, PEs: 1, Calls: amount(uint64(quick)),
			Time: int64(r.duration(float64(max(x.Value(xf.QuickTicks), 0))))})
	}
}

func transferOf(n *xf.Node) experiment.Transfer {
	t := experiment.TransferOf(n.Value(xf.QuickBytes) / max(n.Value(xf.QuickCalls), 1))
	for flag, as := range [...]experiment.Transfer{
		xf.ExchangeSending: experiment.Sending, xf.ExchangeScattered: experiment.Scattered, xf.ExchangeShared: experiment.Shared,
	} {
		if n.HasExchangeFlag(uint64(flag)) {
			t |= as
		}
	}
	return t
}
