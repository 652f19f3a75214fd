package compare

import (
	"maps"
	"slices"

	"pat/reports/internal/document"
)

const kernelsNote = "Times are seconds on devices, as means over PEs."

var kernelLevel = document.Level{Key: "ke", Heading: "Kernel or Copy"}

// readKernels takes a table of their times and calls. They are measured in any run.
func (p *profile) readKernels(t *document.Table) {
	p.kernels = map[string]amount{}
	if t.Total == nil {
		return
	}
	p.onDevices = amount{seconds: t.Total.Number(0), calls: t.Total.Number(1)}
	for _, row := range t.Total.Children {
		p.kernels[row.Label] = amount{seconds: row.Number(0), calls: row.Number(1)}
	}
}

// notableKernels lists those that are a part of some run's time on devices worth a row.
func notableKernels(all bool, runs ...*profile) []string {
	labels := map[string]bool{}
	for _, p := range runs {
		for label, kernel := range p.kernels {
			if all || kernel.seconds > threshold*p.onDevices.seconds {
				labels[label] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(labels))
}

func (c comparison) kernels() *document.Table {
	c.traced = true // there are counts
	t := &document.Table{Name: "compare_kernels", Title: "Change in Accelerator Time from A to B by Kernel and Copy",
		Levels: []document.Level{kernelLevel}, Columns: append(changeColumns(), countColumns("Calls")...),
		Notes: []string{kernelsNote}, Total: c.row("Total", "to", c.a.onDevices, c.b.onDevices)}
	for _, label := range notableKernels(c.all, c.a, c.b) {
		t.Total.Children = append(t.Total.Children, c.row(label, kernelLevel.Key, c.a.kernels[label], c.b.kernels[label]))
	}
	sortByChange(t.Total.Children)
	return t
}

func (s scaling) kernels() *document.Table {
	t := &document.Table{Name: "scaling_kernels", Title: "Scaling by Kernel and Copy", Levels: []document.Level{kernelLevel},
		Columns: s.columns(), Notes: []string{kernelsNote}, Total: s.row("Total", "to", func(p *profile) amount { return p.onDevices })}
	for _, label := range notableKernels(s.NoThresholds, s.runs...) {
		t.Total.Children = append(t.Total.Children, s.row(label, kernelLevel.Key, func(p *profile) amount { return p.kernels[label] }))
	}
	sortByChange(t.Total.Children)
	return t
}
