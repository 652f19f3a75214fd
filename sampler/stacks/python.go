package stacks

import (
	"pat/internal/python"
	"pat/sampler/remote"
)

const unreadPython = "This build of Python is one that Pat does not know, so it has only its native frames."

// pythonOutside takes, from the end of a list, the Python frames that lie outside the native one with an index.
func (n *namer) pythonOutside(frames *[]remote.PythonFrame, native int) (stack Stack) {
	for last := len(*frames) - 1; last >= 0 && (*frames)[last].Host >= native; last-- {
		f := (*frames)[last]
		if *frames = (*frames)[:last]; !f.Code.IsShim() {
			module, qualified := n.python.Names(f.Code)
			stack = append(stack, Frame{Function: module + "." + qualified, File: f.Code.File, Line: f.Code.Line(f.Offset)})
		}
	}
	return stack
}

// isOfInterpreter tells the frames that Python's own stand for.
func isOfInterpreter(at remote.Frame, described []Frame) bool {
	return at.Module != nil &&
		(python.IsPartOfInterpreter(at.Module.Path) || python.IsRoutine(described[0].Function) && at.Module.HoldsPython())
}
