package summary

import (
	"fmt"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

// Stacks is how many samples the run took, and how many of them lack their outer callers.
type Stacks struct {
	Samples float64
	cut     []*document.Row
}

// StacksSpec is the table that ReadStacks reads.
func StacksSpec() *table.Spec { return table.MustParse("sa", "st", "aggr_pe=sum,aggr_th=sum") }

// ReadStacks reads the table of StacksSpec.
func ReadStacks(t *document.Table) Stacks {
	if t.Total == nil {
		return Stacks{}
	}
	cut := slices.DeleteFunc(t.Total.Children, func(row *document.Row) bool { return row.Label == "whole" })
	return Stacks{t.Total.Number(0), cut}
}

func (s Stacks) cutSamples() (sum float64) {
	for _, row := range s.cut {
		sum += row.Number(0)
	}
	return sum
}

func (s Stacks) reasons() string {
	var reasons []string
	for _, row := range s.cut {
		reasons = append(reasons, fmt.Sprintf("%s (%s)", text.Number(row.Number(0), 0), row.Remark))
	}
	return strings.Join(reasons, ", ")
}

// describe keeps apart the ends of threads, which nearly every run has, and which are no failure to unwind.
func (s Stacks) describe(f *facts) {
	failed := Stacks{cut: slices.DeleteFunc(slices.Clone(s.cut), func(row *document.Row) bool {
		return row.Remark == experiment.CutAtThreadEnd
	})}
	samples, ends := text.Number(s.Samples, 0)+" in all PEs and threads", s.cutSamples()-failed.cutSamples()
	if ends > 0 {
		samples += ", with " + text.Number(ends, 0) + " for the last moments of threads"
	}
	f.add("samples", s.Samples, "Samples", samples)
	f.add("thread_end_samples", ends, "", "")
	f.add("cut_samples", failed.cutSamples(), "Cut stacks", failed.reasons())
}
