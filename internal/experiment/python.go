package experiment

import (
	"slices"
	"strings"
)

// PythonRole is what a module has to do with Python, in a process whose Python frames were read.
type PythonRole string

// The roles.
const (
	PythonSource      PythonRole = "source"      // a file of Python. The Address of its functions is their first line
	PythonInterpreter PythonRole = "interpreter" // all its functions are in GroupPython
	PythonHost        PythonRole = "host"        // a program with the interpreter linked in
)

// GroupPython holds the interpreter's own functions.
const GroupPython = "PYTHON"

// WaitForGIL names the routine in which a thread waits for its turn at the interpreter.
const WaitForGIL = "(waiting for the GIL)"

// UnreadPython is the note on a Python of which there are only native frames.
const UnreadPython NoteKind = "unread-python"

// IsPython says whether a function is written in Python.
func (e *Experiment) IsPython(function int32) bool {
	module := e.Functions[function].Module
	return module != None && e.Modules[module].Python == PythonSource
}

// IsImporter tells the five or so frames between an import and the module that it runs, which tracebacks leave out too.
func (e *Experiment) IsImporter(c Context) bool {
	return c.Kind.IsFunction() && e.IsPython(c.Ref) && strings.HasPrefix(e.Functions[c.Ref].Name, "importlib._bootstrap")
}

// UsesPython says whether there are any such.
func (e *Experiment) UsesPython() bool {
	return slices.ContainsFunc(e.Modules, func(m Module) bool { return m.Python == PythonSource })
}

// servesInterpreter says whether a routine that the interpreter calls is part of its own work, as making an object is.
func servesInterpreter(f *Function, group string) bool {
	return f.Group == "" && (group == GroupHeap || group == GroupString ||
		group == GroupOther && (f.Name == "__tls_get_addr" || strings.Contains(f.Name, "+0x")))
}

// PythonLine is the innermost Python frame at or above a context. The work of an import is that of its line. Absent parts are None.
type PythonLine struct {
	Function, Line int32
	IsNative       bool // the context lies in an extension or a library, and not in the interpreter
}

// PythonLines finds that for each context.
func (e *Experiment) PythonLines() []PythonLine {
	a, lines := e.Attribute(true), make([]PythonLine, len(e.Contexts))
	for id, c := range e.Contexts {
		line := PythonLine{Function: None, Line: None}
		if c.Parent != None {
			line = lines[c.Parent]
		}
		switch isOwner := c.Kind.IsFunction() && a.Owners[id] == ContextID(id); {
		case line.Function != None && e.IsImporter(c):
			line.IsNative = false
		case isOwner && e.IsPython(c.Ref):
			line = PythonLine{Function: c.Ref, Line: None}
		case isOwner:
			line.IsNative = a.Groups[c.Ref] != GroupPython
		case c.Kind == KindLine && line.Function != None && line.Line == None && !line.IsNative:
			line.Line = c.Ref
		}
		lines[id] = line
	}
	return lines
}

// InterpreterSteps marks the contexts of the interpreter's frames that Python's own stand for, with their lines and loops.
func (e *Experiment) InterpreterSteps() []bool {
	a := e.Attribute(true)
	isHidden, leadsToPython := make([]bool, len(e.Contexts)), make([]bool, len(e.Contexts))
	for id, c := range slices.Backward(e.Contexts) {
		if c.Parent != None && (leadsToPython[id] || c.Kind.IsFunction() && e.IsPython(c.Ref)) {
			leadsToPython[c.Parent] = true
		}
	}
	for id, c := range e.Contexts {
		switch owner := a.Owners[id]; {
		case c.Kind.IsFunction() && owner != ContextID(id):
			isHidden[id] = a.Groups[c.Ref] == GroupPython || e.IsPython(e.Contexts[owner].Ref)
		case c.Kind.IsFunction():
			isHidden[id] = a.Groups[c.Ref] == GroupPython && leadsToPython[id]
		case c.Parent != None && !c.Kind.Info().Frame:
			isHidden[id] = isHidden[c.Parent]
		}
	}
	return isHidden
}
