package experiment

import (
	"path"
	"slices"

	"pat/internal/python"
	"pat/internal/text"
)

// LacksDebugInfo says whether a function is known to lie in a file that has no debug information. Of a file that was
// rebuilt or removed, or of an imported profile, nothing was read, and so the functions have no size.
func (e *Experiment) LacksDebugInfo(function int) bool {
	f := &e.Functions[function]
	return f.Size > 0 && f.Module != None && !e.Modules[f.Module].DebugInfo
}

// DebugInfoAdvice is a sentence, after a space, on the user's files that were built without -g; or "" if none is known.
func (e *Experiment) DebugInfoAdvice() string {
	var files []string
	for i, group := range e.Groups() {
		if group == GroupUser && e.LacksDebugInfo(i) && python.PackageOf(e.Modules[e.Functions[i].Module].Path) == "" {
			files = append(files, path.Base(e.Modules[e.Functions[i].Module].Path))
		}
	}
	if len(files) == 0 {
		return ""
	}
	slices.Sort(files)
	return " There is no debug information in " + text.Few(slices.Compact(files), 3, " and %d more") +
		": compile with -g, and keep the optimisation as it is."
}
