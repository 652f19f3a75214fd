package page

import (
	"slices"

	"pat/internal/experiment"
)

// tone is a colour, and what it means in every picture. There are few, so that everyone can tell them apart.
type tone struct {
	Class  string `json:"tone"`
	Name   string `json:"name"`
	groups []string
}

var tones = []tone{
	{"user", "User code", []string{experiment.GroupUser}},
	{"math", "Numerical libraries",
		[]string{experiment.GroupBLAS, experiment.GroupLAPACK, experiment.GroupFFTW, experiment.GroupMath}},
	{"mpi", "MPI", []string{experiment.GroupMPI}},
	{"sync", "Waiting in collectives", []string{experiment.GroupMPISync}},
	{"omp", "OpenMP and threads", []string{experiment.GroupOpenMP, experiment.GroupPthread}},
	{"io", "I/O", []string{experiment.GroupIO, experiment.GroupHDF5, experiment.GroupNetCDF}},
	{"other", "Other libraries", nil},
}

// toneOf returns an index into tones.
func toneOf(group string) int {
	if i := slices.IndexFunc(tones, func(t tone) bool { return slices.Contains(t.groups, group) }); i >= 0 {
		return i
	}
	return len(tones) - 1
}

func classOf(group string) string { return tones[toneOf(group)].Class }

// partClasses colours the parts of a verdict.
var partClasses = map[string]string{"compute": "user", "mpi": "mpi", "mpi_wait": "sync", "openmp_wait": "omp", "io": "io",
	"mpi_start": "start", "system": "math", "core_wait": "other", "blocked": "idle"}
