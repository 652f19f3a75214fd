package write

import (
	"fmt"
	"slices"
	"strings"

	"pat/reports/internal/document"
)

// advice writes the verdict and the findings. A summary has room for no evidence, and for one next step.
func (p *printer) advice(d *document.Document) {
	if d.Verdict != nil {
		p.verdict(d.Verdict)
	}
	fixed := max(slices.IndexFunc(d.Findings, func(f document.Finding) bool { return f.Seconds > 0 }), 0)
	for i, f := range d.Findings {
		if !p.compact || i == 0 {
			p.line("")
		}
		heading := f.Title
		if f.Seconds > 0 {
			heading += ": " + f.Saving()
		}
		p.line("Observation:  %s", heading)
		if f.Place != nil {
			p.line("  In %s", f.Place)
		}
		if !p.compact {
			p.paragraph(f.Text)
		} else if i != fixed {
			continue
		}
		if f.Advice != "" {
			p.paragraph(f.Advice)
		}
		if f.Command != "" {
			p.line("    %s", f.Command)
		}
	}
}

func (p *printer) verdict(v *document.Verdict) {
	var ranks, threads []string
	for _, e := range v.Efficiencies {
		model, name, _ := strings.Cut(e.Label, " ")
		if name = fmt.Sprintf("%s %.2f", name, e.Value); e.Low {
			name += " (low)"
		}
		if model == "MPI" {
			ranks = append(ranks, name)
		} else {
			threads = append(threads, name)
		}
	}
	p.line("")
	p.list("Where the "+document.Duration(v.Elapsed)+" went", v.Shares())
	p.list("MPI efficiency", ranks)
	p.list("OpenMP efficiency", threads)
}

// list breaks its line only between items.
func (p *printer) list(label string, items []string) {
	line := label + ": "
	for i, item := range items {
		if len(line)+len(item) > proseWidth {
			p.line("%s", line)
			line = " "
		}
		if line += " " + item; i+1 < len(items) {
			line += ","
		} else {
			p.line("%s", line)
		}
	}
}
