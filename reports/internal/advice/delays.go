package advice

// Who made whom wait. Each PE keeps the few partners that it waited for most. A wait is laid first to the partner's own extra
// work. What is left is laid to whatever the partner had itself waited for, and so a delay is followed outwards from its cause,
// the longest first, as in a search for shortest paths. Time and memory grow with the PEs, not with their messages.

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"strings"

	"pat/internal/experiment"
)

const (
	partnersKept  = 8
	functionsKept = 6
)

// link is a PE's waiting for one partner.
type link struct {
	partner  int32 // a world rank, until the links are joined; then an index into the PEs
	isShared bool  // some of it is an equal part of a call that waited for one of several
	seconds  float32
}

// effort is the time of a PE in one function, with the libraries that it calls.
type effort struct {
	function        int32
	sampled, asleep float32
}

// lateness is what a PE's lead waited for, and what it did meanwhile.
type lateness struct {
	messageWait, sharedWait, collectiveExcess float64
	links                                     []link
	efforts                                   []effort // the largest
	allEfforts                                effort
}

// delayReader gathers the lateness of each PE.
type delayReader struct {
	r       *run
	links   map[int32]link
	efforts map[int32]effort
}

func (r *run) hasExchanges() bool {
	return slices.ContainsFunc(r.Contexts, func(c experiment.Context) bool { return c.Kind == experiment.KindTransfer })
}

// effortOf returns what a value adds to the time that a PE was late by.
func (r *run) effortOf(p *pe, process int, v experiment.Value) (e effort) {
	s, threads := &r.sites[v.Context], r.Processes[process].Threads
	switch {
	case v.Metric == experiment.PollSleep && v.Thread == p.thread: // which counts among the sleeps too
		e.asleep = -float32(v.Amount) * 1e-9
	case int(v.Thread) >= len(threads) || s.activity.IsMPI():
	case v.Metric == experiment.Samples:
		e.sampled = float32(float64(v.Amount) * p.worth(s, &threads[v.Thread]))
	case v.Metric.IsCause() && v.Thread == p.thread && (v.Metric != experiment.CoreWait || r.isSleep(v.Context)):
		e.asleep = float32(v.Amount) * 1e-9
	}
	return e
}

// isSleep knows the calls whose length is measured, while its division between sleep and the wait for a core is not.
func (r *run) isSleep(id experiment.ContextID) bool {
	c := r.Contexts[id]
	return c.Kind == experiment.KindFunction && r.sites[id].function != c.Ref && strings.HasSuffix(r.Functions[c.Ref].Name, "sleep")
}

func (e effort) plus(other effort) effort {
	return effort{e.function, e.sampled + other.sampled, e.asleep + other.asleep}
}

// wall gives the seconds of an effort. The samples divide all that the PE spent awake outside MPI.
func (p *pe) wall(e effort) float64 {
	awake := max(p.useful()-float64(p.allEfforts.asleep), 0)
	return float64(e.asleep) + awake*ratio(float64(e.sampled), float64(p.allEfforts.sampled))
}

// Take implements scan.Reader.
func (rd *delayReader) Take(_, process int, values []experiment.Value) {
	r, p := rd.r, rd.r.peOf(process)
	if process != p.process {
		return
	}
	clear(rd.links)
	clear(rd.efforts)
	for _, v := range values {
		switch seconds := float64(v.Amount) * 1e-9; {
		case v.Metric == experiment.CollectiveExcess && v.Thread == p.thread:
			p.collectiveExcess += seconds
		case (v.Metric == experiment.LateSender || v.Metric == experiment.LateReceiver) && v.Thread == p.thread:
			rd.takeWait(p, v.Context, seconds)
		case v.Metric == experiment.Samples || v.Metric.IsCause() || v.Metric == experiment.PollSleep:
			e := r.effortOf(p, process, v)
			if e.function = r.sites[v.Context].function; e.sampled+e.asleep != 0 {
				rd.efforts[e.function], p.allEfforts = e.plus(rd.efforts[e.function]), p.allEfforts.plus(e)
			}
		}
	}
	p.links = greatest(rd.links, partnersKept, func(l link) float32 { return l.seconds })
	p.efforts = greatest(rd.efforts, functionsKept, func(e effort) float32 { return e.sampled + e.asleep })
}

// EndBlock implements scan.Reader.
func (*delayReader) EndBlock() {}

func (rd *delayReader) takeWait(p *pe, id experiment.ContextID, seconds float64) {
	p.messageWait += seconds
	context := rd.r.Contexts[id]
	if context.Kind != experiment.KindTransfer {
		return
	}
	isShared := experiment.Transfer(context.Ref)&experiment.Shared != 0
	if isShared {
		p.sharedWait += seconds
	}
	if partner := int32(rd.r.PartnerAt(p.number, id)); partner != none && int(partner) != p.number {
		l := rd.links[partner]
		rd.links[partner] = link{partner, l.isShared || isShared, l.seconds + float32(seconds)}
	}
}

// greatest returns the largest few of a map's members, in an order that does not depend on the map's.
func greatest[T any](all map[int32]T, few int, amount func(T) float32) []T {
	keys := make([]int32, 0, len(all))
	for key := range all {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b int32) int { return cmp.Or(cmp.Compare(amount(all[b]), amount(all[a])), cmp.Compare(a, b)) })
	list := make([]T, min(len(keys), few))
	for i := range list {
		list[i] = all[keys[i]]
	}
	return list
}

// cause is a PE whose extra work others waited for. Its times are sums over those.
type cause struct {
	*pe
	direct, passedOn float64
	waiters          int // the PEs whose waiting is mostly its doing
	hops             int // to the furthest of them
	nearest          *pe // the one that waited most for it directly
	nearestWait      float64
}

