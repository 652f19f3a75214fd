package replay

// The critical path is the chain of work that the end of the run had to wait for. It is followed back from there: along a
// thread until that had waited, and on from the call that ended the wait.

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"pat/internal/experiment"
)

// track is a thread's part in finding the path.
type track struct {
	// The end of each wait, with the process and thread that ended it. The latest is on top.
	waits, teamWaits stack
	// The start and end of each part of the path. The earliest is on top.
	parts stack
	birth time.Duration
}

func (a *analysis) trackOf(process int, thread int32) *track {
	key := [2]int{process, int(thread)}
	if a.tracks[key] == nil {
		a.tracks[key] = &track{waits: stack{spool: a.spool}, teamWaits: stack{spool: a.spool}, parts: stack{spool: a.spool}}
	}
	return a.tracks[key]
}

func (a *analysis) findCriticalPath(ctx context.Context, logs []experiment.Log, ranks []*rank) error {
	threads := map[int][]experiment.Log{}
	for _, l := range logs {
		if int(l.Thread) < len(a.e.Processes[l.Process].Threads) {
			threads[l.Process] = append(threads[l.Process], a.e.Aligned(l))
		}
	}
	for _, k := range ranks {
		if slices.ContainsFunc(a.e.Processes[k.process].Threads, func(t experiment.Thread) bool { return t.Worker }) {
			if err := cmp.Or(ctx.Err(), a.addTeamWaits(threads[k.process])); err != nil {
				return err
			}
		}
		for _, l := range threads[k.process] {
			c := newCursor(l)
			if first := c.peek(); first != nil {
				a.trackOf(l.Process, l.Thread).birth = first.Start
			}
			c.stop()
		}
	}
	a.walkBack(a.lastOf(ranks))
	owners := a.e.Attribute(true)
	for _, k := range ranks {
		for _, l := range threads[k.process] {
			if err := cmp.Or(ctx.Err(), a.charge(l, &owners)); err != nil {
				return err
			}
		}
	}
	return nil
}

// recorded returns the part of a process's life that its logs cover.
func (a *analysis) recorded(process int) (from, to time.Duration) {
	p := &a.e.Processes[process]
	if to = p.Elapsed; p.Window != nil {
		from, to = p.Window.From, p.Window.To
	}
	return a.e.SharedTime(process, from), a.e.SharedTime(process, cmp.Or(p.LogEnd, to))
}

// lastOf returns where the path ends: with the last rank or, since nothing is known beyond it, with the first log that was
// full. With no MPI it is the busiest process, and so no script that only waits.
func (a *analysis) lastOf(ranks []*rank) (process int, end time.Duration) {
	merit := func(k *rank) []time.Duration {
		p := &a.e.Processes[k.process]
		switch _, end := a.recorded(k.process); {
		case !k.usesMPI:
			return []time.Duration{0, p.User + p.System}
		case p.LogEnd != 0:
			return []time.Duration{2, -end}
		default:
			return []time.Duration{1, end}
		}
	}
	process = slices.MaxFunc(ranks, func(a, b *rank) int { return slices.Compare(merit(a), merit(b)) }).process
	_, end = a.recorded(process)
	return process, end
}

func (a *analysis) walkBack(process int, now time.Duration) {
	for thread := int32(0); ; {
		t := a.trackOf(process, thread)
		w, found := t.waitBefore(now)
		if !found { // another thread is taken to have been started by the first
			w = record{min(t.birth, now), int64(process) << 32}
		}
		if !found && thread == 0 {
			w.time, _ = a.recorded(process)
		}
		if w.time < now {
			t.parts.push(record{w.time, int64(now)})
		}
		if !found && thread == 0 {
			return
		}
		process, thread, now = int(w.other>>32), int32(w.other), w.time
	}
}

// waitBefore takes off the last wait that had ended at a time, and all after it.
func (t *track) waitBefore(now time.Duration) (last record, found bool) {
	var from *stack
	for _, s := range []*stack{&t.waits, &t.teamWaits} {
		w, isThere := s.peek()
		for ; isThere && w.time > now; w, isThere = s.peek() {
			s.drop()
		}
		if isThere && (from == nil || w.time > last.time) {
			last, from = w, s
		}
	}
	if from != nil {
		from.drop()
	}
	return last, from != nil
}

