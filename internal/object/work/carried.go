package work

// What a loop hands from trip to trip shows as circles in the graph of its instructions. A circle of integer sums that takes in
// nothing that varies is a counter. One of sums, or of products, that nothing else in the loop reads is a reduction, whose order
// a compiler may be allowed to change. Any other is a recurrence.

import (
	"slices"
	"sort"

	"pat/internal/experiment"
	"pat/internal/object/dataflow"
)

// node is an instruction's place in the graph of the stretch at hand.
type node struct {
	arcs          []arc
	runs          int
	order, lowest int // for finding circles; order is 0 until it is visited
	circle        *circle
	findings
}

// findings last beyond the stretch.
type findings struct {
	hasFixedKey bool
	isIndirect  bool // its address comes from data
}

type arc struct {
	from      *instruction
	role      role
	isCarried bool
	runs      int
}

// circle is instructions that all depend on one another, or else one alone.
type circle struct {
	members   []*instruction
	isCarried bool
	varies    bool // from trip to trip
	takesData bool // it loads or depends on more than counters
	isRead    bool // by others in the loop
}

// findCarried looks at the start of a loop's longest hit.
func (r *run) findCarried(l *Loop) {
	starts := l.longest.starts
	trips := len(starts) - 1
	if trips < 2 {
		return
	}
	all := r.graphOf(starts)
	circles := circlesOf(all)
	for _, c := range circles {
		c.follow()
	}
	for _, c := range slices.Backward(circles) {
		if c.markSources(); c.isCarried && !c.isCounter() {
			isReduction, isFloating := c.isReduction()
			l.Work.Recurrence, l.Work.Reduction = l.Work.Recurrence || !isReduction, l.Work.Reduction || isReduction && isFloating
		}
	}
	for _, i := range all {
		if i.loop == l {
			i.node.hasFixedKey = i.Unit != dataflow.Root && !i.keyVaries()
			i.node.isIndirect = slices.ContainsFunc(i.node.arcs, func(a arc) bool { return a.role == asAddress && a.from.node.circle.takesData })
			if i.branch != nil && i.node.circle.takesData {
				i.branch.isChoice = true
			}
		}
	}
	r.timeCarried(l, starts[0], starts[trips], int64(trips))
}

// graphOf joins the instructions of some trips by the dependences that they often have.
func (r *run) graphOf(starts []int32) (all []*instruction) {
	first, limit := starts[0], starts[len(starts)-1]
	for at := first; at < limit; at++ {
		n := &r.steps[at].node
		*n = node{arcs: n.arcs[:0], findings: n.findings}
	}
	for at := first; at < limit; at++ {
		i := r.steps[at].instruction
		if i.node.runs++; i.node.runs == 1 {
			all = append(all, i)
		}
		tripStart := starts[sort.Search(len(starts), func(trip int) bool { return starts[trip] > at })-1]
		for _, from := range r.sourcesOf(at) {
			if from.step >= first {
				i.node.join(arc{r.steps[from.step].instruction, from.role, from.step < tripStart, 0})
			}
		}
	}
	for _, i := range all { // two indexes may well be the same by chance
		i.node.arcs = slices.DeleteFunc(i.node.arcs, func(a arc) bool { return a.role == asStored && 3*a.runs < i.node.runs })
	}
	return all
}

func (n *node) join(a arc) {
	at := slices.IndexFunc(n.arcs, func(b arc) bool { b.runs = 0; return a == b })
	if at < 0 {
		at, n.arcs = len(n.arcs), append(n.arcs, a)
	}
	n.arcs[at].runs++
}

// circlesOf finds them as Tarjan does. Each comes after those that it depends on.
func circlesOf(all []*instruction) (circles []*circle) {
	var open []*instruction
	var visited int
	var visit func(*instruction)
	visit = func(i *instruction) {
		n, start := &i.node, len(open)
		visited, open = visited+1, append(open, i)
		n.order, n.lowest = visited, visited
		for _, a := range n.arcs {
			if a.from.node.order == 0 {
				visit(a.from)
			}
			if a.from.node.circle == nil {
				n.lowest = min(n.lowest, a.from.node.lowest)
			}
		}
		if n.lowest == n.order {
			c := &circle{members: slices.Clone(open[start:])}
			for _, member := range c.members {
				member.node.circle = c
			}
			open, circles = open[:start], append(circles, c)
		}
	}
	for _, i := range all {
		if i.node.order == 0 {
			visit(i)
		}
	}
	return circles
}

