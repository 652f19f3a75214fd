// Package placement proposes which ranks should share a node, from the bytes that they sent one another.
package placement

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

const (
	// maxPeers bounds the search, which follows only each rank's heaviest links. The bytes that are reported count all.
	maxPeers = 64
	// leastCut is the share of the traffic between nodes that is worth a new placement.
	leastCut = 0.05
)

// Proposal is a table of the traffic between nodes and, where a better placement was found, the files that give it.
type Proposal struct {
	Table *document.Table
	Files []File
}

// File is a placement in one launcher's words, and the way to use it.
type File struct {
	Name    string
	Content []byte
	Use     document.Step
}

// Propose keeps the number of ranks on each node.
func Propose(ctx context.Context, run summary.Run, progress func(step string, done, total int)) (*Proposal, error) {
	p := &Proposal{Table: newTable()}
	current, sizes := layout(run)
	switch {
	case len(current) < run.Run.PEs || len(current) > 0 && run.Processes[len(run.Processes)-1].PE != len(current)-1:
		p.Table.Missing = "It takes a run in which every rank recorded."
		return p, nil
	case len(sizes) < 2 || len(sizes) == len(current):
		p.Table.Missing = "It takes a run on several nodes, with several ranks on a node."
		return p, nil
	}
	m := matrix{run.Experiment, len(current), peersOf(run.Experiment), progress}
	links, err := m.heaviestLinks(ctx)
	if err != nil {
		return nil, err
	}
	proposed, err := links.divide(ctx, sizes)
	if err != nil {
		return nil, err
	}
	var sent, before, after float64
	err = m.rows(ctx, "Counting the traffic", func(rank int, row map[int32]int64) {
		var all, away, stillAway int64
		for peer, bytes := range row {
			if all += bytes; current[peer] != current[rank] {
				away += bytes
			}
			if proposed[peer] != proposed[rank] {
				stillAway += bytes
			}
		}
		sent, before, after = sent+float64(all), before+float64(away), after+float64(stillAway)
	})
	if sent == 0 {
		p.Table.Missing = "It takes a run with point-to-point messages."
		return p, err
	}
	row := func(label string, bytes float64) *document.Row {
		return &document.Row{Label: label, Level: "placement", Cells: []any{bytes, 100 * bytes / sent, 100 - 100*bytes/max(before, 1)}}
	}
	p.Table.Total = &document.Row{Label: "Total", Level: "to", Cells: []any{sent, 100.0, nil},
		Children: []*document.Row{row("As it ran", before)}}
	p.Table.Total.Children[0].Cells[2] = nil
	if after >= (1-leastCut)*before {
		p.Table.Notes = append(p.Table.Notes,
			fmt.Sprintf("No placement was found that cuts them by %.0f%%, so keep this one.", 100*leastCut))
		return p, err
	}
	p.Table.Total.Children = append(p.Table.Total.Children, row("Proposed", after))
	p.Table.Notes = append(p.Table.Notes, fmt.Sprintf("The proposed placement cuts them by %.0f%%.", 100-100*after/before))
	threads, _ := table.Threads(run.Experiment)
	p.Files = files(proposed, sizes, slices.Max(threads))
	return p, err
}

func newTable() *document.Table {
	return &document.Table{Name: "mpi_rank_order", Title: "MPI Traffic between Nodes, by Rank Placement", HideTotal: true,
		Notes: []string{"The bytes that all ranks sent to ranks on other nodes. Collectives have no destination, and are left out."},
		Columns: []document.Column{
			{Key: "off_node", Heading: "Off-Node Bytes", Unit: document.Bytes},
			{Key: "off_node%", Heading: "Off-Node Bytes%", Unit: document.Percent, Decimals: 1},
			{Key: "cut%", Heading: "Cut%", Unit: document.Percent, Decimals: 1}},
		Levels: []document.Level{{Key: "placement", Heading: "Placement"}}}
}

// layout returns the node of each rank, and the ranks on each node. Nodes are numbered by their first ranks.
func layout(run summary.Run) (nodes, sizes []int) {
	numbers := map[string]int{}
	for _, leader := range run.Leaders() {
		if _, known := numbers[leader.Host]; !known {
			numbers[leader.Host], sizes = len(sizes), append(sizes, 0)
		}
		nodes = append(nodes, numbers[leader.Host])
		sizes[numbers[leader.Host]]++
	}
	return nodes, sizes
}

// matrix is who sent to whom. It is read a row at a time, since all of it may not fit in memory.
type matrix struct {
	*experiment.Experiment
	ranks    int
	peers    []int32 // of each context
	progress func(step string, done, total int)
}

func peersOf(e *experiment.Experiment) []int32 {
	peers := slices.Repeat([]int32{experiment.None}, len(e.Contexts))
	for id, context := range e.Contexts {
		if context.Kind == experiment.KindPeer {
			peers[id] = context.Ref
		} else if context.Parent != experiment.None {
			peers[id] = peers[context.Parent]
		}
	}
	return peers
}

func (m matrix) rows(ctx context.Context, step string, visit func(rank int, row map[int32]int64)) error {
	row := map[int32]int64{}
	for i, block := range m.Blocks {
		err := block.Values(func(process int, values []experiment.Value) error {
			clear(row)
			for _, v := range values {
				if peer := m.peers[v.Context]; v.Metric == experiment.BytesSent && peer >= 0 && int(peer) < m.ranks {
					row[peer] += v.Amount
				}
			}
			visit(m.Processes[process].PE, row)
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		if m.progress != nil {
			m.progress(step, i+1, len(m.Blocks))
		}
	}
	return nil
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
