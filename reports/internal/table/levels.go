package table

import (
	"fmt"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
)

// division is a choice for -b. It divides either the code, by steps, or the machine, by location.
type division struct {
	names    string // the short name, then its aliases
	heading  string
	about    string
	steps    func(c *code, id experiment.ContextID, show frameParts) []step
	location func(p location, pe *machine.PE, thread int) location
	chain    bool // gives any number of steps, and a blank one last
	subject  bool // its rows say what was measured, and those below only divide that
}

var divisions = slices.Concat([]*division{
	{names: "gr group", heading: "Group", about: "the function's group, such as USER or MPI", steps: one(groupStep),
		subject: true},
	{names: "fu function", heading: "Function", about: "function or API region", steps: one((*code).frameStep), subject: true},
	{names: "so source", heading: "Source", about: "source file", steps: one(sourceStep)},
	{names: "li line", heading: "Line", about: "source line", steps: one(lineStep)},
	{names: "lo loop", heading: "Loop", about: "the innermost loop of the function", steps: one(innerLoopStep), subject: true},
	{names: "ph phase", heading: "Phase", about: "inside OpenMP parallel regions, or outside them", steps: one(phaseStep)},
	{names: "re region", heading: "Region", about: "the innermost OpenMP parallel region", steps: one(regionStep),
		subject: true},
	{names: "ar api_region", heading: "Region", about: "API regions, from the outermost inwards", steps: regionSteps, chain: true,
		subject: true},
	{names: "ca callers", heading: "Caller", about: "callers, from the nearest outwards", steps: callerSteps, chain: true},
	{names: "ct calltree", heading: "Calltree", about: "call tree, from main inwards", steps: treeSteps, chain: true,
		subject: true},
	{names: "fi file", heading: "File Name", about: "the file that was read or written", steps: one(fileStep)},
	{names: "de destination", heading: "Destination", about: "the PE that a message was sent to", steps: one(peerStep)},
	{names: "pa partner", heading: "Partner", about: "the PE that a send or a receive was waiting for", steps: one(noPartner)},
	{names: "sz size", heading: "Message Size", about: "the size bin of a message", steps: one(sizeStep)},
	{names: "st stack", heading: "Stack", about: "whether the stack is whole, or why it was cut", steps: one(cutStep)},
	{names: "uf user_function", heading: "Function", about: "the nearest function of the user's own code",
		steps: one(userFunctionStep), subject: true},
	{names: "cs call_site", heading: "Call Site", about: "the line of that function, and the library routine that it called",
		steps: one(callSiteStep)},
	{names: "pf python_function", heading: "Python Function", about: "the nearest Python function", steps: one(pythonFunctionStep),
		subject: true},
	{names: "pl python_line", heading: "Line", about: "the line of that function", steps: one(pythonLineStep)},
	{names: "po own_line", heading: "Line", about: "the nearest Python line outside installed packages", steps: one(ownLineStep),
		subject: true},
	{names: "pk package_function", heading: "Python Function", about: "the nearest Python function, if that is below such a line",
		steps: one(packageFunctionStep)},
	{names: "wc cause", heading: "Cause", about: "why a thread was off the CPU", steps: one(noCause)},
	{names: "lh holder", heading: "Holder", about: "the code that held a lock, with the line that released it",
		steps: one(holderStep)},
	{names: "pe", heading: "PE", about: "MPI rank, or the one process of a serial run",
		location: func(p location, pe *machine.PE, _ int) location { p.pe = pe.Index; return p }},
	{names: "th thread", heading: "Thread", about: "thread, numbered within its PE",
		location: func(p location, _ *machine.PE, thread int) location { p.thread = int32(thread); return p }},
	{names: "pe.th", heading: "PE.Thread", about: "each thread of each PE",
		location: func(p location, pe *machine.PE, thread int) location {
			p.pe, p.thread = pe.Index, int32(thread)
			return p
		}},
	{names: "ni node nn", heading: "Node Id", about: "node, with its host name",
		location: func(p location, pe *machine.PE, _ int) location { p.node = pe.Node.Index; return p }},
	{names: "to total", heading: "Total", about: "the total alone"},
}, deviceDivisions)

