package sampler

import (
	"context"
	"os"
	"slices"

	"pat/sampler/internal/steer"
	"pat/sampler/internal/xf"
)

// Job is a run that can be steered, as this node sees it.
type Job = steer.Job

// Rank is one PE of a Job.
type Rank = steer.Rank

// State is what a rank does with its measurements.
type State = xf.Control

// The states.
const (
	Recording = xf.Recording
	Paused    = xf.Paused
	Stopped   = xf.Stopped
	Cancelled = xf.Cancelled
)

// The fates of a rank.
const (
	Running   = steer.Running
	Exited    = steer.Exited
	Killed    = steer.Killed
	Elsewhere = steer.Elsewhere
	Unread    = steer.Unread
)

// OpenJob reads the state of the job whose raw files are in a folder, such as an experiment directory's xf-files.
func OpenJob(ctx context.Context, folder string) (*Job, error) { return steer.Open(ctx, folder) }

// IsFirstOnNode is false for a task of a launcher that has put an earlier one on the same node.
func IsFirstOnNode() bool {
	// A launcher inside a Slurm job passes Slurm's variable on, so that comes last.
	names := []string{
		"OMPI_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID", "MPI_LOCALRANKID", "SLURM_LOCALID",
	}
	found := slices.IndexFunc(names, func(name string) bool { return os.Getenv(name) != "" })
	rank, _, _ := Task()
	return rank == 0 || found < 0 || os.Getenv(names[found]) == "0"
}
