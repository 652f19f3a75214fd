package table

import (
	"fmt"
	"slices"

	"pat/internal/text"
	"pat/reports/internal/machine"
)

// place is a part of the machine. Its fields are none where it takes in all.
type place struct{ node, pe, thread int32 }

var everywhere = place{none, none, none}

// nowhere narrows no place: a level that is given it takes its own part away.
var nowhere = &machine.PE{Index: none, Node: &machine.Node{Index: none}}

// threadAt returns the thread that a place stands for: the first of a PE, and none above that.
func (p *plan) threadAt(at place) (*machine.PE, machine.Thread) {
	if at.pe == none && len(p.machine.PEs) > 1 || at == everywhere {
		return nil, machine.Thread{}
	}
	pe := p.machine.PEs[max(at.pe, 0)]
	return pe, pe.Threads[max(at.thread, 0)]
}

func allowedCores(r *row) string {
	_, t := r.plan.threadAt(r.key.place)
	return t.Cores
}

func sharedCores(r *row) string {
	if pe, t := r.plan.threadAt(r.key.place); t.Active {
		if c := r.plan.machine.Crowd(pe.Node, t.Cores); c.Threads > 0 {
			return fmt.Sprintf("%d threads on %s", c.Threads, text.Counted(c.Cores, "core"))
		}
	}
	return ""
}

// innermost returns the last level that narrows a place, and the place without it.
func (p *plan) innermost(at place) (int, place) {
	for _, level := range slices.Backward(p.places) {
		if wider := p.visible[level].place(at, nowhere, none); wider != at {
			return level, wider
		}
	}
	return none, at
}

func (p *plan) placeStep(d *division, at place) step {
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

// population is the PEs of a place.
type population struct {
	pes     []*machine.PE
	threads int // the active ones
}

// placeOf returns the place of a thread, down to a number of place levels.
func (p *plan) placeOf(pe *machine.PE, thread, depth int) place {
	at := everywhere
	for _, level := range p.places[:depth] {
		at = p.visible[level].place(at, pe, thread)
	}
	return at
}

func (p *plan) population(at place) population {
	switch {
	case at.pe != none:
		return population{p.machine.PEs[at.pe : at.pe+1], p.machine.PEs[at.pe].Active}
	case at.node != none:
		return p.nodes[at.node]
	}
	return p.all
}
