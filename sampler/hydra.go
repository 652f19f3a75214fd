package sampler

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// hydraJob follows hydra_identify of runtime/job/hydra.c. Both are empty unless MPICH's launcher has started this process.
func hydraJob() (job, daemon string) {
	socket, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil {
		return "", ""
	}
	peer, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return "", ""
	}
	proxy := strconv.Itoa(int(peer.Pid))
	arguments := strings.Split(readProc(proxy, "cmdline"), "\x00")
	option := func(name string) string {
		if at := slices.Index(arguments, name); at >= 0 && at+1 < len(arguments) {
			return arguments[at+1]
		}
		return ""
	}
	if option("--control-port") == "" {
		return "", ""
	}
	space, _ := os.Readlink("/proc/self/ns/pid")
	job, daemon = option("--control-port")+" "+option("--pgid"), fmt.Sprintln(proxy, statField(proxy, statStartTime), space)
	if _, isSpawned := os.LookupEnv("PMI_SPAWNED"); isSpawned {
		return job + " spawned", daemon + firstOfWorld(proxy)
	}
	return job, daemon
}

func firstOfWorld(proxy string) string {
	task := strconv.Itoa(os.Getpid())
	for task != "" && statField(task, statParent) != proxy {
		task = statField(task, statParent)
	}
	children := strings.Fields(readProc(proxy, "task/"+proxy+"/children"))
	elders, _ := strconv.ParseUint(os.Getenv("MPI_LOCALRANKID"), 10, 31)
	if first := slices.Index(children, task) - int(elders); first >= 0 {
		return children[first]
	}
	return ""
}

const statParent, statStartTime = 4, 22

func statField(pid string, number int) string {
	stat := readProc(pid, "stat")
	if fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:]); len(fields) > number-3 {
		return fields[number-3]
	}
	return ""
}

func readProc(pid, name string) string {
	content, _ := os.ReadFile("/proc/" + pid + "/" + name) // empty once the process has ended
	return string(content)
}
