package table

import (
	"cmp"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/machine"
)

// plan is a spec bound to an experiment.
//
// Levels divide either the code or the machine, in any order. The two are kept apart: the code levels
// alone make a tree of nodes, the location levels alone make a location, and a row is a node in a location.
// So a value costs one look-up, from its context to a leaf of the tree, whatever the levels are.
type plan struct {
	*Spec
	code       *code
	machine    *machine.Machine
	columns    []column
	visible    []level
	quantities []*quantity
	pooled     []bool           // for each of them: see pool.go
	showsPath  bool             // they include pathTime and estimatedPathTime
	estimates  bool             // the quantities include ownTime, estimatedTime and estimatedOutsideLoops
	counted    map[routine]bool // what has calls with no calling context; known once the values are read
	timed      map[routine]bool // and what has calls with one
	doubts     map[doubt]bool   // likewise

	locations   []int  // the indexes in visible of the location levels
	peDepth     int    // the number of location levels that takes in the PE level, if there is one
	threadDepth int    // likewise
	overThreads bool   // imbalance is taken over threads
	threadRule  string // how threads make up a PE
	peRule      string // how PEs make up a row

	reads    []bool // for each PE, whether filter_input lets it in
	all      population
	nodes    []population
	limit    int             // levels from this one on are left out, in a first look
	wanted   map[string]bool // the paths of the nodes that a first look showed
	wantedPE map[int32]bool  // or its PEs
}

const (
	never   = 1 << 20
	leaders = "" // the threadRule that leaves out OpenMP workers
)

func newPlan(s *Spec, c *code, m *machine.Machine) *plan {
	// A sampling run counts only the calls that the runtime wraps, which would leave a preset's Calls nearly empty.
	if isSampled(c.Experiment) && !s.ownColumns && s.columns[0].of != calls {
		sampled := *s
		sampled.columns = slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool { return c.of == calls })
		s = &sampled
	}
	p := &plan{Spec: s, code: c, machine: m, peDepth: never, threadDepth: never, limit: never}
	for _, column := range s.columns {
		p.bind(column)
	}
	if p.wantsEvents() {
		events, _ := findItem("ev")
		p.bind(column{item: events, form: plainForm})
	}
	p.headEvents()
	if slices.ContainsFunc(p.quantities, func(q *quantity) bool { return q.fromValues() && q.metric == experiment.Time }) {
		p.estimates, p.quantities = true, append(p.quantities, ownTime, estimatedTime, estimatedOutsideLoops)
	}
	if p.showsPath = slices.Contains(p.quantities, pathTime); p.showsPath {
		p.quantities = append(p.quantities, estimatedPathTime)
	}
	p.arrangeLevels()
	p.peRule = cmp.Or(p.settings["aggr_pe"], p.settings["aggr_pe.th"], "avg")
	for slot := range p.quantities {
		p.pooled = append(p.pooled, p.isPoolable(slot))
	}
	p.reads, p.nodes = make([]bool, len(m.PEs)), make([]population, len(m.Nodes))
	for i, pe := range m.PEs {
		p.reads[i] = s.filter == nil || s.filter(pe.Number) != 0
	}
	p.all = p.populationOf(m.PEs)
	for i, node := range m.Nodes {
		p.nodes[i] = p.populationOf(node.PEs)
	}
	return p
}

func (p *plan) bind(c column) {
	if c.sampled != "" && isSampled(p.code.Experiment) {
		c.item, _ = findItem(c.sampled)
	}
	if c.family != nil {
		if c.key() == "P" && !p.counters {
			return
		}
		for _, member := range c.family(p.code.Experiment) {
			if member.plain() || c.form == plainForm {
				p.bind(column{item: member, form: c.form})
			}
		}
		return
	}
	// In a sampling run ti and sa are the same.
	if !slices.ContainsFunc(p.columns, func(other column) bool { return other.item == c.item && other.form == c.form }) {
		c.slot, c.perSlot = p.slot(c.of), p.slot(c.per)
		p.columns = append(p.columns, c)
	}
}

func (p *plan) slot(q *quantity) int {
	if q != nil && !slices.Contains(p.quantities, q) {
		p.quantities = append(p.quantities, q)
	}
	return slices.Index(p.quantities, q)
}

func (p *plan) arrangeLevels() {
	var firstHidden, firstVisible *division
	p.threadRule = p.settings["aggr_th"]
	for _, l := range p.levels {
		if l.byThread() {
			p.threadRule = cmp.Or(p.threadRule, "sum")
		}
		if l.hidden {
			if l.byPE() || l.byThread() {
				firstHidden = cmp.Or(firstHidden, l.division)
			}
			continue
		}
		if l.location != nil {
			p.locations = append(p.locations, len(p.visible))
		}
		if l.byPE() {
			p.peDepth, firstVisible = len(p.locations), cmp.Or(firstVisible, l.division)
		}
		if l.byThread() {
			p.threadDepth, firstVisible = len(p.locations), cmp.Or(firstVisible, l.division)
		}
		p.visible = append(p.visible, l)
	}
	over := cmp.Or(firstHidden, firstVisible)
	p.overThreads = over != nil && over.byThread()
}

// depthBefore counts the location levels above a level.
func (p *plan) depthBefore(level int) int {
	depth, _ := slices.BinarySearch(p.locations, level)
	return depth
}

// depthAfter counts those down to the next code level.
func (p *plan) depthAfter(level int) int {
	for level++; level < len(p.visible) && p.visible[level].location != nil; {
		level++
	}
	return p.depthBefore(level)
}

// takes tells whether the table has any use for a context.
func (p *plan) takes(id experiment.ContextID) bool {
	if id == p.code.probes {
		return p.settings["overhead"] == "include"
	}
	switch p.settings["messages"] {
	case "sent":
		return p.code.role(id) != collective
	case "collective":
		return p.code.role(id) == collective
	}
	return true
}

func (p *plan) needsValues() bool { return slices.ContainsFunc(p.quantities, (*quantity).fromValues) }

// ruleFor returns how a level's rows make up the row above, where that is done after the reading.
func (p *plan) ruleFor(d *division) string {
	if d.byPE() || d.byThread() {
		return ""
	}
	return p.settings["aggr_"+d.key()]
}

func (p *plan) regroups() bool {
	return slices.ContainsFunc(p.visible, func(l level) bool { return p.ruleFor(l.division) != "" })
}
