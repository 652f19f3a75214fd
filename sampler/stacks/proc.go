package stacks

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"pat/sampler/remote"
)

// node holds the parent of each process.
type node map[int]int

func readNode() node {
	n := node{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if status := remote.Status(pid); status != nil && (status["State"] != "Z" || status["Threads"] != "1") {
				n[pid], _ = strconv.Atoi(status["PPid"])
			}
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
	if filepath.Base(programOf(pid)) != "srun" {
		return nil
	}
	sockets := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		sockets[target] = true
	}
	ports := map[string]bool{}
	for _, table := range []string{"tcp", "tcp6"} {
		content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for line := range strings.Lines(string(content)) {
			const address, state, inode, listening = 1, 3, 9, "0A"
			if words := strings.Fields(line); len(words) > inode && words[state] == listening &&
				sockets["socket:["+words[inode]+"]"] {
				_, hexadecimal, _ := strings.Cut(words[address], ":")
				port, _ := strconv.ParseUint(hexadecimal, 16, 16)
				ports[fmt.Sprint(port)] = true
			}
		}
	}
	return ports
}

func environmentOf(pid int) map[string]string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	environment := map[string]string{}
	for assignment := range strings.SplitSeq(string(content), "\x00") {
		name, value, _ := strings.Cut(assignment, "=")
		environment[name] = value
	}
	return environment
}

func programOf(pid int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return strings.TrimSuffix(path, " (deleted)")
}

func runs(pid int, program os.FileInfo) bool {
	info, err := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	return err == nil && os.SameFile(info, program)
}
