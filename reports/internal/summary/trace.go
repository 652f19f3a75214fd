package summary

import (
	"fmt"
	"time"

	"pat/internal/text"
)

// describeTrace says how the ranks' logs were tied together.
func (r Run) describeTrace(f *facts) {
	t := r.Run.Trace
	if t == nil || r.Run.PEs < 2 {
		return
	}
	words := text.Number(float64(t.Messages), 0) + " messages matched"
	if t.Unmatched > 0 {
		words += fmt.Sprintf(", and %s ends without the other", text.Number(float64(t.Unmatched), 0))
	}
	if moved := (t.Offset + t.Stepped).Round(time.Microsecond); moved > 0 {
		words += fmt.Sprintf("; clocks moved by up to %.6f s and %.1f ppm", moved.Seconds(), 1e6*t.Drift)
	}
	f.add("trace", map[string]float64{"messages": float64(t.Messages), "unmatched": float64(t.Unmatched),
		"offset": (t.Offset + t.Stepped).Seconds(), "drift": t.Drift}, "Trace", words)
}
