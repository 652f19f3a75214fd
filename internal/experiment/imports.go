package experiment

import (
	"path"
	"strings"
)

// NoPackage stands for the part of an import before its module runs: the search for it, and compiling or loading it.
const NoPackage = "(finding and loading)"

// Imports gives, for each context inside an import statement, the innermost top-level package whose module is being run.
// For the others it gives "".
func (e *Experiment) Imports() []string {
	packages := make([]string, len(e.Contexts))
	for id, c := range e.Contexts {
		if c.Parent != None {
			packages[id] = packages[c.Parent]
		}
		if !c.Kind.IsFunction() || !e.IsPython(c.Ref) {
			continue
		}
		switch f := &e.Functions[c.Ref]; {
		case packages[id] == "" && f.Name == "importlib._bootstrap._find_and_load":
			packages[id] = NoPackage
		case packages[id] != "" && f.Symbol == "<module>" && path.Base(e.Modules[f.Module].Path) != "<string>":
			packages[id], _, _ = strings.Cut(f.Name, ".")
		}
	}
	return packages
}
