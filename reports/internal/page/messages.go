package page

import (
	"fmt"
	"slices"

	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

func (m *maker) messages() error {
	if !slices.ContainsFunc(m.tables, func(t *document.Table) bool { return t.Name == "mpi_time" }) {
		return nil
	}
	traffic, err := m.Engine.Traffic(m.ctx, table.MustParse("mb", "to", m.Settings...), m.bins)
	if err != nil || !slices.ContainsFunc(traffic.Messages, func(row []float64) bool { return slices.Max(row) > 0 }) {
		return err
	}
	names := binNames(m.bins)
	b := block{ID: "matrix", Title: "Who sends to whom", Notes: []string{
		"Senders are down the side and receivers along the bottom. Collectives are left out."},
		Chart: &chart{Kind: "heat", Rows: names, Columns: names, Across: " to ", Square: true, Layers: []layer{
			{tone{Class: "mpi", Name: "Bytes"}, "bytes", traffic.Bytes},
			{tone{Class: "mpi", Name: "Messages"}, "messages", traffic.Messages}}}}
	if m.bins.Width > 1 {
		b.Notes = append(b.Notes, fmt.Sprintf("A cell is the sum from %d ranks to %[1]d.", m.bins.Width))
	}
	m.view("messages").add(b)
	return nil
}
