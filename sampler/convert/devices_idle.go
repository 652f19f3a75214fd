// The devices' idle time is known exactly, and so is how much of each wait passed while one worked. Of the samples the
// runtime has counted those that fell while one did, and the others divide what the waits leave.

package convert

import (
	"slices"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// idling is what one thread did while no device worked, in nanoseconds: the waits that were timed, and all else.
type idling struct {
	thread       int32
	timed, rough []idlePart
}

type idlePart struct {
	context experiment.ContextID
	ns      float64
}

// addDeviceIdle charges the thread that launched the most and, for the time that this had no work, the first.
func (r *recording) addDeviceIdle(shapes []shape) {
	launches := make([]int64, len(r.process.Threads))
	for _, s := range shapes {
		if !r.process.Devices[s.device].IsHost {
			launches[s.thread] += s.Value(xf.Launches)
		}
	}
	// Where many operations have no time, the devices may have worked all along.
	worked := amount(r.raw.Coverage(0, xf.ByAnyDevice).TotalNs)
	for _, d := range r.process.Devices {
		if !d.IsHost {
			worked = max(worked, int64(d.Busy)) // a sole device has no such record
		}
	}
	if worked == 0 || amount(r.raw.UntimedOperations()) > slices.Max(launches)/10 {
		return
	}
	busy := map[int32]float64{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindBusy {
			busy[r.raw.NodeAt(n.Key)] += float64(n.Value(0))
		}
	}
	left := float64(int64(r.process.Elapsed) - worked)
	first := r.idlingOf(0, busy)
	if thread := slices.Index(launches, slices.Max(launches)); thread != 0 {
		driver, own := r.idlingOf(int32(thread), busy), left
		if len(first.timed)+len(first.rough) > 0 {
			own = min(left, sumOf(driver.timed)+sumOf(driver.rough))
		}
		r.addIdling(driver, own)
		left -= own
	}
	r.addIdling(first, left)
}

func (r *recording) idlingOf(thread int32, busy map[int32]float64) idling {
	idle := idling{thread: thread}
	idleShare := func(node int32, whole float64) float64 { return max(1-busy[node]/max(whole, 1), 0) }
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Thread == thread && n.Kind.HoldsSamples() && float64(n.Value(0)) > busy[int32(i)] {
			ns := (float64(n.Value(0)) - busy[int32(i)]) * float64(r.raw.IntervalNs) * r.stretch(thread)
			idle.rough = append(idle.rough, idlePart{r.stackOf(int32(i)).context, ns})
		}
	}
	if r.waits == nil {
		return idle
	}
	for _, w := range r.waits[thread] {
		switch {
		case w.node == xf.None || w.metric == experiment.IdleTime || w.metric == experiment.CoreWait:
		case !isRough(w):
			length := r.lengthOf(float64(r.raw.Nodes[w.node].Value(xf.WaitTicks))) + w.open
			idle.timed = append(idle.timed, idlePart{w.context, (w.blocked + w.queued) * idleShare(w.node, length)})
		case r.raw.NodeAt(r.raw.Nodes[w.node].Key) != xf.None:
			place := r.raw.NodeAt(r.raw.Nodes[w.node].Key)
			idle.rough = append(idle.rough, idlePart{w.context, w.blocked * idleShare(place, float64(r.raw.Nodes[place].Value(0)))})
		}
	}
	return idle
}

func sumOf(parts []idlePart) (ns float64) {
	for _, p := range parts {
		ns += p.ns
	}
	return ns
}

// addIdling gives out so many nanoseconds. Samples are scaled up to make them up, but never far: what is left then
// has no place.
func (r *recording) addIdling(idle idling, ns float64) {
	const mostScale = 2
	grant := func(parts []idlePart, most float64) {
		scale := min(ns/max(sumOf(parts), 1), most)
		for _, p := range parts {
			r.addValue(experiment.Value{Amount: int64(p.ns * scale), Context: p.context, Thread: idle.thread,
				Metric: experiment.DeviceIdle, Estimated: true})
		}
		ns = max(ns-sumOf(parts)*scale, 0)
	}
	if ns > 0 {
		grant(idle.timed, 1)
		grant(idle.rough, mostScale)
		grant([]idlePart{{experiment.Root, ns}}, 1)
	}
}
