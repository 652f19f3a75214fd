package placement

// The best division of a graph is out of reach, but a good one is cheap. Ranks are halved again and again, until each part
// fills one node. A half is grown from a rank at the edge of the graph, and then fixed by moving ranks across in the manner
// of Fiduccia and Mattheyses: always the one that gains most, losses included, and then back to the best state that was seen.

import (
	"container/heap"
	"context"
	"slices"
)

// link is the bytes between a rank and a peer, in both directions.
type link struct {
	peer  int32
	bytes int64
}

// graph holds the links of each rank.
type graph [][]link

type divider struct {
	graph
	side   []int8 // 0 or 1 for the ranks being halved, and outside for all others
	gain   []int64
	locked []bool
	queues [2]queue
	pushes int
}

const (
	outside   = -1
	maxPasses = 8
	maxLosses = 400 // moves in a row that find no better state
)

// divide returns the node of each rank, for nodes that hold the given numbers of ranks.
func (g graph) divide(ctx context.Context, sizes []int) ([]int, error) {
	d := divider{graph: g, side: slices.Repeat([]int8{outside}, len(g)), gain: make([]int64, len(g)),
		locked: make([]bool, len(g))}
	nodes, all := make([]int, len(g)), make([]int32, len(g))
	for rank := range all {
		all[rank] = int32(rank)
	}
	var fill func(ranks []int32, first, limit int)
	fill = func(ranks []int32, first, limit int) {
		if limit-first == 1 || ctx.Err() != nil {
			for _, rank := range ranks {
				nodes[rank] = first
			}
			return
		}
		middle, size := (first+limit)/2, 0
		for _, count := range sizes[first:middle] {
			size += count
		}
		d.halve(ranks, size)
		fill(ranks[:size], first, middle)
		fill(ranks[size:], middle, limit)
	}
	fill(all, 0, len(sizes))
	return nodes, ctx.Err()
}

// halve reorders ranks so that few bytes pass between the first size of them and the rest. It keeps the best of several starts:
// the ranks in their order, which suits a grid, and halves grown from either end of the graph.
func (d *divider) halve(ranks []int32, size int) {
	slices.Sort(ranks)
	var best []int32
	var least int64
	for _, seed := range []int32{outside, ranks[0], ranks[len(ranks)-1]} {
		for i, rank := range ranks {
			if d.side[rank] = 1; seed == outside && i < size {
				d.side[rank] = 0
			}
		}
		if seed != outside {
			d.grow(ranks, seed, size)
		}
		for pass := 0; pass < maxPasses && d.fix(ranks); pass++ {
		}
		if cut := d.cut(ranks); best == nil || cut < least {
			best, least = slices.Clone(ranks), cut
			slices.SortStableFunc(best, func(a, b int32) int { return int(d.side[a] - d.side[b]) })
		}
	}
	copy(ranks, best)
	for _, rank := range ranks {
		d.side[rank] = outside
	}
}

func (d *divider) cut(ranks []int32) (bytes int64) {
	for _, rank := range ranks {
		for _, l := range d.graph[rank] {
			if d.side[rank] == 0 && d.side[l.peer] == 1 {
				bytes += l.bytes
			}
		}
	}
	return bytes
}

// start unlocks the ranks, and queues each by the bytes that its move would save.
func (d *divider) start(ranks []int32) {
	d.queues = [2]queue{d.queues[0][:0], d.queues[1][:0]}
	for _, rank := range ranks {
		d.gain[rank], d.locked[rank] = 0, false
		for _, l := range d.graph[rank] {
			if d.side[l.peer] == d.side[rank] {
				d.gain[rank] -= l.bytes
			} else if d.side[l.peer] != outside {
				d.gain[rank] += l.bytes
			}
		}
		d.push(rank)
	}
}

func (d *divider) push(rank int32) {
	d.pushes++
	heap.Push(&d.queues[d.side[rank]], entry{d.gain[rank], d.pushes, rank})
}

// pop returns the best rank of a side that may still move.
func (d *divider) pop(side int8) (rank int32, found bool) {
	for len(d.queues[side]) > 0 {
		if e := heap.Pop(&d.queues[side]).(entry); !d.locked[e.rank] && e.gain == d.gain[e.rank] {
			return e.rank, true
		}
	}
	return 0, false
}

func (d *divider) move(rank int32) {
	d.side[rank], d.locked[rank] = 1-d.side[rank], true
	for _, l := range d.graph[rank] {
		if d.side[l.peer] == outside || d.locked[l.peer] {
			continue
		}
		if d.side[l.peer] == d.side[rank] {
			d.gain[l.peer] -= 2 * l.bytes
		} else {
			d.gain[l.peer] += 2 * l.bytes
		}
		d.push(l.peer)
	}
}

func (d *divider) grow(ranks []int32, seed int32, size int) {
	d.start(ranks)
	for d.move(seed); size > 1; size-- {
		rank, _ := d.pop(1)
		d.move(rank)
	}
}

// fix moves ranks from the two sides in turn, so that the sizes hold. It tells whether that cut any bytes.
func (d *divider) fix(ranks []int32) bool {
	d.start(ranks)
	var moved []int32
	var saved, most int64
	kept := 0
	for side := int8(0); len(moved)-kept < maxLosses; side = 1 - side {
		rank, found := d.pop(side)
		if !found {
			break
		}
		saved, moved = saved+d.gain[rank], append(moved, rank)
		if d.move(rank); side == 1 && saved > most {
			most, kept = saved, len(moved)
		}
	}
	for _, rank := range moved[kept:] {
		d.side[rank] = 1 - d.side[rank]
	}
	return kept > 0
}

type entry struct {
	gain  int64
	order int
	rank  int32
}

// queue is a heap with the largest gain on top. Of equal gains the newest comes first, so that moves follow one front.
type queue []entry

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(x any)   { *q = append(*q, x.(entry)) }

func (q queue) Less(i, j int) bool {
	return q[i].gain > q[j].gain || q[i].gain == q[j].gain && q[i].order > q[j].order
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
