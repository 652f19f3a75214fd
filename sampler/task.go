package sampler

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Task says which of a launcher's tasks this process is, by the same table as the runtime uses.
// The job is equal in all tasks and differs between launches. The size is 0 under a launcher that gives none.
// With no launcher, or one whose tasks cannot tell their job, the process is task 0 of 1.
func Task() (rank, size int, job string) {
	for _, launcher := range readTable("launchers.def") {
		rank, size, isRank := placeUnder(launcher, os.Getenv)
		if !isRank || size > 0 && rank >= size {
			continue
		}
		var job string
		for _, name := range strings.Fields(launcher.fields[3]) {
			if value, isSet := os.LookupEnv(name); isSet {
				job += name + "=" + value + " "
			}
		}
		if launcher.fields[3] == "" {
			job = hydraJob()
		}
		if job != "" {
			return rank, size, job
		}
	}
	return 0, 1, ""
}

// placeUnder follows has_launched of runtime/launch.c.
func placeUnder(launcher row, variable func(name string) string) (rank, size int, isRank bool) {
	name := launcher.fields[0]
	rank, rankErr := strconv.Atoi(variable(launcher.fields[1]))
	size, sizeErr := strconv.Atoi(variable(launcher.fields[2]))
	isBatchScript := name == "srun" && sizeErr != nil
	isSrunOnCray := name == "PALS" && variable("SLURM_STEP_ID") != "" && strings.Contains(variable(launcher.fields[3]), ".")
	return rank, size, rankErr == nil && rank >= 0 && size >= 0 && !isBatchScript && !isSrunOnCray
}

// hydraJob is hydra_job of runtime/launch.c.
func hydraJob() string {
	socket, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil {
		return ""
	}
	proxy, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return ""
	}
	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", proxy.Pid))
	arguments := strings.Split(string(commandLine), "\x00")
	if at := slices.Index(arguments, "--control-port"); at >= 0 && at+1 < len(arguments) {
		return arguments[at+1]
	}
	return ""
}

// RankIn returns the rank that a launcher gave to a process with this environment, and the size of its job or else 0.
func RankIn(environment map[string]string) (rank, size int, isRank bool) {
	for _, launcher := range readTable("launchers.def") {
		if rank, size, isRank := placeUnder(launcher, func(name string) string { return environment[name] }); isRank {
			return rank, size, true
		}
	}
	return 0, 0, false
}
