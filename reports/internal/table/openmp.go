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
	return step{label: RegionName(c.Experiment, index), id: index}
}

// RegionName names one of an experiment's Parallels.
func RegionName(e *experiment.Experiment, index int32) string {
	region := e.Parallels[index]
	function := e.Functions[region.Function].Name
	if region.Line == none {
		return fmt.Sprintf("%s.REGION@%#x", function, region.Address)
	}
	return fmt.Sprintf("%s.REGION@li.%d", function, e.Lines[region.Line].Number)
}
