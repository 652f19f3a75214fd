// A phase is a stretch of time in which the mix of functions stays about the same. The run is cut into
// slices, and these are grouped so that knowing a sample's phase says the most about its function. Each
// further phase has a price, which keeps chance and the rhythm of time steps from making phases.

package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
)

const (
	importing  = "importing"
	mostPhases = 12
	// Functions beyond this many count as one when phases are told apart.
	tellingFunctions = 16
	// The price of a phase, in nats: some for each sample of the run, and no less than chance could gain.
	pricePerSample, leastPrice = 0.015, 25
)

// history is the samples of each function in each slice of time.
type history struct {
	from, to, width time.Duration
	slices          int
	samples         map[step][]float64 // the mean over PEs
	scale           float64            // makes that what the table shows
	interval        time.Duration
	importing       []float64 // the part of the samples that was in Python's imports
}

// Phases shows how the run changed over time. It takes ranks and the threshold from the spec.
func (e *Engine) Phases(ctx context.Context, spec *Spec) (*document.Table, error) {
	p := newPlan(spec, e.code, e.machine)
	h, err := e.readHistory(ctx, p)
	if err != nil {
		return nil, err
	}
	t := &document.Table{Name: spec.Preset.Name(), Title: spec.title, Options: spec.Options(), Layout: spec.layout(),
		Notes: []string{spec.Preset.note},
		Columns: []document.Column{
			{Key: "sa%", Heading: "Samp%", Unit: document.Percent, Decimals: 1, Sampled: true},
			{Key: "sa", Heading: "Samp", Unit: document.Count, Decimals: 1, Sampled: true},
			{Key: "time", Heading: "Secs", Unit: document.Seconds, Decimals: 2},
			{Key: "cpu%", Heading: "CPU%", Unit: document.Percent, Decimals: 0},
		},
		Levels: []document.Level{{Key: "time", Heading: "Time"}, {Key: "fu", Heading: "Function"}},
	}
	if len(h.samples) == 0 {
		t.Missing = "It takes samples with their times, which a very short run and a pprof profile do not have."
		return t, nil
	}
	h.tellApart(e.code)
	t.Notes = append(t.Notes, fmt.Sprintf("Times are since the first PE started, in steps of %v.", h.width))
	rule := "avg" // the PE with the most changes from slice to slice, so only sums and means add up
	if p.peRule == "sum" {
		rule, h.scale = "sum", float64(len(p.all.pes))
	}
	if len(p.all.pes) > 1 {
		t.Notes = append(t.Notes, fmt.Sprintf("Numbers are the %s %s.", ruleNames[rule], text.Counted(len(p.all.pes), "PE")))
	}
	t.Total = h.row(0, h.slices, math.Inf(1))
	t.Total.Label, t.Total.Level = "Total", "to"
	first := 0
	for _, end := range h.phaseEnds(float64(len(p.all.pes))) {
		row := h.row(first, end, spec.Least())
		if end == h.importsEnd() || 2*h.scale*sumOf(h.importing[first:end]) > row.Number(1) {
			row.Remark = importing
		}
		row.Cells[0] = 100 * row.Number(1) / t.Total.Number(1)
		t.Total.Children, first = append(t.Total.Children, row), end
	}
	return t, nil
}

func (e *Engine) readHistory(ctx context.Context, p *plan) (*history, error) {
	c := e.code
	h := &history{to: c.Length(), samples: map[step][]float64{}, scale: 1, interval: c.Run.TimeOf(experiment.TimelineMetric)}
	h.width = experiment.BinWidth(h.to)
	if span := c.Run.Span; span != nil {
		h.from, h.to = span.From, span.To
	}
	h.slices = int(max(h.to-h.from-1, 0)/h.width) + 1
	h.importing = make([]float64, h.slices)
	ofContext := make([][]float64, len(c.Contexts))
	return h, e.readTimelines(ctx, p, func(_ *machine.PE, m experiment.TimedSample, start, width time.Duration) {
		if ofContext[m.Context] == nil {
			function := c.frameStep(m.Context)
			if name := c.imports()[m.Context]; name != "" {
				function = step{label: "import " + name}
			}
			if h.samples[function] == nil {
				h.samples[function] = make([]float64, h.slices)
			}
			ofContext[m.Context] = h.samples[function]
		}
		slice := min(max(int((start+width/2-h.from)/h.width), 0), h.slices-1)
		samples := float64(m.Count) / float64(len(p.all.pes))
		if ofContext[m.Context][slice] += samples; c.imports()[m.Context] != "" {
			h.importing[slice] += samples
		}
	})
}

// tellApart marks functions of one name in the whole run, since each may have a phase to itself.
func (h *history) tellApart(c *code) {
	samples := map[*step][]float64{}
	for function, amounts := range h.samples {
		samples[&function] = amounts
	}
	c.tellApart(slices.Collect(maps.Keys(samples)))
	clear(h.samples)
	for function, amounts := range samples {
		h.samples[*function] = amounts
	}
}

