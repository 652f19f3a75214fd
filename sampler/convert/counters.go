package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/sampler/xf"
)

var whyMissing = []struct {
	state  uint32
	reason string
}{
	{xf.EventUnknown, "Pat knows no such name. Give one from pat-help counters, or a raw event such as r01c7"},
	{xf.EventAbsent, "the machine has no such counter, as many virtual machines have none. PAT_RT_PERFCTR=software needs none"},
	{xf.EventDenied, "permission was denied. Ask for kernel.perf_event_paranoid to be 2, or 1 for what happens in the kernel"},
	{xf.EventTooMany, "too many events were named. Divide them among several runs"},
}

// addCounters converts counts of events. Those of a traced call include its callees', and a thread's include all.
func (r *recording) addCounters() {
	metrics := r.counterMetrics()
	if len(metrics) == 0 {
		return
	}
	// Both hold nodes of counts: by thread, and by the call that they lie below.
	ofThread, ofCall := map[int32]int32{}, map[int32]int32{}
	var nodes []int32
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindCounts && n.Parent != xf.None {
			if nodes, ofCall[n.Parent] = append(nodes, int32(i)), int32(i); r.raw.Nodes[n.Parent].Kind == xf.KindRoot {
				ofThread[n.Thread] = int32(i)
			}
		}
	}
	var flags int64
	own := make(map[int32]int64, len(nodes))
	for event, metric := range metrics {
		clear(own)
		for _, node := range nodes {
			n := &r.raw.Nodes[node]
			count, whole := n.Value(xf.FirstCount+event), ofThread[n.Thread]
			if n.Value(xf.CountFlags)&xf.CountsOpen != 0 {
				count += r.raw.Nodes[whole].Value(xf.FirstCount + event)
			}
			count = max(count, 0)
			own[node] += count
			caller := r.raw.Nodes[n.Parent].Parent
			if caller != xf.None && r.raw.Nodes[caller].Kind == xf.KindWithin {
				caller = r.raw.Nodes[caller].Parent
			}
			if outer, found := ofCall[caller]; found {
				own[outer] -= count
			} else if node != whole {
				own[whole] -= count
			}
		}
		for _, node := range nodes {
			n := &r.raw.Nodes[node]
			threadFlags := r.raw.Nodes[ofThread[n.Thread]].Value(xf.CountFlags)
			flags |= threadFlags
			r.addValue(experiment.Value{Amount: max(own[node], 0), Context: r.contextOf(n.Parent), Thread: n.Thread, Metric: metric,
				Estimated: threadFlags&xf.CountsScaled != 0})
		}
	}
	r.noteCounts(flags)
}

// counterMetrics returns the metric of each event that was counted, and notes the others.
func (r *recording) counterMetrics() (metrics []experiment.Metric) {
	names := map[uint32][]string{}
	for _, event := range r.raw.Events {
		if !slices.Contains(names[event.State], event.Name) {
			names[event.State] = append(names[event.State], event.Name)
		}
	}
	for _, missing := range whyMissing {
		if list := names[missing.state]; len(list) > 0 {
			r.Note(experiment.MissingCounter, fmt.Sprintf("%s could not be counted: %s.", strings.Join(list, ", "), missing.reason), r.pe)
		}
	}
	if list := names[xf.EventNotSampled]; len(list) > 0 {
		r.Note(experiment.MissingCounter, strings.Join(list, ", ")+" was counted, but could not be sampled. Mark one event of user mode "+
			"whose counter can interrupt, with a whole number, as in PAT_RT_PERFCTR=page-faults@101.", r.pe)
	}
	for _, name := range names[xf.EventCounted] {
		metrics = append(metrics, experiment.CounterMetric(&r.counters, name))
	}
	return metrics
}

func (r *recording) noteCounts(flags int64) {
	if flags&xf.CountsScaled != 0 {
		r.Note(experiment.MissingCounter, "Counts of events are estimates: the events took turns on the CPU's counters, "+
			"and were scaled up. Name fewer in PAT_RT_PERFCTR for exact ones.", r.pe)
	}
	if flags&xf.CountsClosed != 0 {
		r.Note(experiment.MissingCounter, "The program closed the descriptors of its counters, so counts of events end there.", r.pe)
	}
	untimed := map[string]bool{}
	for key := range r.untimed {
		if key.loop == nil {
			untimed[key.function.Name] = true
		}
	}
	const mostNames = 5
	if names := slices.Sorted(maps.Keys(untimed)); len(names) > 0 {
		r.Note(experiment.MissingCounter, fmt.Sprintf("To bound their cost, counters were read only in some calls of %s. "+
			"The events of the other calls are in their callers' counts; PAT_RT_OVERHEAD_LIMIT=off reads them all.",
			text.Few(names, mostNames, ", and others")), r.pe)
	}
}
