package table

import (
	"cmp"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// row is a node in a location, with what is needed to compute its cells.
type row struct {
	step
	*arrangement
	key      rowKey
	path     string
	level    int
	division *division // nil for the total
	parent   *row
	children []*row

	stats   []stat
	values  []float64 // what the row shows for each quantity
	running []float64 // the same, with those of the siblings above
	size    float64   // what it is sorted by
	several bool      // a group of more than one function
}

// cell computes a column. The result is nil where the number is unknown or has no meaning.
func (r *row) cell(c column) any {
	if c.text != nil {
		return c.text(r)
	}
	if !r.has(c.of) || c.fromMemory() && !r.plan.code.Run.Ceilings.IsUsable() {
		return nil
	}
	value, known := 0.0, true
	switch {
	case c.per != nil && r.stats[c.perSlot].sum == 0, c.sparse && r.stats[c.slot].sum == 0:
		return nil
	case c.of.least:
		value = ceiling - r.stats[c.slot].max
	case c.of.extreme:
		value = r.stats[c.slot].max
	case c.per != nil:
		value = r.stats[c.slot].sum / r.stats[c.perSlot].sum
	default:
		value, known = c.form.value(r, c.slot)
	}
	switch {
	case !known:
		return nil
	case c.form.percent:
		return 100 * value
	}
	return value / c.scale.divisor
}

// has tells whether a quantity means anything in this row.
func (r *row) has(q *quantity) bool {
	if !q.fromValues() {
		return r.key.code == 0 && (q.ofThread != nil || r.key.thread == none)
	}
	// What was counted with no calling context cannot be shared out among callers.
	return !q.own || !r.plan.counted[r.subject().routine] || !r.within(func(r *row) bool { return r.division.chain }) ||
		r.within(func(r *row) bool { return r.adrift })
}

// estimated tells whether a function's or a loop's own time is an estimate. That of a loop is a part of the
// measured time around it, so it leaves a timed function's row as exact as it was.
func (r *row) estimated() bool {
	// A stray sample beside a wrapper does not spoil a measured time.
	const negligible = 0.02
	if r.plan.showsPath && !r.plan.estimates && r.division.subject {
		return r.stats[r.plan.slot(estimatedPathTime)].sum > negligible*r.stats[r.plan.slot(pathTime)].sum
	}
	if !r.plan.estimates || !r.division.subject || r.division.key() == "gr" || r.division.key() == "ar" {
		return false
	}
	// What was only counted, and took no sample, has an estimate of zero.
	if r.plan.counted[r.routine] && !r.within(func(r *row) bool { return r.adrift }) {
		return true
	}
	estimate, isTimed := estimatedTime, r.plan.timed[r.routine]
	if r.routine.kind == experiment.KindLoop && !isTimed {
		return true
	} else if r.routine.kind == experiment.KindFunction && isTimed && !r.plan.counted[r.routine] {
		estimate = estimatedOutsideLoops
	}
	return r.stats[r.plan.slot(estimate)].sum > negligible*r.stats[r.plan.slot(ownTime)].sum
}

func (r *row) within(is func(*row) bool) bool {
	for ; r.parent != nil; r = r.parent {
		if is(r) {
			return true
		}
	}
	return false
}

// subject returns the row that says what is measured here: a group, a function or a loop.
func (r *row) subject() *row {
	for r.parent != nil && (!r.division.subject || r.blank) {
		r = r.parent
	}
	return r
}

func (r *row) amount(slot int) (float64, bool) { return r.values[slot], true }

func (r *row) share(slot int) (float64, bool) { return r.shareOf(r.values[slot], slot) }

func (r *row) runningShare(slot int) (float64, bool) {
	if r.running == nil {
		return r.share(slot)
	}
	return r.shareOf(r.running[slot], slot)
}

func (r *row) shareOf(amount float64, slot int) (float64, bool) {
	whole := r.wholes[slot]
	if r.plan.settings["percent"] == "relative" {
		whole = cmp.Or(r.parent, r).values[slot]
	}
	return amount / whole, whole > 0
}

// spread describes a quantity over the PEs of the row, or over its threads.
func (r *row) spread(slot int) stat {
	population := r.plan.population(r.key.location)
	if r.plan.overThreads && r.key.thread == none && r.plan.quantities[slot].ofPE == nil {
		return over(r.stats[len(r.plan.quantities)+slot], population.threads)
	}
	return over(r.stats[slot], len(population.pes))
}

func (r *row) imbalance(slot int) (float64, bool) {
	s := r.spread(slot)
	known := r.parent != nil && !r.several && s.count > 1
	if r.subject().group == experiment.GroupMPISync {
		return max(s.mean()-s.min, 0), known
	}
	return max(s.max-s.mean(), 0), known
}

func (r *row) imbalancePercent(slot int) (float64, bool) {
	s := r.spread(slot)
	imbalance, known := r.imbalance(slot)
	if r.subject().group == experiment.GroupMPISync {
		return imbalance / s.mean(), known && s.sum > 0
	}
	return imbalance / s.max * float64(s.count) / float64(s.count-1), known && s.max > 0
}

// evaluate fills in the values of a row and those below it.
func (r *row) evaluate() {
	for _, child := range r.children {
		child.evaluate()
	}
	if r.division != nil && (r.division.key() == "ct" || r.division.key() == "ar") && !r.blank {
		r.keepOwn()
	}
	r.values = make([]float64, len(r.plan.quantities))
	for slot := range r.values {
		s := over(r.stats[slot], len(r.plan.population(r.key.location).pes))
		r.values[slot] = combine(r.plan.peRule, s)
	}
	if len(r.children) > 0 && r.plan.ruleFor(r.children[0].division) != "" {
		r.regroup(r.plan.ruleFor(r.children[0].division))
	}
}

// keepOwn gives a row of a call tree the calls of its (exclusive) part.
func (r *row) keepOwn() {
	own := make([]stat, len(r.stats))
	for _, child := range r.children {
		if child.blank && child.label == document.Exclusive {
			own = child.stats
		}
	}
	for slot := range r.stats {
		if r.plan.quantities[slot%len(r.plan.quantities)].own {
			r.stats[slot] = own[slot]
		}
	}
}

func (r *row) regroup(rule string) {
	first := slices.MinFunc(r.children, byName)
	for slot, q := range r.plan.quantities {
		var s stat
		for _, child := range r.children {
			value := child.values[slot]
			s.merge(stat{sum: value, max: value, count: 1})
		}
		if s.first = first.values[slot]; first.has(q) {
			r.values[slot] = combine(rule, s)
		}
	}
}

func byName(a, b *row) int {
	return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.key.thread, b.key.thread), cmp.Compare(a.label, b.label),
		cmp.Compare(a.remark, b.remark), cmp.Compare(a.group, b.group), cmp.Compare(a.id, b.id))
}