func sumOf(amounts []float64) (total float64) {
	for _, amount := range amounts {
		total += amount
	}
	return total
}

// ranked returns the functions by their samples in some slices, the most first, and those samples.
func (h *history) ranked(first, end int) ([]step, map[step]float64) {
	totals := map[step]float64{}
	for function, samples := range h.samples {
		totals[function] = sumOf(samples[first:end])
	}
	return slices.SortedFunc(maps.Keys(totals), func(a, b step) int {
		return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a.label, b.label), cmp.Compare(a.id, b.id))
	}), totals
}

func (h *history) row(first, end int, least float64) *document.Row {
	from, to := h.from+time.Duration(first)*h.width, min(h.from+time.Duration(end)*h.width, h.to)
	const hundredth = 10 * time.Millisecond
	until := (to + hundredth - 1).Truncate(hundredth) // rounded up, or -s time= would lose the run's last step
	row := &document.Row{Label: fmt.Sprintf("%.2fs..%.2fs", from.Seconds(), until.Seconds()), Level: "time"}
	functions, totals := h.ranked(first, end)
	var total float64
	for _, function := range functions {
		total += totals[function]
	}
	for _, function := range functions {
		if share := 100 * totals[function] / total; share > least {
			row.Children = append(row.Children, &document.Row{Label: function.label, Level: "fu", Remark: function.remark,
				Cells: []any{share, h.scale * totals[function], nil, nil}})
		}
	}
	busy := total * float64(h.interval) / float64(max(to-from, 1))
	row.Cells = []any{100.0, h.scale * total, (to - from).Seconds(), 100 * busy}
	return row
}

// mixes returns the samples of all PEs before each slice, by function. A long silence counts as a function too.
func (h *history) mixes(pes float64) (before [][tellingFunctions + 2]float64) {
	const other, silence = tellingFunctions, tellingFunctions + 1
	before = make([][tellingFunctions + 2]float64, h.slices+1)
	inSlice := make([]float64, h.slices)
	functions, _ := h.ranked(0, h.slices)
	for rank, function := range functions {
		for slice, samples := range h.samples[function] {
			before[slice+1][min(rank, other)] += samples * pes
			inSlice[slice] += samples * pes
		}
	}
	usual, shortest := sumOf(inSlice)/float64(h.slices), max(h.slices/20, int(250*time.Millisecond/h.width), 1)
	for first, end := 0, 0; first < h.slices; first = end + 1 {
		for end = first; end < h.slices && inSlice[end] == 0; {
			end++
		}
		for slice := first; slice < end && end-first >= shortest; slice++ {
			before[slice+1][silence] = usual
		}
	}
	for slice := range h.slices {
		for i, samples := range before[slice] {
			before[slice+1][i] += samples
		}
	}
	return before
}

// importsEnd returns the slice after the imports that a script begins with, or 0. They are a phase however short.
func (h *history) importsEnd() (end int) {
	var lead, longestLead float64
	for slice, imported := range h.importing {
		lead += 3 * imported // Python's own start comes first, and a library's threads may start meanwhile
		for _, samples := range h.samples {
			lead -= samples[slice]
		}
		if lead > longestLead {
			end, longestLead = slice+1, lead
		}
	}
	return end
}

// phaseEnds returns the slice after each phase.
func (h *history) phaseEnds(pes float64) []int {
	before, imported := h.mixes(pes), h.importsEnd()
	weighted := func(x float64) float64 { return x * math.Log(max(x, math.SmallestNonzeroFloat64)) }
	// entropy[end][first] is that of the functions of all the samples in a stretch.
	entropy := make([][]float64, h.slices+1)
	for end := range entropy {
		for first := range end {
			var total, parts float64
			for i := range before[end] {
				if samples := before[end][i] - before[first][i]; samples > 0 {
					total, parts = total+samples, parts+weighted(samples)
				}
			}
			entropy[end] = append(entropy[end], weighted(total)-parts)
		}
	}
	for price := max(pricePerSample*sumOf(before[h.slices][:]), leastPrice); ; price *= 1.5 {
		best, starts := make([]float64, h.slices+1), make([]int, h.slices+1)
		for end := 1; end <= h.slices; end++ {
			best[end] = math.Inf(1)
			for first := range end {
				if first < imported && (first > 0 || end != imported) {
					continue
				}
				if cost := best[first] + entropy[end][first] + price; cost < best[end] {
					best[end], starts[end] = cost, first
				}
			}
		}
		var ends []int
		for end := h.slices; end > 0; end = starts[end] {
			ends = append(ends, end)
		}
		if len(ends) <= mostPhases {
			slices.Reverse(ends)
			return ends
		}
	}
}
