// A thread that waits for work, or for another that is itself measured, holds nothing up.

package convert

import (
	"time"

	"pat/internal/experiment"
)

// findIdlers marks the waits of a library's own threads, those of OpenMP workers for their team, and those of the
// program's other threads for a condition while the rest of the process is at work.
func (r *recording) findIdlers() {
	busy, forWork := make([]float64, len(r.waits)), make([]float64, len(r.waits))
	var allBusy float64
	for thread, waits := range r.waits {
		t := &r.process.Threads[thread]
		busy[thread] = float64(t.CPU)
		for i := range waits {
			w := &waits[i]
			if thread > 0 && isOfLibrary(w, t) {
				w.metric = experiment.IdleTime
			}
			switch busy[thread] += w.queued; w.metric {
			case experiment.ConditionWait:
				forWork[thread] += w.blocked
			case experiment.IdleTime:
			default:
				busy[thread] += w.blocked
			}
		}
		allBusy += busy[thread]
	}
	for thread := 1; thread < len(r.waits); thread++ {
		for i := range r.waits[thread] {
			if w := &r.waits[thread][i]; w.metric == experiment.ConditionWait && allBusy-busy[thread] >= forWork[thread]/2 {
				w.metric = experiment.IdleTime
			}
		}
	}
}

func isOfLibrary(w *wait, t *experiment.Thread) bool {
	switch w.metric {
	case experiment.CoreWait, experiment.FaultWait, experiment.FileWait:
		return false
	case experiment.BarrierWait, experiment.ConditionWait, experiment.UnknownWait:
		return t.Worker || !w.inUserCode
	}
	return !w.inUserCode
}

// findIdleParents marks the waits for children in those of a PE's processes whose children were measured.
func findIdleParents(results []result) {
	var children time.Duration
	for _, r := range results {
		if r.process.Child {
			children += r.process.Elapsed
		}
	}
	for _, r := range results {
		others, waited, values := children, time.Duration(0), r.measurements.Values
		if r.process.Child {
			others -= r.process.Elapsed
		}
		for _, v := range values {
			if v.Metric == experiment.ChildWait {
				waited += time.Duration(v.Amount)
			}
		}
		for i := range values {
			if values[i].Metric == experiment.ChildWait && others >= waited/2 {
				values[i].Metric = experiment.IdleTime
			}
		}
	}
}
