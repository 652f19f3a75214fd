package compare

import "pat/reports/internal/document"

const kernelsNote = "Times are seconds on devices, as means over PEs."

var kernelLevel = document.Level{Key: "ke", Heading: "Kernel or Copy"}

func kernelsOf(p *profile) breakdown { return p.kernels }

// readKernels takes a table of their times and calls. They are measured in any run.
func (p *profile) readKernels(t *document.Table) {
	if t.Total == nil {
		return
	}
	of := func(row *document.Row) amount { return amount{seconds: row.Number(0), calls: row.Number(1)} }
	p.kernels = breakdown{of(t.Total), map[string]amount{}, threshold * t.Total.Number(0)}
	for _, row := range t.Total.Children {
		p.kernels.parts[row.Label] = of(row)
	}
}

func (c comparison) kernels() *document.Table {
	c.traced = true // there are counts
	return c.changesIn(&document.Table{Name: "compare_kernels", Title: "Change in Accelerator Time from A to B by Kernel and Copy",
		Levels: []document.Level{kernelLevel}, Columns: append(changeColumns(), countColumns("Calls")...),
		Notes: []string{kernelsNote}}, kernelsOf)
}

func (s scaling) kernels() *document.Table {
	t := fill(&document.Table{Name: "scaling_kernels", Title: "Scaling by Kernel and Copy", Levels: []document.Level{kernelLevel},
		Columns: s.columns(), Notes: []string{kernelsNote}}, s.NoThresholds, kernelsOf, s.runs, s.row)
	sortByChange(t.Total.Children)
	return t
}
