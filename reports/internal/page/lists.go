package page

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// Lists writes a page with no script: a document's lists below some charts. A chart is a list whose first column holds
// the Mondays of weeks, in order, and whose other columns are stacked in a bar for each.
func Lists(w io.Writer, d *document.Document, charts []*document.List) error {
	var lists, plots []any
	for _, l := range d.Lists {
		columns, lines := l.Shown()
		lists = append(lists, map[string]any{"Title": l.Title, "Columns": columns, "Rows": lines[1:], "Omitted": l.Omitted})
	}
	for _, chart := range charts {
		plots = append(plots, plotWeeks(chart))
	}
	return execute(w, "lists.html", map[string]any{"Title": d.Title,
		"Warnings": block{ID: "warnings", Warnings: d.Warnings}, "Charts": plots, "Lists": lists})
}

// The plot's position in a chart, as lists.html draws it.
const plotLeft, plotWidth, plotBottom, plotHeight = 70, 480, 170, 160

type weeklyPlot struct {
	Title        string
	Legend       []tone
	Bars         []weeklyBar
	Ticks, Dates []axisLabel
}

type weeklyBar struct {
	X, Y, Width, Height float64
	Class, Tip          string
}

type axisLabel struct {
	At    float64
	Label string
}

func plotWeeks(l *document.List) weeklyPlot {
	const week, mostWeeks = 7 * 24 * time.Hour, 106
	p := weeklyPlot{Title: l.Title}
	for _, series := range l.Columns[1:] {
		p.Legend = append(p.Legend, tone{Class: cmp.Or(partClasses[series.Key], "start"), Name: series.Heading})
	}
	monday := func(cells []any) time.Time {
		day, _ := time.Parse(time.DateOnly, cells[0].(string)) // the caller wrote it
		return day
	}
	var weeks [][]any
	last, tallest := monday(l.Cells(l.Rows-1)), 0.001
	for row := l.Rows - 1; row >= 0 && last.Sub(monday(l.Cells(row))) < mostWeeks*week; row-- {
		weeks = slices.Insert(weeks, 0, l.Cells(row))
		sum := 0.0
		for _, value := range weeks[0][1:] {
			sum += value.(float64)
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
		p.Ticks = append(p.Ticks, axisLabel{plotBottom - float64(i)/ticks*plotHeight, label})
	}
	start := monday(weeks[0])
	count := int(last.Sub(start)/week) + 1
	slot := plotWidth / float64(max(count, 6))
	for i := 0; i < count; i += (count + 5) / 6 {
		date := start.Add(time.Duration(i) * week).Format(time.DateOnly)
		p.Dates = append(p.Dates, axisLabel{plotLeft + (float64(i)+0.5)*slot, date})
	}
	for _, cells := range weeks {
		x, y := plotLeft+(float64(monday(cells).Sub(start)/week)+0.1)*slot, float64(plotBottom)
		for i, series := range p.Legend {
			value := cells[1+i].(float64)
			height := value / (ticks * step) * plotHeight
			y -= height
			p.Bars = append(p.Bars, weeklyBar{x, y, 0.8 * slot, height, series.Class,
				fmt.Sprintf("Week of %s, %s: %s", cells[0], series.Name, text.Number(value, 1))})
		}
	}
	return p
}
