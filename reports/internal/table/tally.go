package table

import "slices"

// tally is what one reader has added up for one table. Each PE is first summed on a sheet, which is then
// folded into the statistics of the rows and wiped, so memory follows the rows and not the PEs.
type tally struct {
	tree
	keys    []rowKey
	stats   []stat           // width for each row
	width   int              // a stat over PEs for each quantity, and then perhaps one over threads
	plain   []int32          // for each node, its row in no particular place, plus one
	placed  map[rowKey]int32 // the other rows
	whole   sheet            // the PE at hand
	partial sheet            // the thread at hand
}

type rowKey struct {
	code int32
	place
}

// stat describes the amounts of some PEs or threads. Those that never reached the row are not counted in it.
type stat struct {
	sum, max, min float64
	first         float64 // of the first PE
	count         int
}

func (s *stat) merge(other stat) {
	if s.count == 0 {
		*s = other
	} else if other.count > 0 {
		s.sum, s.first, s.count = s.sum+other.sum, s.first+other.first, s.count+other.count
		if other.max > s.max {
			s.max = other.max
		}
		if other.min < s.min {
			s.min = other.min
		}
	}
}

func (s stat) mean() float64 { return s.sum / float64(max(s.count, 1)) }

// sheet holds an amount for each node and quantity.
type sheet struct {
	amounts []float64
	used    []bool
	order   []int32 // the used nodes; a parent precedes its children
}

func newTally(p *plan) *tally {
	t := &tally{tree: newTree(p), width: len(p.quantities), placed: map[rowKey]int32{}}
	if p.overThreads {
		t.width *= 2
	}
	t.row(rowKey{0, everywhere})
	return t
}

// use makes room on a sheet for a node and those above it.
func (t *tally) use(s *sheet, n int32) {
	if missing := len(t.nodes) - len(s.used); missing > 0 {
		s.used = append(s.used, make([]bool, missing)...)
		s.amounts = append(s.amounts, make([]float64, missing*len(t.quantities))...)
	}
	if !s.used[n] {
		if n > 0 && !s.used[t.parents[n]] {
			t.use(s, t.parents[n])
		}
		s.used[n], s.order = true, append(s.order, n)
	}
}

func (t *tally) cell(s *sheet, n int32, slot int) *float64 {
	if int(n) >= len(s.used) || !s.used[n] {
		t.use(s, n)
	}
	return &s.amounts[int(n)*len(t.quantities)+slot]
}

func (t *tally) amounts(s *sheet, n int32) []float64 {
	return s.amounts[int(n)*len(t.quantities):][:len(t.quantities)]
}

// add takes in the PE that a reading holds.
func (t *tally) add(r *reading) {
	t.gather(&t.whole, r, none)
	if t.threadDepth != never || t.overThreads || t.threadRule == "max" {
		for thread := range r.pe.threads {
			t.gather(&t.partial, r, thread)
			if t.threadRule == "max" {
				t.keepLargest()
			}
			t.fold(&t.partial, r.pe, thread)
		}
	}
	t.fold(&t.whole, r.pe, none)
}

// gather sums one thread, or the whole PE, on a sheet.
func (t *tally) gather(s *sheet, r *reading, thread int) {
	for slot, q := range t.quantities {
		switch {
		case q.fromValues():
			t.gatherValues(s, r, slot, thread)
		case q.ofPE != nil && thread == none:
			*t.cell(s, 0, slot) = q.ofPE(r.pe)
		case q.ofThread != nil && (thread != none || q.leading):
			*t.cell(s, 0, slot) = q.ofThread(r.pe.threads[max(thread, 0)].Thread)
		case q.ofThread != nil:
			for _, each := range r.pe.threads {
				*t.cell(s, 0, slot) += q.ofThread(each.Thread)
			}
		}
	}
	for _, n := range slices.Backward(s.order) {
		if n == 0 {
			break
		}
		above := t.amounts(s, t.parents[n])
		for slot, amount := range t.amounts(s, n) {
			if q := t.quantities[slot]; q.extreme {
				above[slot] = max(above[slot], amount)
			} else if !q.inclusive {
				above[slot] += amount
			}
		}
	}
}