func (d *division) key() string { return firstWord(d.names) }

func (d *division) byPE() bool     { return d.key() == "pe" || d.key() == "pe.th" }
func (d *division) byThread() bool { return d.key() == "th" || d.key() == "pe.th" }

// frameParts is what callers and call trees show.
type frameParts struct {
	source, line, loops bool
	depth               int // 0 for all
}

// end cuts a chain to its depth, and gives it its blank step.
func (show frameParts) end(steps []step, label string) []step {
	if show.depth > 0 && len(steps) > show.depth {
		return append(steps[:show.depth], blank("(further)"))
	}
	return append(steps, blank(label))
}

func one(find func(*code, experiment.ContextID) step) func(*code, experiment.ContextID, frameParts) []step {
	return func(c *code, id experiment.ContextID, _ frameParts) []step { return []step{find(c, id)} }
}

func groupStep(c *code, id experiment.ContextID) step {
	return step{label: c.owners.Group(id), group: c.owners.Group(id)}
}

func sourceStep(c *code, id experiment.ContextID) step {
	if line, known := c.line(id); known {
		return step{label: line.File}
	}
	return blank("(no source)")
}

func lineStep(c *code, id experiment.ContextID) step {
	line, known := c.line(id)
	if !known {
		return blank("(no line)")
	}
	s := step{label: fmt.Sprintf("line.%d", line.Number), order: int32(line.Number)}
	if inline := c.sites[id].inline; inline != none {
		s.remark = "in " + c.Functions[inline].Name
	}
	return s
}

func innerLoopStep(c *code, id experiment.ContextID) step {
	if loop := c.sites[id].loop; loop != none {
		return c.loopStep(loop)
	}
	return blank("(no loop)")
}

func callerSteps(c *code, id experiment.ContextID, show frameParts) []step {
	_, steps := c.stack(id, show)
	return show.end(steps, "(no caller)")
}

func treeSteps(c *code, id experiment.ContextID, show frameParts) []step {
	steps, _ := c.stack(id, show)
	slices.Reverse(steps)
	return show.end(steps, document.Exclusive)
}

func fileStep(c *code, id experiment.ContextID) step {
	if file := c.files[id]; file != none {
		return step{label: c.Labels[file]}
	}
	return blank("(no file)")
}

func peerStep(c *code, id experiment.ContextID) step {
	if peer := c.peers[id]; peer != none {
		return step{label: fmt.Sprintf("to.%d", peer), order: peer}
	}
	return blank("(no destination)")
}

func sizeStep(c *code, id experiment.ContextID) step {
	if bin := c.bins[id]; bin != none {
		return step{label: binName(int(bin)), order: bin}
	}
	return blank("(no message)")
}

// binName gives "MsgSz <16", "16<= MsgSz <256" and so on.
func binName(bin int) string {
	size := func(bytes int64) string {
		switch {
		case bytes >= 1<<20:
			return fmt.Sprintf("%dMiB", bytes>>20)
		case bytes >= 1<<10:
			return fmt.Sprintf("%dKiB", bytes>>10)
		}
		return fmt.Sprint(bytes)
	}
	name := "MsgSz"
	if bin > 0 {
		name = size(experiment.SizeBins[bin-1]) + "<= " + name
	}
	if bin < len(experiment.SizeBins) {
		name += " <" + size(experiment.SizeBins[bin])
	}
	return name
}

func cutStep(c *code, id experiment.ContextID) step {
	if cut := c.cuts[id]; cut != none {
		return step{label: "cut", remark: c.Labels[cut]}
	}
	return step{label: "whole"}
}

// phaseStep counts the OpenMP runtime as parallel, since a region's closing barrier lies outside its body.
func phaseStep(c *code, id experiment.ContextID) step {
	if c.parallels[id] != none || c.owners.Group(id) == experiment.GroupOpenMP {
		return step{label: "PARALLEL"}
	}
	return step{label: "SERIAL"}
}

func regionStep(c *code, id experiment.ContextID) step {
	index := c.parallels[id]
	if index == none {
		return blank("(no region)")
	}
	return step{label: c.Name(experiment.Context{Kind: experiment.KindParallel, Ref: index}), id: index}
}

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
