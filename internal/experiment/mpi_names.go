package experiment

import (
	"regexp"
	"strings"
)

var fortranMPI = regexp.MustCompile(`^[po]?mpi_([a-z])([a-z_]*?)(_f|_f08)?(ts)?_*$`)

// MPIName gives the standard's name for the profiling and Fortran aliases of a routine.
func MPIName(name string) string {
	if name == strings.ToUpper(name) && strings.Contains(name, "MPI_") {
		name = strings.ToLower(name)
	}
	if match := fortranMPI.FindStringSubmatch(name); match != nil && (name[0] != 'o' || match[3] != "") {
		return "MPI_" + strings.ToUpper(match[1]) + match[2]
	}
	if strings.HasPrefix(name, "PMPI") {
		return name[1:]
	}
	return name
}

// IsMPIPoll knows the routines that return at once, whether they have found anything or not.
func IsMPIPoll(name string) bool {
	return strings.HasPrefix(name, "MPI_Test") || strings.HasPrefix(name, "MPI_Request_get_status") ||
		name == "MPI_Iprobe" || name == "MPI_Improbe" || name == "MPI_Parrived" || name == "MPI_Win_test"
}

// IsCoarrayRoutine knows the functions of gfortran's interface to coarrays, and those of OpenCoarrays that they may end by jumping to.
func IsCoarrayRoutine(name string) bool {
	return strings.HasPrefix(name, "_gfortran_caf_") || name == "internal_co_reduce" || name == "finalize_internal"
}
