package limits

import (
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/machine"
	"pat/reports/internal/scan"
)

// Some is a survey of some PEs. The others still count among the users of their node's caches and memory.
type Some struct {
	*Survey
	isOut []bool // by process
}

// NewSurveyOf prepares those PEs of a run, which are in order.
func NewSurveyOf(e *experiment.Experiment, m *machine.Machine, pes []*machine.PE) *Some {
	part, used := *e, *m
	part.Processes, used.PEs = slices.Clone(e.Processes), pes
	isOut := make([]bool, len(e.Processes))
	for i, pe := range m.OfProcess {
		if _, isIn := slices.BinarySearchFunc(pes, pe, func(a, b *machine.PE) int { return int(a.Index - b.Index) }); !isIn {
			isOut[i], part.Processes[i].System = true, 0
		}
	}
	return &Some{NewSurvey(&part, &used), isOut}
}

type someReader struct {
	scan.Reader
	isOut []bool
	empty []experiment.Value
}

// NewReader implements scan.Consumer.
func (s *Some) NewReader() scan.Reader {
	return &someReader{Reader: s.Survey.NewReader(), isOut: s.isOut}
}

// Take lets a PE that is left out tell where it ran, and no more.
func (r *someReader) Take(block, process int, values []experiment.Value) {
	if r.isOut[process] {
		r.empty = append(r.empty[:0], values...)
		for i := range r.empty {
			r.empty[i].Amount = 0
		}
		values = r.empty
	}
	r.Reader.Take(block, process, values)
}
