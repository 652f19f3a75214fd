package convert

import (
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"pat/internal/experiment"
	"pat/internal/tables"
	"pat/sampler/xf"
)

// driverServedBy returns the group of the driver that brought a compiler's library along, or "". The modules are the
// ones that were loaded before it, so a program that itself links LLVM keeps that as its own code.
func driverServedBy(m *xf.Module, earlier []xf.Module) string {
	if !tables.Lists("KERNEL_COMPILERS", m.Path) {
		return ""
	}
	for i := len(earlier) - 1; i >= 0; i-- {
		group := experiment.LibraryGroup(earlier[i].Path)
		if experiment.GroupActivity(group) == experiment.InDevice && !tables.Lists("OPENCL_LOADERS", earlier[i].Path) {
			return group
		}
	}
	return ""
}

var kokkosPattern = regexp.MustCompile(`^Kokkos::(Impl::)?[Pp]arallel_?([Ff]or|[Rr]educe|[Ss]can)`)

// labelKokkosFunctions names each instance of Kokkos's templates after the kernel whose loops it holds. That is the one
// which was launched where the program called the instance, if there is just one. That line also stands for Kokkos's own.
func labelKokkosFunctions(e *experiment.Experiment) {
	if !e.UsesDevices() {
		return
	}
	const several = experiment.None - 1
	note := func(labels map[int32]int32, key, label int32) {
		if known, found := labels[key]; found && known != label {
			label = several
		}
		labels[key] = label
	}
	sites, ofSite := make([]experiment.ContextID, len(e.Contexts)), map[experiment.ContextID]int32{}
	for id, c := range e.Contexts {
		switch sites[id] = experiment.None; {
		case c.Parent == experiment.None:
		case sites[c.Parent] != experiment.None:
			sites[id] = sites[c.Parent]
		case c.Kind.Info().Table == experiment.FunctionTable && strings.HasPrefix(e.Name(c), "Kokkos::"):
			sites[id] = c.Parent
		}
		if c.Kind == experiment.KindKernel && sites[id] != experiment.None {
			note(ofSite, sites[id], c.Ref)
		}
	}
	ofFunction, lines := map[int32]int32{}, map[int32]int{}
	for id, c := range e.Contexts {
		if label, found := ofSite[sites[id]]; found && c.Kind == experiment.KindFunction &&
			e.Functions[c.Ref].Shape.Loops > 0 && kokkosPattern.MatchString(e.Name(c)) {
			note(ofFunction, c.Ref, label)
			if site := e.Contexts[sites[id]]; site.Kind == experiment.KindLine {
				lines[c.Ref] = int(site.Ref)
			}
		}
	}
	maps.DeleteFunc(ofFunction, func(_, label int32) bool { return label == several })
	nameOf := func(function int32) string { return e.Labels[ofFunction[function]] + experiment.KernelSuffix }
	for i := range e.Loops {
		loop, function := &e.Loops[i], int32(e.Loops[i].Function)
		if _, found := ofFunction[function]; !found {
			continue
		}
		loop.Name = strings.Replace(loop.Name, e.Functions[function].Name, nameOf(function), 1)
		if line, found := lines[function]; found && loop.Line != experiment.None && strings.HasPrefix(filepath.Base(e.Lines[loop.Line].File), "Kokkos_") {
			loop.Line = line
		}
	}
	for function := range ofFunction {
		e.Functions[function].Name = nameOf(function)
	}
}
