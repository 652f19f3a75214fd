package convert

import (
	"strconv"
	"strings"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// overflowOf returns the event that a process was sampled on, or nil.
func overflowOf(raw *xf.File) *experiment.Overflow {
	for _, event := range raw.Events {
		name, number, _ := strings.Cut(event.Name, "@")
		if period, _ := strconv.ParseInt(number, 10, 64); event.State == xf.EventSampled && period > 0 {
			return &experiment.Overflow{Event: name, Period: period}
		}
	}
	return nil
}

func (r *recording) addOverflows() {
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindOverflow {
			r.add(n.Thread, r.stackOf(n.Parent).context, experiment.SampledEvents, n.Value(0))
		}
	}
}