func (c *cause) seconds() float64 { return c.direct + c.passedOn }

// chance is by how much the samples of some seconds of a PE may be off.
func (r *run) chance(seconds float64) float64 {
	return 2 * math.Sqrt(seconds*r.stretch*r.secondsOf[experiment.Samples])
}

// surplus returns the function in which a PE most surely spent more than another, and by how much.
func (r *run) surplus(p, other *pe) (function int32, seconds float64) {
	function = none
	for _, e := range p.efforts {
		var theirs effort // where it is not among the largest, it is at most the least of them
		if at := slices.IndexFunc(other.efforts, func(o effort) bool { return o.function == e.function }); at >= 0 {
			theirs = other.efforts[at]
		} else if len(other.efforts) == functionsKept {
			theirs = other.efforts[functionsKept-1]
		}
		if more := p.wall(e) - other.wall(theirs); more > seconds && more > r.chance(float64(e.sampled+theirs.sampled)) {
			function, seconds = e.function, more
		}
	}
	return function, seconds
}

// extraWork is the part of a wait that the partner's own work explains. It may have no more work in all, but more in one
// phase: that is believed only for the part which its own waiting for others cannot explain.
func (r *run) extraWork(waiter, partner *pe, wait float64) float64 {
	extra := partner.useful() - waiter.useful()
	if own := partner.work() + partner.io; own-waiter.work()-waiter.io <= min(partner.lag, r.chance(own)) {
		extra = 0 // it only waited longer for a core
	}
	unexplained := wait - partner.messageWait
	for _, l := range partner.links {
		if r.pes[l.partner] == waiter {
			unexplained += float64(l.seconds)
		}
	}
	if unexplained > extra {
		_, inFunction := r.surplus(partner, waiter)
		extra = max(extra, min(inFunction, unexplained))
	}
	return min(max(extra, 0), wait)
}

// delay is the part of a PE's waiting that has been explained so far.
type delay struct {
	seconds, chiefPart float64
	chief              *cause
	hops               int
	isFinal            bool
	followers          []follower
}

// follower is a PE that waited for another, with the part of its wait that the other's work does not explain.
type follower struct {
	index   int32
	seconds float32
}

// add takes in a part, as far as the PE has waiting left to explain, and returns that much.
func (d *delay) add(p *pe, seconds float64, c *cause, hops int) float64 {
	seconds = max(min(seconds, p.messageWait-d.seconds), 0)
	if d.seconds += seconds; seconds > d.chiefPart {
		d.chiefPart, d.chief, d.hops = seconds, c, hops
	}
	return seconds
}

// joinLinks finds the partners among the PEs that recorded.
func (r *run) joinLinks() {
	for _, p := range r.pes {
		kept := p.links[:0]
		for _, l := range p.links {
			index, found := slices.BinarySearchFunc(r.pes, int(l.partner), func(p *pe, number int) int { return cmp.Compare(p.number, number) })
			if l.partner = int32(index); found {
				kept = append(kept, l)
			}
		}
		p.links = kept
	}
}

// findCauses returns the PEs that others waited for, the worst first.
func (r *run) findCauses() []*cause {
	r.joinLinks()
	delays, causes := make([]delay, len(r.pes)), make([]*cause, len(r.pes))
	var queue delayQueue
	for i, p := range r.pes {
		for _, l := range p.links {
			partner, wait := r.pes[l.partner], float64(l.seconds)
			if l.isShared {
				wait = max(wait, p.sharedWait)
			}
			extra := r.extraWork(p, partner, wait)
			delays[l.partner].followers = append(delays[l.partner].followers, follower{int32(i), float32(wait - extra)})
			if extra > 0 {
				causes[l.partner] = cmp.Or(causes[l.partner], &cause{pe: partner})
				c := causes[l.partner]
				if c.direct += delays[i].add(p, extra, c, 1); extra > c.nearestWait {
					c.nearest, c.nearestWait = p, extra
				}
			}
		}
		if delays[i].seconds > 0 {
			queue = append(queue, follower{int32(i), float32(delays[i].seconds)})
		}
	}
	for heap.Init(&queue); len(queue) > 0; {
		if d := &delays[heap.Pop(&queue).(follower).index]; !d.isFinal {
			d.isFinal = true
			r.passOn(d, delays, &queue)
		}
	}
	for _, d := range delays {
		if d.chief != nil {
			d.chief.waiters, d.chief.hops = d.chief.waiters+1, max(d.chief.hops, d.hops)
		}
	}
	causes = filter(causes, func(c *cause) bool { return c != nil && c.seconds() > 0 })
	slices.SortStableFunc(causes, func(a, b *cause) int { return cmp.Compare(b.seconds(), a.seconds()) })
	return causes
}

// passOn gives a delay to those who waited for its PE, but not back to where it came from.
func (r *run) passOn(d *delay, delays []delay, queue *delayQueue) {
	for _, f := range d.followers {
		p, theirs := r.pes[f.index], &delays[f.index]
		if p == d.chief.pe || theirs.isFinal && theirs.chief == d.chief {
			continue
		}
		if passed := theirs.add(p, min(float64(f.seconds), d.seconds), d.chief, d.hops+1); passed > 0 {
			d.chief.passedOn += passed
			heap.Push(queue, follower{f.index, float32(theirs.seconds)})
		}
	}
}

// delayQueue is a heap of PEs, with the longest delay on top.
type delayQueue []follower

func (q delayQueue) Len() int           { return len(q) }
func (q delayQueue) Less(i, j int) bool { return q[i].seconds > q[j].seconds }
func (q delayQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *delayQueue) Push(f any)        { *q = append(*q, f.(follower)) }

func (q *delayQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
