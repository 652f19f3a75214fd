// A Python frame is a function and a line, as a native one is. So each is given an address in a module that is made up, and
// the rest of conversion takes it for the user's code.

package convert

import (
	"fmt"
	"slices"
	"sync"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/python"
	"pat/sampler/xf"
)

// scripts is the Python code of a run, shared by all its ranks.
type scripts struct {
	names     python.Namer
	lock      sync.Mutex
	binary    *binary // whose addresses are the numbers of the places
	files     map[string]*binary
	functions map[scriptFunction]*function
	places    map[scriptPlace]uint64
}

type scriptFunction struct {
	file, name string
	line       int
}

type scriptPlace struct {
	function *function
	line     int
}

func newScripts() *scripts {
	return &scripts{binary: newScript(""), files: map[string]*binary{}, functions: map[scriptFunction]*function{},
		places: map[scriptPlace]uint64{}}
}

func newScript(path string) *binary {
	return &binary{group: experiment.GroupUser, open: func() {}, identity: identity{python: experiment.PythonSource},
		module: experiment.Module{Path: path, DebugInfo: true, Python: experiment.PythonSource}}
}

// addressOf gives the same to all the instructions of a line.
func (s *scripts) addressOf(f *function, line int) uint64 {
	s.lock.Lock()
	defer s.lock.Unlock()
	place := scriptPlace{f, line}
	if s.places[place] == 0 {
		s.places[place] = uint64(len(s.places) + 1)
		once(&s.binary.instructions, s.places[place], func() *instruction {
			return &instruction{function: f, line: object.Place{File: f.declared.File, Line: line}}
		})
	}
	return s.places[place]
}

func (s *scripts) functionOf(code *python.Code) *function {
	module, qualified := s.names.Names(code)
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.files[code.File] == nil {
		s.files[code.File] = newScript(code.File)
	}
	key := scriptFunction{code.File, qualified, code.FirstLine}
	if s.functions[key] == nil {
		// The line tells two lambdas of one function apart.
		row := experiment.Function{Name: module + "." + qualified, Symbol: qualified, Address: uint64(code.FirstLine)}
		s.functions[key] = &function{Function: row, binary: s.files[code.File],
			declared: object.Place{File: code.File, Line: code.FirstLine}}
	}
	return s.functions[key]
}

// pythonRoleOf leaves the interpreter as user code where its frames are all that there is.
func pythonRoleOf(m *xf.Module, found *xf.Interpreter) experiment.PythonRole {
	switch {
	case found == nil || !found.IsRead:
	case python.IsPartOfInterpreter(m.Path):
		return experiment.PythonInterpreter
	case m.Number == found.Module:
		return experiment.PythonHost
	}
	return ""
}

// adoptPython turns the nodes of Python frames into plain ones.
func (r *recording) adoptPython() {
	if r.raw.Interpreter == nil || uint32(len(r.modules)) >= xf.Code(1<<64-1).Module() {
		return
	}
	s, number := r.binaries.scripts, uint32(len(r.modules))
	r.modules = append(r.modules, s.binary)
	functions, lost := map[*python.Code]*function{}, &python.Code{Name: "(name lost)"}
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind != xf.KindPythonFrame {
			continue
		}
		code := r.raw.PythonCodes[n.Key]
		if code == nil {
			code = lost
		}
		if n.Kind = xf.KindFrame; code.IsShim() {
			n.Kind, n.Key = xf.KindWithin, 0 // which is no step
			continue
		}
		if functions[code] == nil {
			code.MakeAbsolute(r.raw.Interpreter.Folder)
			functions[code] = s.functionOf(code)
		}
		n.Key = uint64(xf.NewCode(number, s.addressOf(functions[code], code.Line(int(uint32(n.Detail))))))
	}
}

func (r *recording) noteUnreadPython() {
	isInterpreter := func(b *binary) bool { return b != nil && b.isPython }
	switch found := r.raw.Interpreter; {
	case found != nil && !found.IsRead:
		r.Note(experiment.UnreadPython, fmt.Sprintf("This build of Python %s is one that Pat does not know, so it has only "+
			"its native frames. For Python's own, use CPython 3.9 to 3.14 in a build with the GIL.", found.Version), r.pe)
	case found == nil && !r.binaries.namesOnly && slices.ContainsFunc(r.modules, isInterpreter):
		r.Note(experiment.UnreadPython, "Python's frames were not read, so it has only its native ones. "+
			"They take a run under pat-run, or of a program from pat-build, and a CPython that exports its symbols.", r.pe)
	}
}
