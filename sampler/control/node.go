package control

import (
	"os"
	"slices"

	"pat/sampler"
)

// IsFirstOnNode is false for a task of a launcher that has put an earlier one on the same node.
func IsFirstOnNode() bool {
	// A launcher inside a Slurm job passes Slurm's variable on, so that comes last.
	names := []string{
		"OMPI_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
		"SLURM_LOCALID",
	}
	found := slices.IndexFunc(names, func(name string) bool { return os.Getenv(name) != "" })
	rank, _, _ := sampler.Task()
	return rank == 0 || found < 0 || os.Getenv(names[found]) == "0"
}
