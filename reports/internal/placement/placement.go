// Package placement proposes which ranks should share a node, from the bytes that they sent one another.
package placement

import (
	"context"
	"fmt"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
	"pat/reports/internal/scan"
	"pat/reports/internal/summary"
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
func Propose(ctx context.Context, run summary.Run, progress scan.Progress) (*Proposal, error) {
	p := &Proposal{Table: newTable()}
	current, sizes := layout(run.Machine)
	switch {
	case len(current) < run.Run.PEs || len(current) > 0 && run.Processes[len(run.Processes)-1].PE != len(current)-1:
		p.Table.Missing = "It takes a run in which every rank recorded."
		return p, nil
	case len(sizes) < 2 || len(sizes) == len(current):
		p.Table.Missing = "It takes a run on several nodes, with several ranks on a node."
		return p, nil
	}
	m := matrix{run.Experiment, len(current), run.Innermost(experiment.KindPeer), progress}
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
		return &document.Row{Label: label, Level: "placement",
			Cells: []any{bytes, 100 * bytes / sent, 100 - 100*bytes/max(before, 1)}}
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
	p.Files = files(proposed, sizes, run.Machine.MostThreads())
	return p, err
}

func newTable() *document.Table {
	return &document.Table{Name: "mpi_rank_order", Title: "MPI Traffic between Nodes, by Rank Placement", HideTotal: true,
		Notes: []string{"The bytes that all ranks sent to ranks on other nodes. " +
			"Collectives have no destination, and are left out."},
		Columns: []document.Column{
			{Key: "off_node", Heading: "Off-Node Bytes", Unit: document.Bytes},
			{Key: "off_node%", Heading: "Off-Node Bytes%", Unit: document.Percent, Decimals: 1},
			{Key: "cut%", Heading: "Cut%", Unit: document.Percent, Decimals: 1}},
		Levels: []document.Level{{Key: "placement", Heading: "Placement"}}}
}

// layout returns the node of each rank, and the number of ranks on each node.
func layout(m *machine.Machine) (nodes, sizes []int) {
	for _, pe := range m.PEs {
		nodes = append(nodes, int(pe.Node.Index))
	}
	for _, node := range m.Nodes {
		sizes = append(sizes, len(node.PEs))
	}
	return nodes, sizes
}
