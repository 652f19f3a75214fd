package summary

import (
	"fmt"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
)

// window is what the PEs recorded, when that is not all of their run.
type window struct {
	Recorded float64 `json:"recorded"` // the mean over PEs
	Lifetime float64 `json:"lifetime"` // the longest
	From     float64 `json:"from"`     // the earliest
	To       float64 `json:"to"`       // the latest
	Parts    int     `json:"parts"`    // the most
}

// windowed returns, of each PE, the first process that was paused, or else its first. That may be a script.
func (r Run) windowed() (processes []*experiment.Process) {
	for _, pe := range r.Machine.PEs {
		chosen := &pe.Processes[0]
		for i, p := range pe.Processes {
			if p.Window != nil && (chosen.Window == nil || chosen.Ending == experiment.Replaced) {
				chosen = &pe.Processes[i]
			}
		}
		processes = append(processes, chosen)
	}
	return processes
}

func (r Run) window() (w window, isPartial bool) {
	processes := r.windowed()
	if !slices.ContainsFunc(processes, func(p *experiment.Process) bool { return p.Window != nil }) {
		return w, false
	}
	for _, p := range processes {
		own := experiment.Window{To: p.Elapsed, Lifetime: p.Elapsed, Parts: 1}
		if p.Window != nil {
			own = *p.Window
		}
		w.Recorded += p.Elapsed.Seconds() / float64(len(processes))
		w.Lifetime = max(w.Lifetime, own.Lifetime.Seconds())
		if own.Parts > 0 && (w.Parts == 0 || own.From.Seconds() < w.From) {
			w.From = own.From.Seconds()
		}
		w.To, w.Parts = max(w.To, own.To.Seconds()), max(w.Parts, own.Parts)
	}
	return w, true
}

func (w window) String() string {
	if w.Parts == 0 {
		return fmt.Sprintf("none of %.3f secs", w.Lifetime)
	}
	words := fmt.Sprintf("%.3f of %.3f secs, from %.3f to %.3f", w.Recorded, w.Lifetime, w.From, w.To)
	if w.Parts > 1 {
		words += ", in " + text.Counted(w.Parts, "part")
	}
	return words
}

func (r Run) recordedNothing() bool {
	_, isPartial := r.window()
	return isPartial && !slices.ContainsFunc(r.Processes, func(p experiment.Process) bool { return p.Elapsed > 0 })
}
