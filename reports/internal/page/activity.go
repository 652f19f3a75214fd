package page

import (
	"maps"
	"math"
	"slices"

	"pat/internal/text"
	"pat/reports/internal/table"
)

const mostColumns = 120

// activity shows what the ranks ran as time went by, in percent of a core.
func (m *maker) activity() error {
	a, err := m.Engine.Activity(m.ctx, table.MustParse("sa", "to", m.Settings...), m.bins, mostColumns)
	if err != nil || len(a.Samples) == 0 {
		return err
	}
	// Enough decimals to tell neighbouring columns apart.
	decimals := max(int(math.Ceil(-math.Log10(a.Step.Seconds()))), 0)
	edge := func(column int) string {
		return text.Number(a.From.Seconds()+float64(column)*a.Step.Seconds(), decimals) + " s"
	}
	whole := &chart{Kind: "stack", Rows: []string{""}, Ticks: []string{edge(0)}}
	for column := range a.Columns {
		whole.Columns = append(whole.Columns, edge(column)+" to "+edge(column+1))
		whole.Ticks = append(whole.Ticks, edge(column+1))
	}
	byRank := &chart{Kind: "heat", Rows: binNames(m.bins), Columns: whole.Columns, Ticks: whole.Ticks, Across: ", "}
	perSample, pes := 100*a.Period.Seconds()/a.Step.Seconds(), 0
	for _, count := range a.PEs {
		pes += count
	}
	for i, samples := range byTone(a, m.bins) {
		if samples == nil {
			continue
		}
		mean := make([]float64, a.Columns)
		for bin, row := range samples {
			for column := range row {
				mean[column] += row[column] * perSample / float64(pes)
				row[column] = math.Round(row[column] * perSample / float64(max(a.PEs[bin], 1)))
			}
		}
		whole.Layers = append(whole.Layers, layer{tones[i], "%", [][]float64{mean}})
		byRank.Layers = append(byRank.Layers, layer{tones[i], "%", samples})
	}
	v := m.view("time")
	v.add(block{ID: "activity", Title: "Activity over time", Chart: whole, Notes: []string{
		"Height is CPU time as a share of one core, as the mean over the PEs. What is missing from 100% was spent blocked, " +
			"or waiting for a core. An OpenMP team counts as the thread that starts it, unless -s aggr_th adds up all threads."}})
	if pes > 1 {
		v.add(block{ID: "activity-by-rank", Title: "Activity by rank", Chart: byRank,
			Notes: []string{"Ranks on different nodes line up only as well as the nodes' clocks do."}})
	}
	m.deviceActivity(whole, a.From, a.Step)
	return m.phases()
}

func (m *maker) phases() error {
	spec, err := table.Named("phases", table.Request{Settings: m.Settings})
	if err != nil {
		return err
	}
	t, err := m.Engine.Phases(m.ctx, spec)
	if err == nil {
		t.Options = "-O phases"
		m.view("time").add(tableBlock(t, "table-phases"))
	}
	return err
}

// byTone adds up the groups that share a colour. A tone with no samples has no grid.
func byTone(a table.Activity, bins table.Bins) [][][]float64 {
	grids := make([][][]float64, len(tones))
	for _, group := range slices.Sorted(maps.Keys(a.Samples)) {
		grid := &grids[toneOf(group)]
		if *grid == nil {
			*grid = bins.Grid(a.Columns)
		}
		for bin, row := range a.Samples[group] {
			for column, samples := range row {
				(*grid)[bin][column] += samples
			}
		}
	}
	return grids
}
