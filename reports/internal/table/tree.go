package table

import (
	"fmt"
	"slices"

	"pat/internal/experiment"
)

// tree holds the nodes that a table's code levels make. It grows as contexts with values turn up,
// so contexts without any cost nothing. Node 0 is the total, and a parent precedes its children.
type tree struct {
	*plan
	nodes     []node
	parents   []int32 // apart from the nodes, since the hottest loops read only this
	index     map[nodeKey]int32
	leaves    []int32   // for each context: its leaf plus one, 0 until known, or none when it is not taken
	enclosing [][]int32 // answers of around, by context; nil until known

	causeLeaves map[causeKey]int32 // nil without a level of causes
	partners    []int32            // the innermost of each context; nil without a level of partners
	pe          int                // the number of the PE at hand
}

type node struct {
	step
	level    int    // index in plan.visible
	from, to int    // the depths of the locations in which it has a row
	path     string // only where there are two readings
}

type nodeKey struct {
	parent int32
	step
}

func newTree(p *plan) tree {
	t := tree{plan: p, index: map[nodeKey]int32{}, parents: []int32{none}}
	t.nodes = []node{{step: step{label: "Total"}, level: none, to: p.depthAfter(none)}}
	if p.isByCause() {
		t.causeLeaves = map[causeKey]int32{}
	}
	if p.isByPartner() {
		t.partners = p.code.Innermost(experiment.KindPartner)
	}
	return t
}

func (t *tree) leaf(id experiment.ContextID) int32 {
	if t.partners != nil && t.partners[id] != none {
		return t.grow(id, experiment.Samples) - 1
	}
	if t.leaves == nil { // most tables of a report get no values
		t.leaves = make([]int32, len(t.code.Contexts))
	}
	if t.leaves[id] == 0 {
		t.leaves[id] = t.grow(id, experiment.Samples)
	}
	return t.leaves[id] - 1
}

// grow returns what leaves holds for a context. The metric matters only to a level of causes.
func (t *tree) grow(id experiment.ContextID, metric experiment.Metric) int32 {
	if !t.takes(id) {
		return none
	}
	leaf := int32(0)
	for i, level := range t.visible[:min(t.limit, len(t.visible))] {
		if level.key() == "wc" {
			leaf = t.child(leaf, causeStep(metric), i)
		} else if level.key() == "pa" {
			leaf = t.child(leaf, t.partnerStep(id), i)
		} else if level.steps != nil {
			for _, s := range level.steps(t.code, id, t.show) {
				leaf = t.child(leaf, s, i)
			}
		}
	}
	return leaf + 1
}

func (t *tree) child(parent int32, s step, level int) int32 {
	id, known := t.index[nodeKey{parent, s}]
	if known {
		return id
	}
	n := node{step: s, level: level, from: t.depthBefore(level), to: t.depthAfter(level)}
	if t.visible[level].chain && !s.blank {
		n.to = n.from
	}
	if t.limit != never || t.wanted != nil {
		// A blank row that stands alone is spliced out, so it goes by its parent's path. So do those below the PEs.
		if n.path = t.nodes[parent].path; !s.blank && n.from < t.peDepth {
			n.path += fmt.Sprintf("\x00%s\x00%d", s.label, s.id)
		}
	}
	id = int32(len(t.nodes))
	t.nodes, t.parents, t.index[nodeKey{parent, s}] = append(t.nodes, n), append(t.parents, parent), id
	return id
}

// around returns the nodes that an inclusive value goes to: those of its context and of the contexts above, each once.
func (t *tree) around(id experiment.ContextID) []int32 {
	if t.enclosing == nil {
		t.enclosing = make([][]int32, len(t.code.Contexts))
	}
	if t.enclosing[id] == nil {
		t.enclosing[id] = t.findAround(id)
	}
	return t.enclosing[id]
}

func (t *tree) findAround(id experiment.ContextID) []int32 {
	nodes := []int32{}
	// Start-up code, and the root, hold nothing but their own values.
	if parent := t.code.Contexts[id].Parent; parent != none && t.code.sites[parent].started {
		nodes = slices.Clip(t.around(parent))
	}
	for n := t.leaf(id); n >= 0 && !slices.Contains(nodes, n); n = t.parents[n] {
		nodes = append(nodes, n)
	}
	return nodes
}
