package stacks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pat/internal/proc"
	"pat/internal/tables"
	"pat/internal/text"
	"pat/sampler/control"
	"pat/sampler/launcher"
	"pat/sampler/remote"
)

// NoRank is the rank of a process that no launcher started.
const NoRank = -1

// Target is a process on this node.
type Target struct {
	PID        int
	Rank, Size int // Size is 0 when unknown
}

// ErrNoProcess is within the error for an operand that names nothing that runs on this node.
var ErrNoProcess = errors.New("on this node")

// Find returns the processes that a user means: one for each rank, where there are ranks. An operand is a pid, which
// stands for all that it started too; an experiment directory; or a program. A Slurm job narrows them, or stands alone.
func Find(operands []string, slurmJob string) ([]Target, error) {
	node := readNode()
	found := map[int]Target{}
	for _, operand := range operands {
		targets, err := node.find(operand)
		if err != nil {
			return nil, err
		}
		for _, target := range targets {
			found[target.PID] = target
		}
	}
	if slurmJob != "" {
		inJob := func(pid int) bool { return environmentOf(pid)["SLURM_JOB_ID"] == slurmJob }
		maps.DeleteFunc(found, func(pid int, _ Target) bool { return !inJob(pid) })
		if len(operands) == 0 {
			for _, target := range node.where(inJob) {
				found[target.PID] = target
			}
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("job %s has no such process %w; run this under srun --overlap --jobid %[1]s",
				slurmJob, ErrNoProcess)
		}
	}
	return node.keepRanks(found), nil
}

// where passes over this command, and its other tasks.
func (n node) where(matches func(pid int) bool) (targets []Target) {
	for pid := range n {
		if matches(pid) && pid != os.Getpid() && (!runs(pid, "/proc/self/exe") || len(n.children(pid)) > 0) {
			target := Target{PID: pid, Rank: NoRank}
			if rank, size, isRank := launcher.RankIn(environmentOf(pid)); isRank {
				target.Rank, target.Size = rank, size
			}
			targets = append(targets, target)
		}
	}
	return targets
}

func (n node) find(operand string) (targets []Target, err error) {
	if pid, err := strconv.Atoi(operand); err == nil {
		ports := srunPorts(pid)
		targets = n.where(func(p int) bool {
			return p == pid || slices.Contains(n.ancestors(p), pid) ||
				len(ports) > 0 && ports[environmentOf(p)["SLURM_SRUN_COMM_PORT"]]
		})
		if len(targets) == 0 {
			return nil, fmt.Errorf("there is no process %d %w", pid, ErrNoProcess)
		}
		return targets, nil
	}
	if info, err := os.Stat(operand); err == nil && info.IsDir() {
		return findRun(operand)
	}
	targets = n.where(func(pid int) bool {
		if strings.Contains(operand, "/") {
			return runs(pid, operand)
		}
		return filepath.Base(proc.Program(pid)) == operand
	})
	if len(targets) == 0 {
		return nil, fmt.Errorf("%s is not a pid, an experiment directory or a program that you are running %w",
			text.Quote(operand), ErrNoProcess)
	}
	return targets, nil
}

func findRun(directory string) (targets []Target, err error) {
	processes, err := control.UnfinishedIn(directory)
	if err != nil {
		return nil, fmt.Errorf("%s is not an experiment directory: %w", text.Quote(directory), err)
	}
	for _, p := range processes {
		if p.IsRunning {
			targets = append(targets, Target{p.PID, p.Rank, p.Size})
		}
	}
	if len(targets) > 0 {
		return targets, nil
	}
	hint := ""
	if at := slices.IndexFunc(processes, func(p control.Unfinished) bool { return !p.IsLocal }); at >= 0 {
		hint = fmt.Sprintf("; rank %d started on %s, so run this there or under the launcher", processes[at].Rank,
			processes[at].Host)
	}
	return nil, fmt.Errorf("no process of %s is running %w%s", text.Quote(directory), ErrNoProcess, hint)
}

var wrapper = regexp.MustCompile(`/((ba|da|z|k|t?c)?sh|time|timeout|pat-run)$`)

// keepRanks drops launchers, wrapper scripts and whatever the ranks have started.
func (n node) keepRanks(found map[int]Target) []Target {
	merits := map[int]int{}
	for pid, target := range found {
		if target.Rank == NoRank {
			continue
		}
		mappings, _ := remote.Mappings(pid)
		switch {
		case slices.ContainsFunc(mappings, func(m remote.Mapping) bool { return tables.IsMPILibrary(m.Path) }):
			merits[pid] = 3
		case !wrapper.MatchString(proc.Program(pid)):
			merits[pid] = 2
		default:
			merits[pid] = 1
		}
	}
	kept := maps.Clone(found)
	for pid, target := range found {
		if target.Rank == NoRank && len(merits) > 0 {
			delete(kept, pid)
		}
		for _, ancestor := range n.ancestors(pid) {
			if merits[ancestor] == 0 || found[ancestor].Rank != target.Rank {
				continue
			} else if merits[ancestor] >= merits[pid] {
				delete(kept, pid)
			} else {
				delete(kept, ancestor)
			}
		}
	}
	return slices.SortedFunc(maps.Values(kept), func(a, b Target) int { return cmp.Or(a.Rank-b.Rank, a.PID-b.PID) })
}