func (t *tally) gatherValues(s *sheet, r *reading, slot, thread int) {
	q, weight, workers := t.quantities[slot], 1.0, true
	if q.timed && thread == none {
		switch t.threadRule {
		case leaders:
			workers = false
		case "avg":
			weight = 1 / float64(r.pe.active)
		case "select0":
			thread = 0
		case "max":
			return
		}
	}
	facts := r.of(q.metric, thread)
	for _, metric := range q.plus {
		facts = slices.Concat(facts, r.of(metric, thread))
	}
	for _, f := range facts {
		if f.worker && !workers || q.estimated && !f.estimated || q.where != nil && !q.where(t.code, f.context) {
			continue
		}
		leaf := t.leaf(f.context)
		switch {
		case leaf < 0:
		case q.inclusive:
			for _, n := range t.around(f.context) {
				*t.cell(s, n, slot) += f.amount * weight
			}
		case q.extreme:
			if q.least {
				f.amount = ceiling - f.amount
			}
			cell := t.cell(s, leaf, slot)
			*cell = max(*cell, f.amount)
		default:
			*t.cell(s, leaf, slot) += f.amount * weight
		}
	}
}

// keepLargest lets the thread at hand stand for the PE wherever it has the most so far.
func (t *tally) keepLargest() {
	for _, n := range t.partial.order {
		for slot, amount := range t.amounts(&t.partial, n) {
			if t.quantities[slot].timed {
				cell := t.cell(&t.whole, n, slot)
				*cell = max(*cell, amount)
			}
		}
	}
}

// fold moves a sheet into the rows.
func (t *tally) fold(s *sheet, pe *pe, thread int) {
	for depth := 0; depth <= t.depthBefore(t.limit); depth++ {
		// A thread's sheet makes the rows of threads, and tells the rows above how threads differ.
		own := (depth >= t.threadDepth) == (thread != none)
		spreads := t.overThreads && thread != none && (own || pe.threads[thread].active)
		if !own && !spreads {
			continue
		}
		at := t.placeOf(pe, thread, depth)
		first := t.population(at).pes[0] == pe
		for _, n := range s.order {
			if node := &t.nodes[n]; depth < node.from || depth > node.to || depth >= t.peDepth && !t.wants(node, pe, depth) {
				continue
			}
			stats := t.row(rowKey{n, at})
			for slot, amount := range t.amounts(s, n) {
				one := stat{sum: amount, max: amount, min: amount, count: 1}
				if first {
					one.first = amount
				}
				if own {
					stats[slot].merge(one)
				}
				if spreads {
					stats[len(t.quantities)+slot].merge(one)
				}
			}
		}
	}
	for _, n := range s.order {
		s.used[n] = false
		clear(t.amounts(s, n))
	}
	s.order = s.order[:0]
}

// wants tells whether a row at or below the PE level can be shown, after a first look.
func (t *tally) wants(n *node, pe *pe, depth int) bool {
	switch {
	case t.wanted != nil:
		return n.from >= t.peDepth || t.wanted[n.path]
	case t.wantedPE != nil:
		return t.wantedPE[pe.index] || depth == t.peDepth && n.from < t.peDepth
	}
	return true
}

func (t *tally) row(key rowKey) []stat {
	var index int32
	if key.place != everywhere {
		index = t.placed[key]
	} else if int(key.code) < len(t.plain) {
		index = t.plain[key.code]
	}
	if index == 0 {
		t.keys, t.stats = append(t.keys, key), append(t.stats, make([]stat, t.width)...)
		if index = int32(len(t.keys)); key.place != everywhere {
			t.placed[key] = index
		} else {
			t.plain = append(t.plain, make([]int32, len(t.nodes)-len(t.plain))...)
			t.plain[key.code] = index
		}
	}
	return t.stats[int(index-1)*t.width:][:t.width]
}

// merge takes in the tally of another reader.
func (t *tally) merge(other *tally) {
	nodes := make([]int32, len(other.nodes))
	for n := 1; n < len(nodes); n++ {
		nodes[n] = t.child(nodes[other.parents[n]], other.nodes[n].step, other.nodes[n].level)
	}
	for i, key := range other.keys {
		stats := t.row(rowKey{nodes[key.code], key.place})
		for slot := range stats {
			stats[slot].merge(other.stats[i*t.width+slot])
		}
	}
}