// onPath returns how much of a stretch lies on the path. Stretches come in order.
func (t *track) onPath(from, to time.Duration) (sum time.Duration) {
	for part, found := t.parts.peek(); found && part.time < to; part, found = t.parts.peek() {
		end := time.Duration(part.other)
		if sum += max(min(end, to)-max(part.time, from), 0); end > to {
			break
		}
		t.parts.drop()
	}
	return sum
}

// gap is the time between two events of a thread: inside one call, if any, and before the next, if any.
type gap struct{ open, next experiment.ContextID }

// gapTimes is the part of all such gaps that lies on the path, with the samples that fell there.
type gapTimes struct {
	time    time.Duration
	samples map[experiment.ContextID]int64
}

// charge gives a thread's parts of the path to its contexts. Calls are measured, and samples divide the time between them.
func (a *analysis) charge(l experiment.Log, owners *experiment.Attribution) error {
	t := a.trackOf(l.Process, l.Thread)
	if _, isOnPath := t.parts.peek(); !isOnPath {
		return nil
	}
	var open []experiment.Event
	var now time.Duration
	var order []gap
	gaps, present := map[gap]*gapTimes{}, gapTimes{samples: map[experiment.ContextID]int64{}}
	pass := func(until time.Duration) time.Duration {
		part := t.onPath(now, until)
		now, present.time = max(now, until), present.time+part
		return part
	}
	endGap := func(at time.Duration, next experiment.ContextID) {
		if pass(at); present.time > 0 {
			g := gap{experiment.None, next}
			if len(open) > 0 {
				g.open = open[len(open)-1].Context
			}
			if gaps[g] == nil {
				gaps[g], order = &gapTimes{samples: map[experiment.ContextID]int64{}}, append(order, g)
			}
			gaps[g].time += present.time
			for context, weight := range present.samples {
				gaps[g].samples[context] += weight
			}
		}
		present.time = 0
		clear(present.samples)
	}
	endCalls := func(before time.Duration) {
		for ; len(open) > 0 && open[len(open)-1].End() <= before; open = open[:len(open)-1] {
			endGap(open[len(open)-1].End(), experiment.None)
		}
	}
	err := l.Each(func(e *experiment.Event) {
		switch {
		case e.Kind.IsStretch():
			endCalls(e.Start)
			endGap(e.Start, e.Context)
			open = append(open, *e)
		case e.Kind == experiment.Sample || e.Kind == experiment.Sleep:
			endCalls(e.Start - 1)
			if pass(e.Start - 1); pass(e.Start) > 0 {
				present.samples[e.Context] += e.Amount
			}
		case e.Kind == experiment.Pause && now > 0:
			endCalls(e.Start - 1)
			present.time -= min(pass(e.Start), time.Duration(e.Amount))
		}
	})
	endCalls(math.MaxInt64)
	endGap(math.MaxInt64, experiment.None)
	for _, g := range order {
		a.divide(l, g, gaps[g], owners)
	}
	return err
}

func (a *analysis) divide(l experiment.Log, g gap, times *gapTimes, owners *experiment.Attribution) {
	add := func(context experiment.ContextID, amount time.Duration) {
		a.add(finding{process: l.Process, partner: experiment.None, thread: l.Thread, context: context, metric: experiment.CriticalTime,
			estimated: g.open == experiment.None || owners.Frames[context] != owners.Frames[g.open]}, amount)
	}
	var whole float64
	for _, weight := range times.samples {
		whole += float64(weight)
	}
	isWrapped := g.open != experiment.None && a.e.Contexts[g.open].Kind.IsFunction() && a.e.Functions[a.e.Contexts[g.open].Ref].Group != ""
	switch {
	case whole > 0 && !isWrapped:
		for _, context := range slices.Sorted(maps.Keys(times.samples)) {
			add(context, time.Duration(float64(times.time)*float64(times.samples[context])/whole))
		}
	case g.open != experiment.None:
		add(g.open, times.time)
	case g.next != experiment.None:
		add(max(a.e.Contexts[g.next].Parent, experiment.Root), times.time)
	default:
		add(experiment.Root, times.time)
	}
}
