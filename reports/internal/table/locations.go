package table

import (
	"fmt"
	"slices"

	"pat/internal/text"
	"pat/reports/internal/machine"
)

// location is a part of the machine. Its fields are none where it takes in all.
type location struct{ node, pe, thread int32 }

var everywhere = location{none, none, none}

// nowhere narrows no location: a level that is given it takes its own part away.
var nowhere = &machine.PE{Index: none, Node: &machine.Node{Index: none}}

// threadAt returns the thread that a location stands for: the first of a PE, and none above that.
func (p *plan) threadAt(at location) (*machine.PE, machine.Thread) {
	if at.pe == none && len(p.machine.PEs) > 1 || at == everywhere {
		return nil, machine.Thread{}
	}
	pe := p.machine.PEs[max(at.pe, 0)]
	return pe, pe.Threads[max(at.thread, 0)]
}

func allowedCores(r *row) string {
	_, t := r.plan.threadAt(r.key.location)
	return t.Cores
}

func sharedCores(r *row) string {
	if pe, t := r.plan.threadAt(r.key.location); t.Active {
		if c := r.plan.machine.Crowd(pe.Node, t.Cores); c.Threads > 0 {
			return fmt.Sprintf("%d threads on %s", c.Threads, text.Counted(c.Cores, "core"))
		}
	}
	return ""
}

// innermost returns the last level that narrows a location, and the location without it.
func (p *plan) innermost(at location) (int, location) {
	for _, level := range slices.Backward(p.locations) {
		if wider := p.visible[level].location(at, nowhere, none); wider != at {
			return level, wider
		}
	}
	return none, at
}

func (p *plan) locationStep(d *division, at location) step {
	if !d.byPE() && !d.byThread() {
		return step{label: fmt.Sprintf("nid.%d", at.node), order: at.node, remark: p.machine.Nodes[at.node].Host}
	}
	if !d.byPE() {
		return step{label: fmt.Sprintf("thread.%d", at.thread), order: at.thread}
	}
	number := p.machine.PEs[at.pe].Number
	if d.byThread() {
		return step{label: fmt.Sprintf("pe.%d.th.%d", number, at.thread), order: int32(number)}
	}
	return step{label: fmt.Sprintf("pe.%d", number), order: int32(number)}
}

// population is the PEs of a location.
type population struct {
	pes     []*machine.PE
	threads int // the active ones
}

// locationOf returns the location of a thread, down to a number of location levels.
func (p *plan) locationOf(pe *machine.PE, thread, depth int) location {
	at := everywhere
	for _, level := range p.locations[:depth] {
		at = p.visible[level].location(at, pe, thread)
	}
	return at
}

// populationOf shares the list where it can, since a report has dozens of tables.
func (p *plan) populationOf(pes []*machine.PE) population {
	some := population{pes: pes}
	if p.filter != nil {
		some.pes = slices.DeleteFunc(slices.Clone(pes), func(pe *machine.PE) bool { return !p.reads[pe.Index] })
	}
	for _, pe := range some.pes {
		some.threads += pe.Active
	}
	return some
}

func (p *plan) population(at location) population {
	switch {
	case at.pe != none:
		return population{p.machine.PEs[at.pe : at.pe+1], p.machine.PEs[at.pe].Active}
	case at.node != none:
		return p.nodes[at.node]
	}
	return p.all
}
