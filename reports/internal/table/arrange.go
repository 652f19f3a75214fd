package table

import (
	"cmp"
	"slices"
)

// arrangement is a finished tally as a tree of the rows to show, in their order.
type arrangement struct {
	plan    *plan
	total   *row
	columns []column  // those of the plan that have data
	wholes  []float64 // for each quantity, what is 100%
	trimmed bool      // a threshold above zero left something out
}

func (t *tally) arrange() *arrangement {
	a := &arrangement{plan: t.plan}
	a.link(t)
	a.total.evaluate()
	a.wholes = a.total.values
	if t.settings["percent"] == "largest" && len(a.total.children) > 0 {
		a.wholes = make([]float64, len(a.wholes))
		for _, child := range a.total.children {
			for slot, value := range child.values {
				a.wholes[slot] = max(a.wholes[slot], value)
			}
		}
	}
	a.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool {
		return c.text == nil && !a.total.holds(c) &&
			(c.absent == dropped || c.absent == keptIfTraced && isSampled(t.code.Experiment))
	})
	a.choose(a.total, false)
	return a
}

// holds tells whether any PE of the row has data for a column.
func (r *row) holds(c column) bool {
	return c.text == nil && (r.stats[c.slot].max > 0 || c.per != nil && r.stats[c.perSlot].max > 0)
}

// link makes the rows and hangs each below its parent.
func (a *arrangement) link(t *tally) {
	rows := make(map[rowKey]*row, len(t.keys))
	all := make([]row, len(t.keys))
	for i, key := range t.keys {
		n := &t.nodes[key.code]
		all[i] = row{step: n.step, arrangement: a, key: key, path: n.path, level: n.level, stats: t.row(key)}
		rows[key] = &all[i]
	}
	a.total = &all[0]
	for i := 1; i < len(all); i++ {
		r := &all[i]
		above := rowKey{t.parents[r.key.code], r.key.location}
		if level, location := t.innermost(r.key.location); level > r.level {
			r.level, above = level, rowKey{r.key.code, location}
			r.step = t.locationStep(t.visible[level].division, r.key.location)
		}
		// A first look may have left the parent out.
		if r.division, r.parent = t.visible[r.level].division, rows[above]; r.parent != nil {
			r.parent.children = append(r.parent.children, r)
		}
	}
}

// choose keeps the children of a row that are to be shown, sorts them, and goes on below.
// In a chain of callers or callees, all that follows a row that a selector matched is kept.
// It returns false when the selectors below have left nothing, so that the row leads nowhere.
func (a *arrangement) choose(r *row, matched bool) bool {
	if len(r.children) == 0 {
		return true
	}
	level := a.plan.visible[r.children[0].level]
	matched = matched && r.division == level.division
	if level.location == nil {
		r.children = slices.DeleteFunc(r.children, (*row).empty)
	} else if level.key() == "pe" {
		a.addIdlePEs(r)
	}
	r.several = level.key() == "fu" && len(r.children) > 1 && r.division != nil && r.division.key() == "gr"
	alone := len(r.children) == 1 && r.children[0].blank
	if (level.name != "" || level.pattern != nil) && !matched {
		r.children = slices.DeleteFunc(r.children, func(child *row) bool { return !child.passes(level.selector) })
		if len(r.children) == 0 {
			return level.negated
		}
	}
	if alone && len(r.children) == 1 {
		r.children = r.children[0].children
		return a.choose(r, false)
	}
	if level.location == nil {
		r.children = slices.DeleteFunc(r.children, a.belowThreshold)
	}
	a.sort(r.children)
	if level.picks() {
		r.children = pick(level.selector, r.children)
	}
	if a.plan.settings["sort_by_"+level.key()] == "yes" {
		slices.SortFunc(r.children, byName)
	}
	before := len(r.children)
	r.children = slices.DeleteFunc(r.children, func(child *row) bool {
		return !a.choose(child, matched || level.chain && !level.negated && level.matches(child))
	})
	running := make([]float64, len(r.values))
	for _, child := range r.children {
		for slot, value := range child.values {
			running[slot] += value
		}
		child.running = slices.Clone(running)
	}
	return len(r.children) > 0 || before == 0
}

// empty tells whether nothing at or below a row has data.
func (r *row) empty() bool {
	return !slices.ContainsFunc(r.columns, r.holds) &&
		!slices.ContainsFunc(r.children, func(child *row) bool { return !child.empty() })
}

// addIdlePEs gives a row to the PEs that never reached r, since they may be its minimum or its median.
func (a *arrangement) addIdlePEs(r *row) {
	pes, sibling := a.plan.population(r.key.location).pes, r.children[0]
	if len(r.children) == len(pes) {
		return
	}
	present := map[int32]bool{}
	for _, child := range r.children {
		present[child.key.pe] = true
	}
	stats, values := make([]stat, len(r.stats)), make([]float64, len(r.values))
	for _, pe := range pes {
		if !present[pe.Index] && int(r.key.thread) < len(pe.Threads) {
			idle := *sibling
			idle.key.pe, idle.stats, idle.values, idle.children = pe.Index, stats, values, nil
			idle.step = a.plan.locationStep(idle.division, idle.key.location)
			r.children = append(r.children, &idle)
		}
	}
}

func (a *arrangement) belowThreshold(r *row) bool {
	for _, c := range a.columns {
		if !c.limited || !r.has(c.of) || r.hasOpenWait() {
			continue
		}
		value, _ := r.cell(c).(float64)
		if c.form == shareForm && a.wholes[c.slot] > 0 {
			value = 100 * r.values[c.slot] / a.wholes[c.slot]
		}
		if value <= c.threshold {
			a.trimmed = a.trimmed || c.threshold > 0
			return true
		}
	}
	return false
}

// sort puts the rows with the most in the first column of numbers first.
func (a *arrangement) sort(rows []*row) {
	first := slices.IndexFunc(a.columns, func(c column) bool { return c.text == nil })
	if first == none {
		return
	}
	c := a.columns[first]
	if c.form == shareForm || c.form == runningForm {
		c.form = plainForm
	}
	for _, r := range rows {
		r.size, _ = r.cell(c).(float64)
	}
	slices.SortFunc(rows, func(a, b *row) int {
		if a.size != b.size {
			return cmp.Compare(b.size, a.size)
		}
		return byName(a, b)
	})
}
