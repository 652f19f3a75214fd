package table

import "pat/reports/internal/machine"

// tally is what one reader has added up for one table. Each PE is first summed on a sheet, which is then
// folded into the statistics of the rows and wiped, so memory follows the rows and not the PEs.
type tally struct {
	tree
	keys      []rowKey
	stats     []stat  // width for each row in no particular location
	width     int     // a stat over PEs for each quantity, and then perhaps one over threads
	plain     []int32 // for each node, that row, plus one
	plainRows int32
	located   map[rowKey][]stat // the other rows, which may be too many to move as they grow
	pools     [][]float64       // for each pooled quantity that has values, its sum in each context
	whole     sheet             // the PE at hand
	partial   sheet             // the thread at hand
}

type rowKey struct {
	code int32
	location
}

func newTally(p *plan) *tally {
	t := &tally{tree: newTree(p), width: len(p.quantities), located: map[rowKey][]stat{},
		pools: make([][]float64, len(p.quantities))}
	if p.overThreads {
		t.width *= 2
	}
	t.row(rowKey{0, everywhere})
	return t
}

// add takes in the PE that a reading holds.
func (t *tally) add(r *reading) {
	t.pe = r.pe.Number
	t.gather(&t.whole, r, none)
	if t.threadDepth != never || t.overThreads || t.threadRule == "max" {
		for thread := range r.pe.Threads {
			t.gather(&t.partial, r, thread)
			if t.threadRule == "max" {
				t.keepLargest()
			}
			t.fold(&t.partial, r.pe, thread)
		}
	}
	t.fold(&t.whole, r.pe, none)
}

// fold moves a sheet into the rows.
func (t *tally) fold(s *sheet, pe *machine.PE, thread int) {
	count := len(t.quantities)
	for depth := 0; depth <= t.depthBefore(t.limit); depth++ {
		// A thread's sheet makes the rows of threads, and tells the rows above how threads differ.
		own := (depth >= t.threadDepth) == (thread != none)
		spreads := t.overThreads && thread != none && (own || pe.Threads[thread].Active)
		if !own && !spreads {
			continue
		}
		at := t.locationOf(pe, thread, depth)
		first := t.population(at).pes[0] == pe
		if len(t.locations) == 0 && !spreads {
			t.foldPlain(s, first)
			continue
		}
		for _, n := range s.order {
			if !t.hasRow(&t.nodes[n], pe, depth) {
				continue
			}
			stats := t.row(rowKey{n, at})
			for slot, amount := range s.amounts[int(n)*count:][:count] {
				if own {
					stats[slot].add(amount, first)
				}
				if spreads {
					stats[count+slot].add(amount, first)
				}
			}
		}
	}
	s.wipe(count)
}

// foldPlain is the common case: every node has one row, and it describes the PEs.
func (t *tally) foldPlain(s *sheet, first bool) {
	for _, n := range s.order {
		if int(n) >= len(t.plain) || t.plain[n] == 0 {
			t.row(rowKey{n, everywhere})
		}
	}
	plain, stats, amounts, count, width := t.plain, t.stats, s.amounts, len(t.quantities), t.width
	for slot := range count {
		if t.pooled[slot] {
			continue
		}
		for _, n := range s.order {
			stats[int(plain[n]-1)*width+slot].add(amounts[int(n)*count+slot], first)
		}
	}
}

func (t *tally) hasRow(n *node, pe *machine.PE, depth int) bool {
	return n.from <= depth && depth <= n.to && (depth < t.peDepth || t.wants(n, pe, depth))
}

func (t *tally) row(key rowKey) []stat {
	if key.location != everywhere {
		stats := t.located[key]
		if stats == nil {
			stats = make([]stat, t.width)
			t.keys, t.located[key] = append(t.keys, key), stats
		}
		return stats
	}
	if int(key.code) >= len(t.plain) || t.plain[key.code] == 0 {
		t.keys, t.stats = append(t.keys, key), append(t.stats, make([]stat, t.width)...)
		t.plain = append(t.plain, make([]int32, len(t.nodes)-len(t.plain))...)
		t.plainRows++
		t.plain[key.code] = t.plainRows
	}
	return t.stats[int(t.plain[key.code]-1)*t.width:][:t.width]
}

// merge takes in the tally of another reader.
func (t *tally) merge(other *tally) {
	t.mergePools(other)
	nodes := make([]int32, len(other.nodes))
	for n := 1; n < len(nodes); n++ {
		nodes[n] = t.child(nodes[other.parents[n]], other.nodes[n].step, other.nodes[n].level)
	}
	for _, key := range other.keys {
		more := other.row(key)
		if key.code = nodes[key.code]; key.location != everywhere && t.located[key] == nil {
			t.keys, t.located[key] = append(t.keys, key), more
			continue
		}
		stats := t.row(key)
		for slot := range stats {
			stats[slot].merge(more[slot])
		}
	}
}
