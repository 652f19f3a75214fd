package replay

// A message arrives after it was sent. So each one bounds the gap between two ranks' clocks, from below or from above by its
// direction, and so do collectives. The gap is taken to be a line, an offset and a drift, that passes between those bounds.
// Where the nodes' own clocks do, they are believed. The tightest pairs then form a tree, along which the lines add up.

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"pat/internal/experiment"
)

// bounds may be nil, and then gathers nothing.
type bounds struct {
	e        *experiment.Experiment
	offsets  []time.Duration
	pairs    map[[2]int]*pair // the lower process first
	partners []int            // how many pairs each process is the second of
}

// pair keeps, for each part of the run, the tightest bounds on the gap: what the first's clock reads less the second's. Each
// counts from its process's start.
type pair struct {
	processes    [2]int
	lower, upper [bins]point
	hints        [bins]point // both left a collective at about this gap

	line
	doubt float64 // the room between the bounds
}

const bins, mostPartners = 32, 16

// point is a gap at a time of the first's, in nanoseconds.
type point struct {
	time, gap float64
	isSet     bool
}

// line gives a time on one clock from that on another.
type line struct{ offset, rate float64 }

func (l line) of(inner line) line { return line{l.offset + l.rate*inner.offset, l.rate * inner.rate} }
func (l line) inverse() line      { return line{-l.offset / l.rate, 1 / l.rate} }

func newBounds(e *experiment.Experiment) *bounds {
	b := &bounds{e: e, pairs: map[[2]int]*pair{}, partners: make([]int, len(e.Processes))}
	for i := range e.Processes {
		b.offsets = append(b.offsets, e.Offset(i))
	}
	return b
}

// pointAt returns a nil pair where none is kept.
func (b *bounds) pointAt(first, second int, ofFirst, ofSecond time.Duration) (*pair, int, point) {
	key := [2]int{first, second}
	p := b.pairs[key]
	if p == nil && first != second && b.partners[second] < mostPartners {
		p = &pair{processes: key}
		b.pairs[key] = p
		b.partners[second]++
	}
	ofFirst, ofSecond = ofFirst-b.offsets[first], ofSecond-b.offsets[second]
	bin := min(max(int(ofFirst/(max(b.e.Processes[first].Lifetime(), 0)/bins+1)), 0), bins-1)
	return p, bin, point{float64(ofFirst), float64(ofFirst - ofSecond), true}
}

// add takes note that one call began before another ended.
func (b *bounds) add(begun, ended *call) {
	if b == nil {
		return
	}
	if begun.Process < ended.Process {
		if p, bin, at := b.pointAt(begun.Process, ended.Process, begun.Start, ended.End); p != nil &&
			(!p.lower[bin].isSet || at.gap > p.lower[bin].gap) {
			p.lower[bin] = at
		}
	} else if p, bin, at := b.pointAt(ended.Process, begun.Process, ended.End, begun.Start); p != nil &&
		(!p.upper[bin].isSet || at.gap < p.upper[bin].gap) {
		p.upper[bin] = at
	}
}

func (b *bounds) hint(first, second *call) {
	if b == nil {
		return
	}
	if p, bin, at := b.pointAt(first.Process, second.Process, first.End, second.End); p != nil && !p.hints[bin].isSet {
		p.hints[bin] = at
	}
}

// room returns the offsets that the bounds allow with a slope.
func (p *pair) room(slope float64) (least, most float64) {
	least, most = math.Inf(-1), math.Inf(1)
	for i := range bins {
		if at := p.lower[i]; at.isSet {
			least = max(least, at.gap-slope*at.time)
		}
		if at := p.upper[i]; at.isSet {
			most = min(most, at.gap-slope*at.time)
		}
	}
	return least, most
}

// enough is more room than a round trip leaves, in nanoseconds. A drift that gives more is not the likelier for it.
const enough = 4000

