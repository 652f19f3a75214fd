package table

import (
	"pat/internal/experiment"
)

// phaseStep counts the OpenMP runtime as parallel, since a region's closing barrier lies outside its body.
func phaseStep(c *code, id experiment.ContextID) step {
	if c.sites[id].parallel != none || c.owners.Group(id) == experiment.GroupOpenMP {
		return step{label: "PARALLEL"}
	}
	return step{label: "SERIAL"}
}

func regionStep(c *code, id experiment.ContextID) step {
	index := c.sites[id].parallel
	if index == none {
		return blank("(no region)")
	}
	return step{label: c.Name(experiment.Context{Kind: experiment.KindParallel, Ref: index}), id: index}
}
