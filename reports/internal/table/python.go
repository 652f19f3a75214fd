package table

// The levels and quantities of the tables of Python's lines. All that a line calls is its own, down to the next Python frame.

import (
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/python"
)

const needsPython = "It takes a run of CPython 3.9 to 3.14."

// A file's times are those of all threads, as its bytes are.
var fileTime = &quantity{metric: experiment.Time, where: func(c *code, id experiment.ContextID) bool { return c.files[id] != none }}

func (c *code) pythonLine(id experiment.ContextID) experiment.PythonLine { return c.pythonLines()[id] }

func inPython(c *code, id experiment.ContextID) bool { return c.pythonLine(id).Function != none }

func inInterpreter(c *code, id experiment.ContextID) bool {
	return inPython(c, id) && !c.pythonLine(id).IsNative
}

func belowPython(c *code, id experiment.ContextID) bool {
	return inPython(c, id) && c.pythonLine(id).IsNative
}

func pythonFunctionStep(c *code, id experiment.ContextID) step {
	if !inPython(c, id) {
		return step{label: "(no Python frame)"}
	}
	return c.functionStep(c.pythonLine(id).Function)
}

func pythonLineStep(c *code, id experiment.ContextID) step {
	line := c.pythonLine(id).Line
	if line == none {
		return blank("(no line)")
	}
	return step{label: c.fileAndLine(line), order: int32(c.Lines[line].Number)}
}

// findOwnLines gives each context the innermost Python line of the user's own files. With none above it, as in an
// installed command, that is its innermost Python line.
func (c *code) findOwnLines() []experiment.PythonLine {
	isOwn := make([]bool, len(c.Functions))
	for i, f := range c.Functions {
		if c.IsPython(int32(i)) {
			file := c.Modules[f.Module].Path
			isOwn[i] = strings.HasSuffix(file, ".py") && python.PackageOf(file) == "" && !python.IsStandard(file)
		}
	}
	lines := slices.Clone(c.pythonLines())
	for id, line := range lines {
		if parent := c.Contexts[id].Parent; line.Function != none && !isOwn[line.Function] {
			if above := lines[parent]; above.Function != none && isOwn[above.Function] {
				lines[id] = above
			}
		}
	}
	return lines
}

func ownLineStep(c *code, id experiment.ContextID) step {
	own := c.ownLines()[id]
	if own.Line == none {
		return pythonFunctionStep(c, id)
	}
	return step{label: c.fileAndLine(own.Line), remark: "in " + c.Functions[own.Function].Name, id: own.Function}
}

func packageFunctionStep(c *code, id experiment.ContextID) step {
	if c.ownLines()[id].Function == c.pythonLine(id).Function {
		return blank("(the line itself)")
	}
	return pythonFunctionStep(c, id)
}

// hasNativeLines leaves out Python's lines, which have a table of their own.
func hasNativeLines(e *experiment.Experiment) bool {
	if !e.UsesPython() {
		return len(e.Lines) > 0
	}
	for i, group := range e.Attribute(true).Groups {
		if group == experiment.GroupUser && !e.IsPython(int32(i)) && e.Functions[i].Line != none {
			return true
		}
	}
	return false
}
