package jobs

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"time"

	"pat/internal/text"
)

//go:embed page.html
var pageSource string

// The plot's place in a chart, as page.html draws it.
const plotLeft, plotWidth, plotBottom, plotHeight, mostWeeks = 70, 480, 170, 160, 106

// chart is a stacked bar for each week.
type chart struct {
	Title  string
	Series []string
	Bars   []bar
	Ticks  []mark
	Dates  []mark
}

type bar struct {
	X, Y, Width, Height float64
	Series              int
	Tip                 string
}

type mark struct {
	At    float64
	Label string
}

func newChart(title string, weeks []*totals, series []string, values func(*totals) []float64) chart {
	c := chart{Title: title, Series: series}
	weekOf := func(t *totals) time.Time {
		start, _ := time.Parse(time.DateOnly, t.labels[0]) // the key wrote it
		return start
	}
	last := weekOf(weeks[len(weeks)-1])
	weeks = slices.DeleteFunc(slices.Clone(weeks), func(t *totals) bool { return last.Sub(weekOf(t)) >= mostWeeks*week })
	start, tallest := weekOf(weeks[0]), 0.001
	for _, t := range weeks {
		sum := 0.0
		for _, value := range values(t) {
			sum += value
		}
		tallest = max(tallest, sum)
	}
	step := math.Pow(10, math.Floor(math.Log10(tallest/2)))
	for _, factor := range []float64{2, 2.5, 2} {
		if tallest/step > 5 {
			step *= factor
		}
	}
	ticks := math.Ceil(tallest / step)
	for i := range int(ticks) + 1 {
		label := text.Number(float64(i)*step, max(0, int(math.Ceil(-math.Log10(step)))))
		c.Ticks = append(c.Ticks, mark{rounded(plotBottom - float64(i)/ticks*plotHeight), label})
	}
	count := int(last.Sub(start)/week) + 1
	slot := plotWidth / float64(max(count, 6))
	for i := 0; i < count; i += (count + 5) / 6 {
		date := start.Add(time.Duration(i) * week).Format(time.DateOnly)
		c.Dates = append(c.Dates, mark{rounded(plotLeft + (float64(i)+0.5)*slot), date})
	}
	for _, t := range weeks {
		x, y := plotLeft+(float64(weekOf(t).Sub(start)/week)+0.1)*slot, float64(plotBottom)
		for i, value := range values(t) {
			height := value / (ticks * step) * plotHeight
			y -= height
			c.Bars = append(c.Bars, bar{rounded(x), rounded(y), rounded(0.8 * slot), rounded(height), i,
				fmt.Sprintf("Week of %s, %s: %s", t.labels[0], series[i], text.Number(value, 1))})
		}
	}
	return c
}

func (o *Overview) charts() []chart {
	if len(o.weeks) == 0 {
		return nil
	}
	uses := []string{"computing"}
	for _, cause := range causes {
		uses = append(uses, cause.label)
	}
	return []chart{
		newChart("Core-hours a week", o.weeks, uses, func(t *totals) []float64 {
			return append([]float64{max(t.coreHours-t.waste.sum(), 0)}, t.waste[:]...)
		}),
		newChart("Percent of core-hours in MPI and I/O", o.weeks, []string{"MPI", "I/O"}, func(t *totals) []float64 {
			return []float64{t.percent(t.mpiHours), t.percent(t.ioHours)}
		}),
		newChart("Memory used, in MiB a core", o.weeks, []string{"memory"}, func(t *totals) []float64 {
			return []float64{ratio(t.memoryHours, t.coreHours)}
		}),
		newChart("Steps a week", o.weeks, []string{"completed", "failed or killed"}, func(t *totals) []float64 {
			return []float64{float64(t.steps - t.unended), float64(t.unended)}
		}),
	}
}

func (o *Overview) html(w io.Writer) error {
	type shownTable struct {
		Title    string
		Headings []string
		IsText   []bool
		Rows     [][]string
		Omitted  int
	}
	var tables []shownTable
	for _, t := range o.tables {
		lines := t.forPeople()
		shown := shownTable{Title: t.Title, Headings: lines[0], Rows: lines[1:], Omitted: t.Omitted}
		for _, c := range t.shown() {
			shown.IsText = append(shown.IsText, t.Columns[c].Decimals == isText)
		}
		tables = append(tables, shown)
	}
	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	return page.Execute(w, map[string]any{"Title": o.title, "Skipped": o.Skipped, "Charts": o.charts(), "Tables": tables})
}
