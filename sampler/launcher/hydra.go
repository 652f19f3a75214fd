package launcher

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"pat/internal/proc"
)

// hydraJob follows hydra_identify of runtime/job/hydra.c. Both are empty unless MPICH's launcher has started this process.
func hydraJob() (job, daemon string) {
	proxy := findProxy()
	if proxy == 0 {
		return "", ""
	}
	arguments := proc.Command(proxy)
	option := func(name string) string {
		if at := slices.Index(arguments, name); at >= 0 && at+1 < len(arguments) {
			return arguments[at+1]
		}
		return ""
	}
	space, _ := os.Readlink("/proc/self/ns/pid")
	job, daemon = option("--control-port")+" "+option("--pgid"), fmt.Sprintln(proxy, proc.Stat(proxy).Starttime, space)
	if _, isSpawned := os.LookupEnv("PMI_SPAWNED"); isSpawned {
		return job + " spawned", daemon + firstOfWorld(proxy)
	}
	return job, daemon
}

func findProxy() int {
	isProxy := func(pid int) bool { return slices.Contains(proc.Command(pid), "--control-port") }
	if _, hasPort := os.LookupEnv("PMI_PORT"); hasPort {
		for pid := os.Getppid(); pid != 0; pid = proc.Stat(pid).PPID {
			if isProxy(pid) {
				return pid
			}
		}
	}
	socket, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil {
		return 0
	}
	peer, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil || !isProxy(int(peer.Pid)) {
		return 0
	}
	return int(peer.Pid)
}

func firstOfWorld(proxy int) string {
	task := os.Getpid()
	for task != 0 && proc.Stat(task).PPID != proxy {
		task = proc.Stat(task).PPID
	}
	children := strings.Fields(proc.Text(proxy, fmt.Sprintf("task/%d/children", proxy)))
	elders, _ := strconv.ParseUint(os.Getenv("MPI_LOCALRANKID"), 10, 31)
	if first := slices.Index(children, strconv.Itoa(task)) - int(elders); first >= 0 {
		return children[first]
	}
	return ""
}
