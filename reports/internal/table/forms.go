package table

import (
	"cmp"
	"fmt"
	"strings"

	"pat/reports/internal/document"
)

// form is a way to show a plain item. In its patterns x stands for the item.
type form struct {
	pattern, heading, about string
	value                   func(r *row, slot int) (float64, bool)
	percent                 bool
	spreads                 bool // tells how PEs, or threads, differ
}

var (
	plainForm = &form{pattern: "x", heading: "x", about: "the mean over PEs, unless aggr_pe says otherwise",
		value: (*row).amount}
	shareForm   = &form{pattern: "x%", heading: "x%", about: "its share of the total", value: (*row).share, percent: true}
	runningForm = &form{pattern: "cum_x%", heading: "Cum. x%", about: "its share with those of the siblings above it",
		value: (*row).runningShare, percent: true}
	forms = []*form{
		plainForm,
		shareForm,
		runningForm,
		{pattern: "imb_x", heading: "Imb. x", about: "imbalance: the maximum less the mean", value: (*row).imbalance,
			spreads: true},
		{pattern: "imb_x%", heading: "Imb. x%", about: "imbalance as a percentage; 100 when one PE does all",
			value: (*row).imbalancePercent, percent: true, spreads: true},
		{pattern: "max_x", heading: "Max x", about: "the most of any PE", value: statistic("max"), spreads: true},
		{pattern: "min_x", heading: "Min x", about: "the least of any PE", value: statistic("min"), spreads: true},
		{pattern: "avg_x", heading: "Avg x", about: "the mean over PEs", value: statistic("avg"), spreads: true},
		{pattern: "sum_x", heading: "Sum x", about: "the sum over PEs",
			value: func(r *row, slot int) (float64, bool) { return r.stats[slot].sum, true }},
	}
)

func statistic(rule string) func(*row, int) (float64, bool) {
	return func(r *row, slot int) (float64, bool) { return combine(rule, r.spread(slot)), true }
}

func fill(pattern, word string) string {
	at := strings.LastIndex(pattern, "x")
	return pattern[:at] + word + pattern[at+1:]
}

// column is an item of -d in one of its forms.
type column struct {
	*item
	form      *form
	limited   bool // only rows above the threshold are shown
	threshold float64

	slot, perSlot int // where a plan keeps its quantities
}

func (c column) name() string { return fill(c.form.pattern, c.key()) }

func (c column) String() string {
	switch {
	case !c.limited:
		return c.name()
	case c.threshold == 0:
		return c.name() + "@"
	}
	return fmt.Sprintf("%s@%g", c.name(), c.threshold)
}

func (c column) describe() document.Column {
	shown := c.scale
	if c.form.percent {
		shown = inPercent
	}
	return document.Column{Key: c.name(), Heading: fill(c.form.heading, cmp.Or(c.heading, c.key())), Unit: shown.unit,
		Decimals: shown.decimals, Sampled: c.of.isSampled()}
}

func (c column) thresholdUnit() string {
	if c.form == shareForm {
		return "%"
	}
	return " " + c.describe().Heading
}
