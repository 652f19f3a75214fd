package advice

// Under Python most native code is somebody else's: the interpreter, installed packages, and the libraries that came with
// them. No flag or edit of the user's reaches it, so the rules take it for a library, and blame the line that called it.

import (
	"path"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/python"
)

// findPackaged marks the modules that the user did not build. One whose source was found is theirs, wherever it is installed.
func (r *run) findPackaged() {
	r.packaged = make([]bool, len(r.Modules))
	at := slices.IndexFunc(r.Modules, func(m experiment.Module) bool { return python.IsInterpreter(m.Path) })
	if at < 0 && !r.UsesPython() {
		return
	}
	folders := []string{"/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/"}
	if at >= 0 {
		folders = append(folders, path.Dir(path.Dir(r.Modules[at].Path))+"/lib/")
	}
	for i, m := range r.Modules {
		r.packaged[i] = python.PackageOf(m.Path) != "" || python.IsStandard(m.Path) || python.IsPartOfInterpreter(m.Path) ||
			strings.HasPrefix(m.Path, "<") && m.Path != "<string>" && m.Path != "<stdin>" || // code that a package made
			slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(m.Path, folder) })
	}
	hasSource := map[string]bool{}
	for _, source := range r.Sources {
		hasSource[source.File] = source.Problem == "" && python.PackageOf(source.File) == "" && !strings.HasPrefix(source.File, "/usr/")
	}
	for i, f := range r.Functions {
		if f.Module != none && !r.IsPython(int32(i)) && f.Address != 0 && hasSource[r.fileOf(int32(i))] {
			r.packaged[f.Module] = r.Modules[f.Module].Python != ""
		}
	}
}

func (r *run) isPackaged(function int32) bool {
	return r.Functions[function].Module != none && r.packaged[r.Functions[function].Module]
}

// isCompiled holds for a function that the user's compiler made, which advice on flags may be about.
func (r *run) isCompiled(function int32) bool {
	return !r.isPackaged(function) && !r.IsPython(function) && !r.IsGenerated(int(function))
}

func (r *run) activityOf(function int32) experiment.Activity {
	activity := experiment.FunctionActivity(r.groups[function], r.name(function))
	if activity == experiment.InUserCode && r.isPackaged(function) {
		return experiment.InLibrary
	}
	return activity
}

// packageOf names the package of a function of Python or of an extension, or is "".
func (r *run) packageOf(function int32) string {
	if r.IsPython(function) {
		name, _, _ := strings.Cut(r.name(function), ".")
		return name
	}
	if module := r.Functions[function].Module; module != none {
		return python.PackageOf(r.Modules[module].Path)
	}
	return ""
}
