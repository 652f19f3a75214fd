package reports

import (
	"errors"
	"io"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/text"
)

// Ceilings is what a type of node can do. The package sampler/ceilings measures it.
type Ceilings = experiment.Ceilings

// WantsCeilings says whether the run has loops to judge, and lacks ceilings that are beyond doubt.
func (e *Experiment) WantsCeilings() bool {
	ceilings := e.data.Run.Ceilings
	return (!ceilings.IsUsable() || len(ceilings.Doubts) > 0) &&
		slices.ContainsFunc(e.data.Loops, func(loop experiment.Loop) bool { return loop.Work != nil })
}

// SetCeilings gives later reports the ceilings of the type of node that ran the job.
func (e *Experiment) SetCeilings(ceilings *Ceilings) { e.data.Run.Ceilings = ceilings }

// CopyIndex writes the .ap2 file that the experiment was read from, with the ceilings that it has now.
func (e *Experiment) CopyIndex(w io.Writer) error {
	if !e.IsIndex() {
		return errors.New(e.Path + " is a profile, which holds no ceilings")
	}
	return ap2.WithCeilings(w, e.content, e.content.Size(), e.data.Run.Ceilings)
}

// CPUsOn lists the CPUs of a host that any thread of the job was allowed. It is nil for a host that the job was not on.
func (e *Experiment) CPUsOn(host string) []int {
	lists, cpus := map[string]bool{}, map[int]bool{}
	for _, p := range e.data.Processes {
		for i := 0; p.Host == host && i < len(p.Threads); i++ {
			lists[p.Threads[i].Cores] = true
		}
	}
	for list := range lists {
		for _, cpu := range text.ReadCPUs(list) {
			cpus[cpu] = true
		}
	}
	return slices.Sorted(maps.Keys(cpus))
}
