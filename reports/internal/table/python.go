package table

// The levels and quantities of the tables of Python's lines. All that a line calls is its own, down to the next Python frame.

import "pat/internal/experiment"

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
