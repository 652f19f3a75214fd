package table

import "pat/internal/experiment"

const needsOverflow = "It takes a run that sampled on an event, as with PAT_RT_PERFCTR=page-faults@101."

var sampledEvents = ofMetric(experiment.SampledEvents)

// headEvents puts the name of the event that the run sampled on over its columns.
func (p *plan) headEvents() {
	for i := range p.columns {
		if c, overflow := &p.columns[i], p.code.Run.Overflow; c.of == sampledEvents && overflow != nil {
			named := *c.item
			named.heading, c.item = overflow.Event, &named
		}
	}
}

// wantsEvents says whether the table is a predefined profile, which shows the events beside its samples or time.
func (p *plan) wantsEvents() bool {
	return p.code.Run.Overflow != nil && !p.ownColumns && !p.Preset.view && p.counters && len(p.columns) > 0 &&
		(p.columns[0].of == samples || p.columns[0].of == wallTime)
}
