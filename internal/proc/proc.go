// Package proc reads /proc through prometheus/procfs, for callers to whom a process that has ended is no error:
// its answers are empty. It reads a file itself only where procfs would lose something.
package proc

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Tick is the unit of the times in a Stat.
const Tick = 10 * time.Millisecond

var root, _ = procfs.NewDefaultFS() // without /proc, every answer is empty

// Read calls a method of procfs.Proc, such as Stat, on a process.
func Read[T any](pid int, method func(procfs.Proc) (T, error)) T { return ReadThread(pid, 0, method) }

// ReadThread calls it on one of the process's threads, unless that is 0.
func ReadThread[T any](pid, thread int, method func(procfs.Proc) (T, error)) (answer T) {
	task, err := root.Proc(pid)
	if err == nil && thread != 0 {
		task, err = task.Thread(thread)
	}
	if err == nil {
		if whole, err := method(task); err == nil {
			return whole
		}
	}
	return answer
}

// Stat describes a process. Its State is empty when it is gone.
func Stat(pid int) procfs.ProcStat { return Read(pid, procfs.Proc.Stat) }

// IsRunning is false for a zombie, unless it is only the first thread that has ended.
func IsRunning(stat procfs.ProcStat) bool {
	return stat.State != "" && (stat.State != "Z" || stat.NumThreads > 1)
}

// Program returns the path of a process's executable, though that has been deleted.
func Program(pid int) string {
	return strings.TrimSuffix(Read(pid, procfs.Proc.Executable), " (deleted)")
}

// Text returns one of a process's files whole.
func Text(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

// Command returns a process's arguments. CmdLine of procfs drops empty ones at the end, and all beyond 1 MiB.
func Command(pid int) []string {
	return strings.Split(strings.TrimSuffix(Text(pid, "cmdline"), "\x00"), "\x00")
}

// Variables reads an environment's assignments.
func Variables(assignments []string) map[string]string {
	variables := map[string]string{}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		variables[name] = value
	}
	return variables
}

// Sysctl returns a setting of the kernel, such as kernel.perf_event_paranoid, or "" if it has none of that name.
func Sysctl(name string) string {
	words, _ := root.SysctlStrings(name)
	return strings.Join(words, " ")
}
