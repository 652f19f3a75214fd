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
// The job is equal in all tasks and differs between launches. With no launcher, or one whose
// tasks cannot tell their job, the process is task 0 of 1.
func Task() (rank, size int, job string) {
	for _, launcher := range readTable("launchers.def") {
		rank, rankErr := strconv.Atoi(os.Getenv(launcher.fields[1]))
		size, sizeErr := strconv.Atoi(os.Getenv(launcher.fields[2]))
		if rankErr != nil || sizeErr != nil || rank < 0 || rank >= size {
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
		rank, rankErr := strconv.Atoi(environment[launcher.fields[1]])
		size, sizeErr := strconv.Atoi(environment[launcher.fields[2]])
		// A batch script has SLURM_PROCID too, but is no step.
		if rankErr == nil && rank >= 0 && (sizeErr == nil || launcher.fields[0] != "srun") {
			return rank, size, true
		}
	}
	return 0, 0, false
}
