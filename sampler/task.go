package sampler

import "pat/sampler/launcher"

// Task says which of a launcher's tasks this process is, by the same table as the runtime uses.
// The job is equal in all tasks and differs between launches, as far as a launcher lets it.
// The size is 0 under a launcher that gives none.
// With no launcher, or one whose tasks cannot tell their job, the process is task 0 of 1.
func Task() (rank, size int, job string) { return launcher.Task() }

// RankIn returns the rank that a launcher gave to a process with this environment, and the size of its job or else 0.
func RankIn(environment map[string]string) (rank, size int, isRank bool) {
	return launcher.RankIn(environment)
}
