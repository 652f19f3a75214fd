package page

import (
	"slices"
	"strconv"
	"strings"

	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

// rowNumber reads a label such as "pe.3".
func rowNumber(row *document.Row) int {
	number, _ := strconv.Atoi(row.Label[strings.LastIndex(row.Label, ".")+1:])
	return number
}

// measure names the unit of the column ti, and gives one of its amounts.
func (m *maker) measure(amount float64) string {
	if m.traced() {
		return document.Duration(amount)
	}
	return text.Number(amount, 1) + " samples"
}

// mostBars keeps a picture of bars within a screen.
const mostBars = 32

func (m *maker) balance() error {
	v := m.view("balance")
	if m.Run.Recorded() > 1 {
		t, err := m.compute("ti", "pe,gr")
		if err != nil || t.Total == nil {
			return err
		}
		bins := table.NewBins(m.Run.Experiment, mostBars)
		b := block{ID: "ranks", Title: "Time by rank", Bars: m.stackedBars(t, bins, binNames(bins)),
			Notes: []string{"In a balanced run all ranks spend as long in user code. Those that finish early wait in MPI."}}
		if bins.Width > 1 {
			b.Notes = append(b.Notes, "A bar is the mean of its ranks. Its tick marks the most user code of any one of them.")
		}
		v.add(b)
		if err := m.functionsByRank(v); err != nil {
			return err
		}
	}
	if m.Run.Machine.MostThreads() == 1 {
		return nil
	}
	t, err := m.compute("ti", "th,gr,pe=HIDE")
	if err != nil || t.Total == nil {
		return err
	}
	bins := table.Bins{PEs: 1}
	for _, thread := range t.Total.Children {
		bins.PEs = max(bins.PEs, rowNumber(thread)+1)
	}
	bins.Width = (bins.PEs + mostBars - 1) / mostBars
	names := binNames(bins)
	for i := range names {
		names[i] = strings.Replace(names[i], "PE", "Thread", 1)
	}
	v.add(block{ID: "threads", Title: "Time by thread", Bars: m.stackedBars(t, bins, names),
		Notes: []string{"A bar is the mean over the PEs."}})
	return nil
}

// stackedBars draws a table of numbered rows, each divided into groups.
func (m *maker) stackedBars(t *document.Table, bins table.Bins, names []string) *bars {
	sums, members, ticks := bins.Grid(len(tones)), make([]float64, bins.Count()), make([]float64, bins.Count())
	for _, row := range t.Total.Children {
		bin := bins.Of(rowNumber(row))
		members[bin]++
		for _, group := range row.Children {
			sums[bin][toneOf(group.Label)] += group.Number(0)
			if toneOf(group.Label) == 0 && bins.Width > 1 {
				ticks[bin] = max(ticks[bin], group.Number(0))
			}
		}
	}
	b := &bars{}
	for bin, amounts := range sums {
		row, total := bar{Label: names[bin], Tick: ticks[bin]}, 0.0
		for i, amount := range amounts {
			if amount > 0 {
				amount /= members[bin]
				row.Parts = append(row.Parts, part{tones[i].Class, tones[i].Name + ": " + m.measure(amount), amount})
				total += amount
			}
		}
		if row.Text = m.measure(total); members[bin] > 0 {
			b.Rows, b.Longest = append(b.Rows, row), max(b.Longest, total, row.Tick)
		}
	}
	for i, tone := range tones {
		if slices.ContainsFunc(sums, func(amounts []float64) bool { return amounts[i] > 0 }) {
			b.Legend = append(b.Legend, tone)
		}
	}
	return b
}

// functionsByRank shows where in the job each hot function is slow. The table of three ranks says all for a small job.
func (m *maker) functionsByRank(v *view) error {
	if m.bins.PEs <= 3 {
		return nil
	}
	t, err := m.compute("ti", "fu=[max12],pe")
	if err != nil || t.Total == nil {
		return err
	}
	c := &chart{Kind: "heat", Columns: binNames(m.bins), Across: " on "}
	l := layer{tone: tone{Class: "sync"}, Unit: map[bool]string{true: "s", false: "samples"}[m.traced()]}
	for _, function := range t.Total.Children {
		most := make([]float64, m.bins.Count())
		for _, pe := range function.Children {
			bin := m.bins.Of(rowNumber(pe))
			most[bin] = max(most[bin], pe.Number(0)-function.Number(0))
		}
		c.Rows, l.Values = append(c.Rows, text.Printable(function.Label)), append(l.Values, most)
	}
	c.Layers = []layer{l}
	b := block{ID: "functions-by-rank", Title: "Where the hot functions are slow", Chart: c,
		Notes: []string{"A cell is shaded by what its rank takes beyond the function's mean, " +
			"so a balanced function's row is blank."}}
	if m.bins.Width > 1 {
		b.Notes = append(b.Notes, "A cell shows the slowest of its ranks.")
	}
	v.add(b)
	return nil
}
