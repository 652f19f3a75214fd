package table

// Most columns show a mean or a sum, and never ask how the PEs differ. The values of such a quantity need not go
// through the tree for each PE. They are pooled by context, at one addition each, and go through it once at the end.

import "slices"

// isPoolable tells whether the table needs nothing of a quantity but its sum over all PEs.
func (p *plan) isPoolable(slot int) bool {
	q := p.quantities[slot]
	return q.fromValues() && !q.extreme && !p.isByCause() && !p.isByPartner() && len(p.locations) == 0 && !p.overThreads &&
		(!q.timed || p.threadRule == leaders || p.threadRule == "sum") &&
		(p.peRule == "avg" || p.peRule == "sum") &&
		!slices.ContainsFunc(p.columns, func(c column) bool { return c.slot == slot && c.form.spreads })
}

// pool takes in a quantity of the PE that a reading holds.
func (t *tally) pool(r *reading, slot int) {
	q := t.quantities[slot]
	facts, workers := r.factsOf(q, none), !q.timed || t.threadRule != leaders
	if len(facts) > 0 && t.pools[slot] == nil {
		t.pools[slot] = make([]float64, len(t.code.Contexts))
	}
	sums := t.pools[slot]
	for i := range facts {
		if f := &facts[i]; (workers || !f.worker) && (f.estimated || !q.estimated) {
			sums[f.context] += f.amount
		}
	}
}

func (t *tally) mergePools(other *tally) {
	for slot, sums := range other.pools {
		if t.pools[slot] == nil {
			t.pools[slot] = sums
			continue
		}
		for id, amount := range sums {
			t.pools[slot][id] += amount
		}
	}
}

// drainPools gives the rows their pooled sums, as if one PE had them all.
func (t *tally) drainPools() {
	s := &t.whole
	for slot, sums := range t.pools {
		var facts []fact
		for id, amount := range sums {
			if amount > 0 {
				facts = append(facts, fact{amount: amount, context: int32(id), estimated: true})
			}
		}
		t.enterAll(s, slot, facts, 1, true)
		for _, n := range s.order {
			sum := t.amounts(s, n)[slot]
			t.row(rowKey{n, everywhere})[slot] = stat{sum: sum, max: sum, count: 1}
		}
		s.wipe(len(t.quantities))
	}
}
