package experiment

// Code that a process made as it ran lies in one module, and what has no name there is one function.
// Readers compare these, which are stored.
const (
	GeneratedModule = "[generated]"
	NamelessCode    = "(generated code with no name)"
	CutGenerated    = "generated code with no unwind table or plain frame"
)

// IsGenerated says whether a function was made at run time.
func (e *Experiment) IsGenerated(function int) bool {
	module := e.Functions[function].Module
	return module != None && e.Modules[module].Path == GeneratedModule
}
