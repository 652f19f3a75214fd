package stacks

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/object/names"
	"pat/internal/python"
	"pat/sampler/remote"
)

// namer turns addresses into frames.
type namer struct {
	whole  bool // keep the insides of system libraries
	frames map[remote.Frame][]Frame
	named  map[string]bool // the binaries that have given names
	python python.Namer
}

func newNamer(whole bool) *namer {
	return &namer{whole: whole, frames: map[remote.Frame][]Frame{}, named: map[string]bool{}}
}

var cutReasons = map[remote.Cut]string{
	remote.NoTable:    "(callers unknown: no unwind table)",
	remote.BadTable:   "(callers unknown: the stack or its unwind table is damaged)",
	remote.Unreadable: "(callers unknown: the stack cannot be followed)",
	remote.TooDeep:    "(callers unknown: the stack is too deep)",
}

// name also says whether the stack holds user code, or may do so.
func (n *namer) name(raw remote.Stack, scripted []remote.PythonFrame) (stack Stack, isUsers bool) {
	hidesInterpreter := len(scripted) > 0 && !n.whole
	for i, at := range slices.Backward(raw.Frames) {
		if n.frames[at] == nil {
			n.frames[at] = n.describe(at)
		}
		if stack = append(stack, n.pythonOutside(&scripted, i)...); !hidesInterpreter || !isOfInterpreter(at, n.frames[at]) {
			stack = append(stack, n.frames[at]...)
		}
	}
	if len(stack) > 1 && startUp.MatchString(stack[1].Function) {
		stack[0].IsSystem = true // _start, which has no name in a stripped program
	}
	isUsers = raw.Cut != remote.Whole || slices.ContainsFunc(stack, isUserCode)
	if !n.whole {
		stack = fold(stack)
	}
	stack = foldRecursion(stack)
	if raw.Cut != remote.Whole {
		stack = slices.Insert(stack, 0, Frame{Function: cutReasons[raw.Cut], IsSystem: true})
	}
	return stack, isUsers
}

func isUserCode(f Frame) bool { return !f.IsSystem }

// What a static program holds of libc's start-up.
var startUp = regexp.MustCompile(`^(_start|__libc_start_(call_)?main(_impl)?|start_thread|_*clone3?)$`)

// describe returns the function at an address, and those inlined there.
func (n *namer) describe(at remote.Frame) []Frame {
	if at.Name != "" {
		name, _ := names.Generated(at.Name)
		return []Frame{{Function: name}}
	}
	if at = at.Original(); at.Module == nil {
		return []Frame{{Function: "(code outside every file)"}}
	}
	frame := Frame{Function: "(file removed or rebuilt)", Module: filepath.Base(at.Module.Path)}
	frame.IsSystem = experiment.IsSystemLibrary(at.Module.Path)
	file := at.Module.File
	if file == nil {
		return []Frame{frame}
	}
	n.named[at.Module.Path] = true
	address := object.Addr(at.Address)
	frame.Function = file.AddressName(address)
	if function, part := file.FunctionAt(address); function != nil {
		if frame.Function = function.Name(); !frame.IsSystem && !startUp.MatchString(frame.Function) {
			frame.Function = file.FullName(function)
		}
		if part.Kind == object.Parallel {
			frame.Function += " (OpenMP)"
		}
	}
	frame.IsSystem = frame.IsSystem || startUp.MatchString(frame.Function)
	if frame.IsSystem && !n.whole {
		return []Frame{frame}
	}
	source, inlines := file.Source(address)
	frame.File, frame.Line, frame.NoDebugInfo = source.File, source.Line, !file.HasDebugInfo()
	frames := []Frame{frame}
	for _, inline := range inlines {
		frame.Function, frame.File, frame.Line = inline.Name, inline.At.File, inline.At.Line
		frames = append(frames, frame)
	}
	return frames
}

func (n *namer) binaries() []string { return slices.Collect(maps.Keys(n.named)) }
