package convert

import (
	"fmt"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/sampler/xf"
)

// readStops finds the sites whose counting cost too much. One that lost its probes ran untimed, in any thread.
func (r *recording) readStops() {
	r.stops = map[xf.Code]xf.Stop{}
	for _, slots := range r.raw.Slots {
		for i, stop := range slots.Stops {
			if code := xf.NewCode(slots.Module, uint64(i)); stop != xf.Counts && !r.hasStopped(code) {
				r.stops[code] = stop
			}
		}
	}
}

func (r *recording) hasStopped(code xf.Code) bool { return r.stops[code] == xf.Removed }

func (r *recording) markStoppedAsUntimed() {
	for code := range r.stops {
		if s := r.siteAt(code); r.hasStopped(code) && !s.isLookups {
			for thread := range r.process.Threads {
				r.untimed[untimedKey{int32(thread), s.function, s.bodyAddress(), s.loop}] = true
			}
		}
	}
}

func (r *recording) noteStops() {
	const mostNames = 10
	names := map[xf.Stop][]string{}
	for _, code := range slices.Sorted(maps.Keys(r.stops)) {
		s, stop := r.siteAt(code), r.stops[code]
		name := s.function.Name
		if s.loop != nil {
			name = s.loop.Name
		}
		if !slices.Contains(names[stop], name) {
			names[stop] = append(names[stop], name)
		}
	}
	note := func(kind experiment.NoteKind, stop xf.Stop, format string) {
		if names[stop] != nil {
			r.Note(kind, fmt.Sprintf(format, text.Few(names[stop], mostNames, " and %d more")), r.pe)
		}
	}
	note(experiment.StoppedCounts, xf.Removed, "Counting cost more than PAT_RT_OVERHEAD_LIMIT allows, so it stopped for %s. "+
		"Those calls and hits are lower bounds. For an exact count, whatever it costs, name the code to pat-build with -T or -L.")
	note(experiment.CostlyProbes, xf.NotRemovable, "Counting cost more than PAT_RT_OVERHEAD_LIMIT allows for %s, and went on, "+
		"because the system does not let the code of a process change. For a faster run, leave that out of the plan.")
}
