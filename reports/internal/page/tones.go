package page

import (
	"slices"

	"pat/internal/experiment"
)

// tone is a colour, and what it means in every picture. There are few, so that everyone can tell them apart.
type tone struct {
	Class string `json:"tone"`
	Name  string `json:"name"`
	shows []experiment.Activity
}

var tones = []tone{
	{"user", "User code", []experiment.Activity{experiment.InUserCode}},
	{"math", "Numerical libraries", []experiment.Activity{experiment.InMath}},
	{"mpi", "MPI", []experiment.Activity{experiment.InMPI}},
	{"sync", "Waiting in collectives", []experiment.Activity{experiment.InMPIWait}},
	{"omp", "OpenMP and threads", []experiment.Activity{experiment.InOpenMP, experiment.InThreads}},
	{"io", "I/O", []experiment.Activity{experiment.InIO}},
	{"device", "Devices and their drivers", []experiment.Activity{experiment.InDevice}},
	{"other", "Other libraries", nil},
}

// toneOf returns an index into tones.
func toneOf(group string) int {
	activity := experiment.GroupActivity(group)
	if i := slices.IndexFunc(tones, func(t tone) bool { return slices.Contains(t.shows, activity) }); i >= 0 {
		return i
	}
	return len(tones) - 1
}

func classOf(group string) string { return tones[toneOf(group)].Class }

// partClasses colours the parts of a verdict.
var partClasses = map[string]string{"compute": "user", "mpi": "mpi", "mpi_wait": "sync", "openmp_wait": "omp", "io": "io",
	"mpi_start": "start", "importing": "start", "system": "math", "core_wait": "other", "blocked": "idle", "lock_wait": "lock",
	"device": "device"}
