package convert

import (
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// windowOf returns nil for a process that was never paused.
func windowOf(raw *xf.File) *experiment.Window {
	w := raw.Window
	if w.LastClock == 0 {
		return nil
	}
	window := &experiment.Window{
		From: time.Duration(amount(w.OpenedNs)), To: time.Duration(amount(w.ClosedNs)), Parts: int(w.Closings),
		Lifetime: time.Duration(amount(raw.LifetimeNs)),
	}
	if w.IsClosed == 0 {
		window.To, window.Parts = window.Lifetime, window.Parts+1
	}
	return window
}
