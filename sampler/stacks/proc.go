package stacks

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"pat/internal/paths"
	"pat/internal/proc"
)

// node holds the parent of each process.
type node map[int]int

func readNode() node {
	n := node{}
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && proc.IsRunning(stat) {
			n[process.PID] = stat.PPID
		}
	}
	return n
}

func (n node) ancestors(pid int) (pids []int) {
	for pid = n[pid]; pid != 0 && len(pids) < len(n); pid = n[pid] {
		pids = append(pids, pid)
	}
	return pids
}

func (n node) children(parent int) (pids []int) {
	for pid := range n {
		if n[pid] == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}

// srunPorts returns the ports that an srun listens on. Its tasks are not its children, but each is told one of these.
func srunPorts(pid int) map[string]bool {
	if filepath.Base(proc.Program(pid)) != "srun" {
		return nil
	}
	files := proc.Read(pid, procfs.Proc.FileDescriptorTargets)
	network, _ := procfs.NewFS(fmt.Sprint("/proc/", pid)) // its own, which may be a container's
	four, _ := network.NetTCP()                           //lint:ignore SA1019 netlink, which procfs advises, sees only the network of this process
	six, _ := network.NetTCP6()                           //lint:ignore SA1019 the same
	ports := map[string]bool{}
	for _, socket := range append(four, six...) {
		if socket.St == unix.BPF_TCP_LISTEN && slices.Contains(files, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			ports[fmt.Sprint(socket.LocalPort)] = true
		}
	}
	return ports
}

func environmentOf(pid int) map[string]string {
	return proc.Variables(proc.Read(pid, procfs.Proc.Environ))
}

func runs(pid int, program string) bool {
	return paths.AreSame(fmt.Sprintf("/proc/%d/exe", pid), program)
}
