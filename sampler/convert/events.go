package convert

import (
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// hasEvents tells whether the run kept each call, going by its first file.
func (f *Files) hasEvents() bool {
	if len(f.files) == 0 {
		return false
	}
	raw, err := new(xf.Reader).Read(f.path(f.files[0].name))
	return err == nil && !raw.Settings().Flag("PAT_RT_SUMMARY")
}

func (r *recording) events() (events []experiment.Event) {
	for thread := range r.raw.Threads {
		events = r.appendEvents(events, int32(thread))
	}
	return events
}

// appendEvents pairs a thread's log entries. Whatever they say, the events nest: time never goes back, and an end
// also ends the calls inside it, which an exception or a longjmp has left.
func (r *recording) appendEvents(events []experiment.Event, thread int32) []experiment.Event {
	type call struct {
		node    xf.ID
		context experiment.ContextID
		event   int // or None
	}
	var open []call
	var now time.Duration
	endFrom := func(depth int) {
		for _, c := range open[depth:] {
			if c.event != experiment.None {
				events[c.event].Length = now - events[c.event].Start
			}
		}
		open = open[:depth]
	}
	t := &r.raw.Threads[thread]
	depths := map[xf.ID]int{} // where each node was last opened; none is open twice
	for _, entries := range t.Log {
		for _, entry := range entries {
			node := r.raw.NodeAt(uint64(entry.Node))
			if node == xf.None {
				continue
			}
			now = max(now, r.duration(float64(int64(entry.Ticks-r.raw.StartTicks))))
			if depth := depths[entry.Node]; depth < len(open) && open[depth].node == entry.Node {
				endFrom(depth)
			}
			if entry.IsEnd != 0 {
				continue
			}
			c := call{entry.Node, r.contextOf(node), experiment.None}
			// A part that the compiler split off a function is no call of its own.
			isPart := r.Contexts[c.context].Kind == experiment.KindLoop || len(open) > 0 && open[len(open)-1].context == c.context
			if !isPart {
				c.event, events = len(events), append(events, experiment.Event{Start: now, Context: c.context, Thread: thread})
			}
			depths[entry.Node], open = len(open), append(open, c)
		}
	}
	if !t.LogStopped {
		now = max(now, r.process.Lifetime())
	}
	endFrom(0)
	return events
}