func (i *instruction) isMoving() bool {
	return i.access != nil && i.access.pattern != experiment.NoPattern
}

// follow takes in what a circle depends on.
func (c *circle) follow() {
	for _, i := range c.members {
		c.takesData = c.takesData || i.isMoving() && i.Loaded > 0 || i.Transfer == dataflow.Call
		c.isRead = c.isRead || i.isMoving() && i.Stored > 0
		for _, a := range i.node.arcs {
			if from := a.from.node.circle; from != c {
				c.varies, c.takesData = c.varies || from.varies, c.takesData || from.takesData
			} else {
				c.isCarried, c.varies = c.isCarried || a.isCarried, true
			}
		}
	}
	c.takesData = c.takesData || c.isCarried && !c.isCounter()
	c.varies = c.varies || c.takesData
}

// markSources tells a circle's sources that they are read, unless it is only a copy that nothing reads in turn.
func (c *circle) markSources() {
	for _, i := range c.members {
		for _, a := range i.node.arcs {
			if from := a.from.node.circle; from != c && (c.isRead || c.isCarried || i.Unit != dataflow.Move || i.isMoving()) {
				from.isRead = true
			}
		}
	}
}

func (c *circle) isCounter() bool {
	return !c.takesData && !slices.ContainsFunc(c.members, func(i *instruction) bool { return i.Unit != dataflow.Move && !i.Combines })
}

func (c *circle) isReduction() (isReduction, isFloating bool) {
	var sums, products bool
	for _, i := range c.members {
		carried := 0 // operands, in all its runs
		for _, a := range i.node.arcs {
			if a.from.node.circle != c {
				continue
			}
			if carried += a.runs; a.role == asAddress || i.Unit == dataflow.FMA && a.role == asValue {
				return false, false
			}
		}
		switch {
		case i.Unit == dataflow.Add && !i.Masked && 2*carried > 3*i.node.runs: // it joins two, as a compensated sum does
			return false, false
		case i.Unit == dataflow.Add || i.Unit == dataflow.FMA || i.Unit == dataflow.Compare:
			sums = true
		case i.Unit == dataflow.Multiply:
			products = true
		case i.Unit != dataflow.Move && i.Unit != dataflow.Logic && !i.Combines:
			return false, false
		}
	}
	return !c.isRead && !(sums && products), sums || products
}

func (i *instruction) keyVaries() bool {
	return i.Key == 0 && i.isMoving() || slices.ContainsFunc(i.node.arcs, func(a arc) bool {
		return (a.role == asKey || i.Key == 0 && a.role == asStored) && a.from.node.circle.varies
	})
}

// timeCarried finds the longest path within one circle, and lets it stand for all the loop's trips in the burst.
func (r *run) timeCarried(l *Loop, first, limit int32, trips int64) {
	latest := int32(none)
	for at := first; at < limit; at++ {
		c := r.steps[at].node.circle
		if !c.isCarried || c.isCounter() {
			continue
		}
		r.schedule(at, none, func(from source) bool { return from.step >= first && r.steps[from.step].node.circle == c })
		if latest == none || r.timing[at].done > r.timing[latest].done {
			latest = at
		}
	}
	var chain experiment.Chain
	slowest := int32(0)
	r.walkBack(latest, func(at int32, link experiment.Link) {
		if chain[link]++; typicalCycles[link] > slowest {
			slowest, l.Culprits[chainCulprit] = typicalCycles[link], r.steps[at].address
		}
	})
	var whole int64
	for i := range r.trips {
		if r.trips[i].loop == l && r.trips[i].isWhole {
			whole += r.weight
		}
	}
	for link, count := range chain {
		l.Work.Carried[link] += count * whole / trips
	}
}
