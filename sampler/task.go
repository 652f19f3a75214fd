package sampler

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Task says which of a launcher's tasks this process is, by the same table as the runtime uses.
// The job is equal in all tasks and differs between launches, as far as a launcher lets it.
// The size is 0 under a launcher that gives none.
// With no launcher, or one whose tasks cannot tell their job, the process is task 0 of 1.
func Task() (rank, size int, job string) {
	for _, launcher := range readTable("job/launchers.def") {
		rank, size, isRank := placeUnder(launcher, os.Getenv)
		if !isRank || size > 0 && rank >= size {
			continue
		}
		job, daemon := assignments(launcher.fields[3]), assignments(launcher.fields[6])
		if launcher.fields[3] == "" {
			job, daemon = hydraJob()
		}
		if job == "" {
			continue
		}
		// Slurm writes 2(x3) for two tasks on each of three nodes.
		var localSize int
		_, _ = fmt.Sscanf(os.Getenv(launcher.fields[4]), "%d", &localSize) // else it stays 0
		if size == 0 || localSize != size {
			daemon = ""
		}
		return rank, size, fmt.Sprintln(job, size, daemon)
	}
	return 0, 1, ""
}

// placeUnder follows has_launched of runtime/job/launch.c.
func placeUnder(launcher row, variable func(name string) string) (rank, size int, isRank bool) {
	name := launcher.fields[0]
	rank, rankErr := strconv.Atoi(variable(launcher.fields[1]))
	size, sizeErr := strconv.Atoi(variable(launcher.fields[2]))
	isBatchScript := name == "srun" && sizeErr != nil
	isSrunOnCray := name == "PALS" && variable("SLURM_STEP_ID") != "" && strings.Contains(variable(launcher.fields[3]), ".")
	return rank, size, rankErr == nil && rank >= 0 && size >= 0 && !isBatchScript && !isSrunOnCray
}

func assignments(names string) (text string) {
	for _, name := range strings.Fields(names) {
		if value, isSet := os.LookupEnv(name); isSet {
			text += name + "=" + value + " "
		}
	}
	return text
}

// RankIn returns the rank that a launcher gave to a process with this environment, and the size of its job or else 0.
func RankIn(environment map[string]string) (rank, size int, isRank bool) {
	for _, launcher := range readTable("job/launchers.def") {
		if rank, size, isRank := placeUnder(launcher, func(name string) string { return environment[name] }); isRank {
			return rank, size, true
		}
	}
	return 0, 0, false
}
