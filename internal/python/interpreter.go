package python

import "regexp"

var (
	interpreter = regexp.MustCompile(`(^|/)((lib)?(platform-)?python[\d.]*[a-z]{0,2}(-dbg)?(\.so[\d.]*)?)$`)
	// The standard library's extensions are inside the interpreter in some builds. mpi4py's only passes calls on.
	extension = regexp.MustCompile(`/lib-dynload/[^/]*$|/mpi4py/MPI\.[^/]*so$`)
	routine   = regexp.MustCompile(`^_?Py([^I]|I[^n]|In[^i])`) // but for PyInit_NAME
)

// IsInterpreter tells, by its path, a binary that is CPython and nothing else.
func IsInterpreter(path string) bool { return interpreter.MatchString(path) }

// IsPartOfInterpreter also takes in the extensions whose frames are hidden with the interpreter's.
func IsPartOfInterpreter(path string) bool { return IsInterpreter(path) || extension.MatchString(path) }

// IsRoutine tells a function of CPython by its name, as it must be where that is linked into a program.
func IsRoutine(name string) bool { return routine.MatchString(name) }
