package placement

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/scan"
)

// matrix is who sent to whom. It is read a row at a time, since all of it may not fit in memory.
type matrix struct {
	*experiment.Experiment
	ranks    int
	peers    []int32 // of each context
	progress scan.Progress
}

func (m matrix) rows(ctx context.Context, step string, visit func(rank int, row map[int32]int64)) error {
	row := map[int32]int64{}
	return scan.InOrder(ctx, m.Blocks, m.progress, step, func(block experiment.Block) error {
		return block.Values(func(process int, values []experiment.Value) error {
			clear(row)
			for _, v := range values {
				if peer := m.peers[v.Context]; v.Metric == experiment.BytesSent && peer >= 0 && int(peer) < m.ranks {
					row[peer] += v.Amount
				}
			}
			visit(m.Processes[process].PE, row)
			return nil
		})
	})
}

// heaviestLinks may list a pair twice, once for each direction.
func (m matrix) heaviestLinks(ctx context.Context) (graph, error) {
	g := make(graph, m.ranks)
	return g, m.rows(ctx, "Reading the messages", func(rank int, row map[int32]int64) {
		delete(row, int32(rank))
		peers := slices.SortedFunc(maps.Keys(row), func(a, b int32) int {
			// Of equal links the next ranks come first, so that no rank becomes everyone's peer.
			ahead := func(peer int32) int { return (int(peer) - rank + m.ranks) % m.ranks }
			return cmp.Or(cmp.Compare(row[b], row[a]), cmp.Compare(ahead(a), ahead(b)))
		})
		for _, peer := range peers[:min(len(peers), maxPeers)] {
			g[rank], g[peer] = append(g[rank], link{peer, row[peer]}), append(g[peer], link{int32(rank), row[peer]})
		}
	})
}
