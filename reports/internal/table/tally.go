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

func (s *stat) add(amount float64, first bool) {
	if s.count == 0 || amount > s.max {
		s.max = amount
	}
	if s.count == 0 || amount < s.min {
		s.min = amount
	}
	if first {
		s.first = amount
	}
	s.sum += amount
	s.count++
}

func (s *stat) merge(other stat) {
	if s.count == 0 {
		*s = other
	} else if other.count > 0 {
		*s = stat{s.sum + other.sum, max(s.max, other.max), min(s.min, other.min), s.first + other.first, s.count + other.count}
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

// use makes room on a sheet for a new node and those above it.
func (t *tally) use(s *sheet, n int32) {
	if missing := len(t.nodes) - len(s.used); missing > 0 {
		s.used = append(s.used, make([]bool, missing)...)
		s.amounts = append(s.amounts, make([]float64, missing*len(t.quantities))...)
	}
	if n > 0 && !s.used[t.parents[n]] {
		t.use(s, t.parents[n])
	}
	s.used[n], s.order = true, append(s.order, n)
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
}

// rollUp carries a quantity from the leaves of a sheet to the nodes above.
func (t *tally) rollUp(s *sheet, slot int) {
	amounts, count, extreme := s.amounts[slot:], len(t.quantities), t.quantities[slot].extreme
	for _, n := range slices.Backward(s.order[1:]) {
		if amount, above := amounts[int(n)*count], &amounts[int(t.parents[n])*count]; extreme {
			*above = max(*above, amount)
		} else {
			*above += amount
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
	for i := range facts {
		f := &facts[i]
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
			amount, cell := f.amount, t.cell(s, leaf, slot)
			if q.least {
				amount = ceiling - amount
			}
			*cell = max(*cell, amount)
		default:
			if int(leaf) >= len(s.used) || !s.used[leaf] {
				t.use(s, leaf)
			}
			s.amounts[int(leaf)*len(t.quantities)+slot] += f.amount * weight
		}
	}
	if len(facts) > 0 && len(s.order) > 0 && !q.inclusive {
		t.rollUp(s, slot)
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
	count := len(t.quantities)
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
			// With no level of places every node has a row, and need not be fetched.
			if len(t.places) > 0 && !t.hasRow(&t.nodes[n], pe, depth) {
				continue
			}
			// The common case, spelt out since a call costs as much as all the rest.
			var stats []stat
			if depth == 0 && int(n) < len(t.plain) && t.plain[n] != 0 {
				stats = t.stats[int(t.plain[n]-1)*t.width:]
			} else {
				stats = t.row(rowKey{n, at})
			}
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

func (t *tally) hasRow(n *node, pe *pe, depth int) bool {
	return n.from <= depth && depth <= n.to && (depth < t.peDepth || t.wants(n, pe, depth))
}

func (s *sheet) wipe(count int) {
	if len(s.order) > len(s.used)/16 {
		clear(s.used)
		clear(s.amounts)
	} else {
		for _, n := range s.order {
			s.used[n] = false
			clear(s.amounts[int(n)*count:][:count])
		}
	}
	s.order = s.order[:0]
}

// wants tells whether a row at or below the PE level can be shown, after a first look.
func (t *tally) wants(n *node, pe *pe, depth int) bool {
	switch {
	case t.wanted != nil:
		return t.wanted[n.path]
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
