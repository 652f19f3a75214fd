package table

// A table with a level of PEs has a row for every node in every PE, though thresholds and selectors will show only a few.
// In a large job a first reading therefore finds out which those are, and the second keeps only them.

import (
	"slices"

	"pat/reports/internal/machine"
)

// manyPEs is the size of job from which a second reading costs less than a row for every node in every PE.
const manyPEs = 256

// firstLook returns the plan for a reading that only finds out which rows will be shown, or nil if none is needed.
// It stops above the PEs where thresholds will drop most of the code, and below them where a selector will drop most PEs.
func (p *plan) firstLook() *plan {
	if p.peDepth == never || !p.needsValues() || p.regroups() {
		return nil
	}
	at := p.locations[p.peDepth-1]
	look := *p
	switch {
	case slices.ContainsFunc(p.visible[:at], func(l level) bool { return l.steps != nil && l.key() != "gr" }):
		look.limit = at
	case at+1 < len(p.visible) && p.visible[at].source != "":
		look.limit = at + 1
	default:
		return nil
	}
	return &look
}

// learn narrows the plan to the rows that a first look showed.
func (p *plan) learn(look *plan, total *row) {
	wanted, wantedPE := map[string]bool{}, map[int32]bool{}
	var visit func(r *row)
	visit = func(r *row) {
		wanted[r.path], wantedPE[r.key.pe] = true, true
		for _, child := range r.children {
			visit(child)
		}
	}
	visit(total)
	if look.limit == p.locations[p.peDepth-1] {
		p.wanted = wanted
	} else {
		p.wantedPE = wantedPE
	}
}

// wants tells whether a row at or below the PE level can be shown, after a first look.
func (t *tally) wants(n *node, pe *machine.PE, depth int) bool {
	switch {
	case t.wanted != nil:
		return t.wanted[n.path]
	case t.wantedPE != nil:
		return t.wantedPE[pe.Index] || depth == t.peDepth && n.from < t.peDepth
	}
	return true
}
