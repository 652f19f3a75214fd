package table

import "slices"

// sheet holds an amount for each node and quantity.
type sheet struct {
	amounts []float64
	used    []bool
	order   []int32 // the used nodes; a parent precedes its children
}

// use marks a node and those above it.
func (s *sheet) use(n int32, parents []int32) {
	first := len(s.order)
	for ; n != none && !s.used[n]; n = parents[n] {
		s.used[n], s.order = true, append(s.order, n)
	}
	slices.Reverse(s.order[first:])
}

// useAll marks every node. Where most would be anyway, that spares a mispredicted branch for each,
// and the rows are then visited in the order of their memory.
func (t *tally) useAll(s *sheet) {
	t.fit(s)
	s.order = slices.Grow(s.order[:0], len(s.used))[:len(s.used)]
	for n := range s.used {
		s.used[n], s.order[n] = true, int32(n)
	}
}

// fit makes room on a sheet for the nodes that are new.
func (t *tally) fit(s *sheet) {
	if missing := len(t.nodes) - len(s.used); missing > 0 {
		s.used = append(s.used, make([]bool, missing)...)
		s.amounts = append(s.amounts, make([]float64, missing*len(t.quantities))...)
	}
}

func (t *tally) cell(s *sheet, n int32, slot int) *float64 {
	t.fit(s)
	s.use(n, t.parents)
	return &s.amounts[int(n)*len(t.quantities)+slot]
}

func (t *tally) amounts(s *sheet, n int32) []float64 {
	return s.amounts[int(n)*len(t.quantities):][:len(t.quantities)]
}

// gather sums one thread, or the whole PE, on a sheet.
func (t *tally) gather(s *sheet, r *reading, thread int) {
	for slot, q := range t.quantities {
		switch {
		case t.pooled[slot]:
			if thread == none {
				t.pool(r, slot)
			}
		case q.fromValues():
			t.gatherValues(s, r, slot, thread)
		case q.ofPE != nil && thread == none:
			*t.cell(s, 0, slot) = q.ofPE(r.pe)
		case q.ofThread != nil && (thread != none || q.leading):
			*t.cell(s, 0, slot) = q.ofThread(r.pe.Threads[max(thread, 0)].Thread)
		case q.ofThread != nil:
			for _, each := range r.pe.Threads {
				*t.cell(s, 0, slot) += q.ofThread(each.Thread)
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
			weight = 1 / float64(r.pe.Active)
		case "select0":
			thread = 0
		case "max":
			return
		}
	}
	if t.causeLeaves != nil && q.metric.IsCause() {
		t.enterCauses(s, r, slot, thread)
		return
	}
	t.enterAll(s, slot, r.factsOf(q, thread), weight, workers)
}

// enterAll puts facts on a sheet, each in its own node and in those above.
func (t *tally) enterAll(s *sheet, slot int, facts []fact, weight float64, workers bool) {
	q := t.quantities[slot]
	// With a level of locations, a node that is used for nothing would cost a row.
	if len(t.locations) == 0 && len(s.order) < len(t.nodes) && len(facts) > len(t.nodes)/8 {
		t.useAll(s)
	}
	isPlain, isChoosy := !q.inclusive && !q.extreme, q.estimated || q.where != nil
	leaves, used, amounts, count := t.leaves, s.used, s.amounts, len(t.quantities)
	for i := range facts {
		f := &facts[i]
		if f.worker && !workers || isChoosy && !q.takes(t.code, f) {
			continue
		}
		// The common case, spelt out since a call costs as much as all the rest.
		leaf := none
		if uint(f.context) < uint(len(leaves)) {
			leaf = int(leaves[f.context] - 1)
		}
		if isPlain && uint(leaf) < uint(len(used)) && used[leaf] {
			amounts[leaf*count+slot] += f.amount * weight
		} else {
			t.enter(s, slot, f, weight)
			leaves, used, amounts = t.leaves, s.used, s.amounts
		}
	}
	if len(facts) > 0 && len(s.order) > 0 && !q.inclusive {
		t.rollUp(s, slot)
	}
}

// enter puts one fact on a sheet.
func (t *tally) enter(s *sheet, slot int, f *fact, weight float64) {
	switch q, leaf := t.quantities[slot], t.leaf(f.context); {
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
		*t.cell(s, leaf, slot) += f.amount * weight
	}
}

// rollUp carries a quantity from the leaves of a sheet to the nodes above.
func (t *tally) rollUp(s *sheet, slot int) {
	amounts, count, extreme, parents := s.amounts[slot:], len(t.quantities), t.quantities[slot].extreme, t.parents
	for i := len(s.order) - 1; i > 0; i-- {
		n := s.order[i]
		if amount, above := amounts[int(n)*count], &amounts[int(parents[n])*count]; extreme {
			*above = max(*above, amount)
		} else {
			*above += amount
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
