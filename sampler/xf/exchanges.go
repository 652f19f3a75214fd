package xf

// KindExchange is XF_EXCHANGE, of xf_exchanges.h.
const KindExchange Kind = 52

// LatencyTicks is XF_LATENCY_TICKS.
const LatencyTicks = 4096

// The flags in the key of a KindExchange node.
const (
	ExchangeSending = 1 << iota
	ExchangeScattered
	ExchangeShared
	ExchangeReady
	ExchangeUnready
	ExchangeNoMessage
	ExchangeCollective
	ExchangeAsleep
)

// Indexes into its values.
const (
	ExchangeCalls = iota
	ExchangeTicks
	ExchangeUntimed
	LeastTicks
	QuickCalls
	QuickTicks
	QuickBytes
)

// ExchangePartner returns the world rank that a KindExchange node names, or -1.
func (n *Node) ExchangePartner() int { return int(uint32(n.Key)) - 1 }

// HasExchangeFlag says whether a KindExchange node has any of some flags.
func (n *Node) HasExchangeFlag(flags uint64) bool { return n.Key>>40&flags != 0 }
