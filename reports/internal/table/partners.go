package table

import (
	"fmt"
	"slices"

	"pat/internal/experiment"
)

// WaitCauses is the name of the table of the ranks and functions that others waited for. Package advice makes it.
const WaitCauses = "mpi_wait_causes"

// IsOfWaitCauses tells whether the spec asks for that table.
func (s *Spec) IsOfWaitCauses() bool { return s.Preset.Name() == WaitCauses }

const needsExchanges = "It takes a run of an MPI program that sends and receives messages, made by this release of Pat."

var (
	messageWait  = ofMetric(experiment.LateSender, experiment.LateReceiver)
	exchangeTime = ofMetric(experiment.LateSender, experiment.LateReceiver, experiment.TransferTime)
)

func (p *plan) isByPartner() bool {
	return slices.ContainsFunc(p.visible, func(l level) bool { return l.key() == "pa" })
}

// noPartner is for the contexts that have none.
func noPartner(*code, experiment.ContextID) step { return blank("(no partner)") }

// partnerStep depends on the PE at hand, since a context only says how far off the partner is.
func (t *tree) partnerStep(id experiment.ContextID) step {
	if t.partners[id] == none {
		return noPartner(t.code, id)
	}
	partner := experiment.Partner(t.pe, t.partners[id])
	return step{label: fmt.Sprintf("for.%d", partner), order: int32(partner)}
}

func hasPartners(e *experiment.Experiment) bool {
	return slices.ContainsFunc(e.Contexts, func(c experiment.Context) bool { return c.Kind == experiment.KindPartner })
}
