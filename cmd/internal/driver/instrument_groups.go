package driver

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
)

// traceGroups lists the groups of -g that the runtime traces, each with the library of wrappers that it needs, if any.
var traceGroups = map[string]string{
	"mpi": mpiWrappers, "omp": "", "io": "", "stdio": "", "sysio": "", "heap": "libpat-heap.so", "pthreads": "libpat-pthreads.so",
	"blas": "", "lapack": "", "fftw": "", "hdf5": "", "netcdf": "", "math": "", "string": "",
}

const mpiWrappers = "libpat-mpi.so"

// otherGroups are CrayPat's, which scripts name but Pat does not trace.
var otherGroups = strings.Fields(`adios2 aio blacs caf charm++ comex converse craymem cuda cuda_math curl dl dmapp fabric ffio ga
	gmp gni hbw hip hsa huge jemalloc libsci lustre memkind memory mpfr numa oacc opencl pblas petsc pgas pnetcdf pthreads_mutex
	pthreads_spin realtime scalapack shmem signal spawn syscall sysfs umpire upc xpmem zmq`)

// TraceGroups returns the names of the groups that can be traced.
func TraceGroups() []string { return slices.Sorted(maps.Keys(traceGroups)) }

// ParseGroups reads a list such as "MPI,io". It leaves out, with a warning, the groups that Pat knows but does not trace.
func ParseGroups(list string) (groups, warnings []string, err error) {
	for _, name := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		if _, isTraced := traceGroups[name]; isTraced {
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

var mpiLibrary = regexp.MustCompile(`^libmpi([._-]|ch)`)

func usesMPI(libraries []string) bool {
	return slices.ContainsFunc(libraries, func(path string) bool { return mpiLibrary.MatchString(filepath.Base(path)) })
}

// wrappingGroup returns the group that measures the calls into a library, if one does. That of MPI is always on.
func wrappingGroup(library string, groups []string) string {
	if usesMPI([]string{library}) {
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
		path := filepath.Join(filepath.Dir(runtime), traceGroups[group])
		if traceGroups[group] != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
