// Package launcher tells which task of a parallel job a process is. It is for the commands, which run without the runtime,
// what launch.c is there. The rules are in launchers.def, and a test holds the two readers to each other.
package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pat/internal/proc"
	"pat/internal/tables"
)

// launcher holds the names of variables, as a row of the table does.
type launcher struct{ rank, size, job, localRank, localSize, daemon, unless string }

var launchers = sync.OnceValue(func() (all []launcher) {
	for _, row := range tables.Rows("launchers.def", "LAUNCHER") {
		all = append(all, launcher{row[1], row[2], row[3], row[4], row[5], row[7], row[8]})
	}
	return all
})

var commandName = regexp.MustCompile(`^((mpi|orte|prte|s|ap|js|ib)run|mpiexec|flux)(\.\w+)?$`)

// IsCommand tells a launcher by its path.
func IsCommand(path string) bool { return commandName.MatchString(filepath.Base(path)) }

// Task is sampler.Task.
func Task() (rank, size int, job string) {
	environment := proc.Variables(os.Environ())
	firstRank, firstSize, _ := RankIn(environment)
	for _, l := range launchers() {
		// Others than Hydra set PMI_RANK too, so a later row may still know this rank's job.
		rank, size, isRank := l.rankIn(environment)
		if !isRank || rank != firstRank || size != firstSize || size > 0 && rank >= size {
			continue
		}
		job, daemon := assignments(l.job), assignments(l.daemon)
		if l.job == "" {
			job, daemon = hydraJob()
		}
		if job == "" {
			continue
		}
		// Slurm writes 2(x3) for two tasks on each of three nodes.
		var localSize int
		_, _ = fmt.Sscanf(os.Getenv(l.localSize), "%d", &localSize) // else it stays 0
		if size == 0 || localSize != size {
			daemon = ""
		}
		return rank, size, fmt.Sprintln(job, size, daemon)
	}
	return 0, 1, ""
}

// RankIn is sampler.RankIn.
func RankIn(environment map[string]string) (rank, size int, isRank bool) {
	for _, l := range launchers() {
		if rank, size, isRank := l.rankIn(environment); isRank {
			return rank, size, true
		}
	}
	return 0, 0, false
}

// IsFirstOnNode is false for a task of a launcher that has put an earlier one on the same node.
func IsFirstOnNode() bool {
	found := slices.IndexFunc(launchers(), func(l launcher) bool { return os.Getenv(l.localRank) != "" })
	rank, _, _ := Task()
	return rank == 0 || found < 0 || os.Getenv(launchers()[found].localRank) == "0"
}

func (l launcher) rankIn(environment map[string]string) (rank, size int, isRank bool) {
	fails := func(condition string) bool {
		name, part, _ := strings.Cut(strings.TrimPrefix(condition, "!"), "~")
		value, isSet := environment[name]
		return (isSet && strings.Contains(value, part)) == strings.HasPrefix(condition, "!")
	}
	rank, err := strconv.Atoi(environment[l.rank])
	size, _ = strconv.Atoi(environment[l.size])
	return rank, size, err == nil && rank >= 0 && size >= 0 && (l.unless == "" || slices.ContainsFunc(strings.Fields(l.unless), fails))
}

func assignments(names string) (text string) {
	for _, name := range strings.Fields(names) {
		if value, isSet := os.LookupEnv(name); isSet {
			text += name + "=" + value + " "
		}
	}
	return text
}
