package table

import (
	"fmt"

	"pat/internal/experiment"
)

var (
	phaseTime     = &quantity{metric: experiment.TeamTime, plus: []experiment.Metric{experiment.SerialTime}, timed: true}
	teams         = &quantity{metric: experiment.Teams, own: true}
	teamEntries   = &quantity{metric: experiment.TeamEntries, own: true}
	teamImbalance = &quantity{metric: experiment.TeamImbalance, timed: true}
	teamWork      = &quantity{metric: experiment.TeamWork}
	teamWait      = &quantity{metric: experiment.TeamWait}
	timeInTeams   = &quantity{metric: experiment.TeamWork, plus: []experiment.Metric{experiment.TeamWait}}
)

// phaseStep counts the OpenMP runtime as parallel, since a region's closing barrier lies outside its body.
func phaseStep(c *code, id experiment.ContextID) step {
	if c.sites[id].parallel != none || c.group(id) == experiment.GroupOpenMP {
		return step{label: "PARALLEL"}
	}
	return step{label: "SERIAL"}
}

func regionStep(c *code, id experiment.ContextID) step {
	index := c.sites[id].parallel
	if index == none {
		return blank("(no region)")
	}
	region := c.Parallels[index]
	name := c.Functions[region.Function].Name
	if region.Line == none {
		return step{label: fmt.Sprintf("%s.REGION@%#x", name, region.Address), id: index}
	}
	return step{label: fmt.Sprintf("%s.REGION@li.%d", name, c.Lines[region.Line].Number), id: index}
}
