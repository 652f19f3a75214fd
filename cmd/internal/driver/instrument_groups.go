package driver

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pat/internal/experiment"
	"pat/internal/tables"
	"pat/internal/text"
)

// traceGroups lists the groups of -g that the runtime traces, each with the library of wrappers that it needs, if any.
var traceGroups = sync.OnceValue(func() map[string]string {
	groups := map[string]string{}
	for _, row := range tables.Rows("libraries.def", "LIBRARY") {
		groups[row[0]] = ""
	}
	for _, row := range tables.Rows("libraries.def", "WRAPPED") {
		groups[row[0]] = row[1]
	}
	return groups
})

// TraceGroups returns the names of the groups that can be traced.
func TraceGroups() []string { return slices.Sorted(maps.Keys(traceGroups())) }

// ParseGroups reads a list such as "MPI,io". It leaves out, with a warning, the groups that Pat knows but does not trace.
func ParseGroups(list string) (groups, warnings []string, err error) {
	otherGroups := tables.List("UNSUPPORTED_GROUPS")
	for _, name := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		if _, isTraced := traceGroups()[name]; isTraced {
			groups = append(groups, name)
		} else if slices.Contains(otherGroups, name) {
			warnings = append(warnings, "the group "+name+" is not supported, and is ignored; its time is still sampled")
		} else if hint := text.DidYouMean(name, append(TraceGroups(), otherGroups...)); hint != "" {
			return nil, nil, fmt.Errorf("there is no trace group %q%s", name, hint)
		} else {
			return nil, nil, fmt.Errorf("there is no trace group %q; choose from %s", name, strings.Join(TraceGroups(), ", "))
		}
	}
	return groups, warnings, nil
}

func usesMPI(libraries []string) bool { return slices.ContainsFunc(libraries, tables.IsMPILibrary) }

// wrappingGroup returns the group that measures the calls into a library, if one does. That of MPI is always on.
func wrappingGroup(library string, groups []string) string {
	if tables.IsMPILibrary(library) {
		return "mpi"
	}
	if group := strings.ToLower(experiment.LibraryGroup(library)); group != "mpi" && slices.Contains(groups, group) {
		return group
	}
	return ""
}

// runtimeLibraries returns the runtime, then the wrappers beside it that the groups and the program's libraries call for.
func runtimeLibraries(runtime string, groups, libraries []string) []string {
	if usesMPI(libraries) {
		groups = append([]string{"mpi"}, groups...)
	}
	paths := []string{runtime}
	for _, group := range groups {
		path := filepath.Join(filepath.Dir(runtime), traceGroups()[group])
		if traceGroups()[group] != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
