package table

import (
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

func isRegion(c *code, id experiment.ContextID) bool {
	return c.Contexts[id].Kind == experiment.KindRegion
}

func inRegion(c *code, id experiment.ContextID) bool { return c.sites[id].region != none }

func regionSteps(c *code, id experiment.ContextID, show frameParts) (steps []step) {
	for region := c.sites[id].region; region != none; region = c.sites[c.Contexts[region].Parent].region {
		steps = append(steps, step{label: c.Labels[c.Contexts[region].Ref], group: experiment.GroupUser})
	}
	if len(steps) == 0 {
		return []step{blank("(no region)")}
	}
	slices.Reverse(steps)
	return show.end(steps, document.Exclusive)
}