// slope finds the one that leaves the most room. That is concave, so a search by thirds does it.
func (p *pair) slope() float64 {
	merit := func(slope float64) float64 {
		least, most := p.room(slope)
		return min(most-least, enough) - math.Abs(slope)*1e5
	}
	low, high := -0.01, 0.01
	for range 60 {
		if left, right := low+(high-low)/3, high-(high-low)/3; merit(left) < merit(right) {
			low = left
		} else {
			high = right
		}
	}
	return (low + high) / 2
}

// fit chooses the line from the second's clock to the first's. given is the gap that the nodes' clocks show.
func (p *pair) fit(given float64, isTrusted bool) {
	least, most := p.room(0)
	slope, offset := 0.0, given
	if most < least {
		slope = p.slope()
		least, most = p.room(slope)
	}
	var hints []float64
	for _, at := range p.hints {
		if at.isSet {
			hints = append(hints, at.gap-slope*at.time)
		}
	}
	if slices.Sort(hints); !isTrusted && len(hints) > 0 {
		offset = hints[len(hints)/2]
	}
	if p.doubt = math.Abs(most - least); slope != 0 || offset < least || offset > most {
		margin := min(most-least, enough) / 2
		offset = min(max(offset, least+margin), most-margin)
	}
	p.line = line{offset / (1 - slope), 1 / (1 - slope)}
}

// align moves the starts of the processes, and gives them their drifts. worst is the most that a message came too soon.
func (b *bounds) align(worst time.Duration) {
	const trusted = 100 * time.Microsecond
	pairs := slices.SortedFunc(maps.Values(b.pairs), func(p, q *pair) int { return slices.Compare(p.processes[:], q.processes[:]) })
	for _, p := range pairs {
		p.fit(float64(b.offsets[p.processes[1]]-b.offsets[p.processes[0]]), worst < trusted)
	}
	slices.SortStableFunc(pairs, func(p, q *pair) int { return cmp.Compare(p.doubt, q.doubt) })
	tree, isPlaced := spanningTree(pairs, len(b.e.Processes)), make([]bool, len(b.e.Processes))
	moves := map[int]time.Duration{} // by PE
	var place func(process, root int, toRoot line)
	place = func(process, root int, toRoot line) {
		isPlaced[process] = true
		p := &b.e.Processes[process]
		moves[p.PE] = b.offsets[root] + time.Duration(math.Round(toRoot.offset)) - b.offsets[process]
		if toRoot.rate != 1 {
			p.Clock = &experiment.Correction{Drift: min(max(toRoot.rate-1, -experiment.MostDrift), experiment.MostDrift)}
		}
		for _, edge := range tree[process] {
			if first, second := edge.processes[0], edge.processes[1]; !isPlaced[second] {
				place(second, root, toRoot.of(edge.line))
			} else if !isPlaced[first] {
				place(first, root, toRoot.of(edge.inverse()))
			}
		}
	}
	for process, edges := range tree {
		if len(edges) > 0 && !isPlaced[process] {
			place(process, process, line{0, 1})
		}
	}
	b.move(moves)
}

// spanningTree takes the pairs in order, but for those that would close a circle. It lists them by process.
func spanningTree(pairs []*pair, processes int) [][]*pair {
	tree, above := make([][]*pair, processes), make([]int, processes)
	for i := range above {
		above[i] = i
	}
	top := func(i int) int {
		for above[i] != i {
			i, above[i] = above[i], above[above[i]]
		}
		return i
	}
	for _, p := range pairs {
		if first, second := p.processes[0], p.processes[1]; top(first) != top(second) {
			above[top(second)] = top(first)
			tree[first], tree[second] = append(tree[first], p), append(tree[second], p)
		}
	}
	return tree
}

// move takes along the other processes of each PE, which share its node.
func (b *bounds) move(moves map[int]time.Duration) {
	run := &b.e.Run
	for i := range b.e.Processes {
		p := &b.e.Processes[i]
		p.Start, run.Trace.Offset = p.Start.Add(moves[p.PE]), max(run.Trace.Offset, moves[p.PE].Abs())
		if i == 0 || p.Start.Before(run.Start) {
			run.Start = p.Start
		}
	}
}
