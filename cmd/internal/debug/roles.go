package debug

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"pat/cmd/internal/debug/agent"
	"pat/internal/proc"
	"pat/internal/text"
	"pat/sampler/launcher"
	"pat/sampler/stacks"
)

// Play is pat-debug as the prompt starts it, on any node: "rank" stands in for the program, "node" finds the ranks
// to attach to, and either starts an "agent" for each.
func (o Options) Play(operands []string) error {
	meeting := agent.Meeting(o.Meeting)
	switch o.Role {
	case "rank":
		return o.become(meeting, operands)
	case "node":
		if host, _ := os.Hostname(); errors.Is(os.Mkdir(filepath.Join(o.Meeting, "node."+host), 0o700), os.ErrExist) {
			return nil // another task has this node
		}
		agents, err := o.startAgents(meeting, operands)
		for _, a := range agents {
			_ = a.Wait() // it has said what went wrong
		}
		if errors.Is(err, stacks.ErrNoProcess) {
			return nil
		}
		return err
	}
	var card agent.Card
	var isGated bool
	if _, err := fmt.Sscan(strings.Join(operands, " "), &card.Rank, &card.Size, &card.PID, &isGated); err != nil {
		return err
	}
	const gate = 3
	if isGated {
		syscall.CloseOnExec(gate)
	}
	return meeting.Serve(card, sync.OnceFunc(func() {
		if isGated {
			syscall.Close(gate)
		}
	}))
}

func (o Options) commandOf(role string, meeting agent.Meeting, operands ...string) []string {
	self, _ := os.Executable()
	command := []string{self, "--role=" + role, "--meeting=" + string(meeting)}
	if o.Ranks != "" {
		command = append(command, "--ranks="+o.Ranks)
	}
	if o.Job != "" {
		command = append(command, "--job="+o.Job)
	}
	return append(append(command, "--"), operands...)
}

func (o Options) agentOf(meeting agent.Meeting, target stacks.Target, isGated bool) []string {
	return o.commandOf("agent", meeting, fmt.Sprint(target.Rank, target.Size, target.PID, isGated))
}

// become turns into the program once gdb is attached. So the rank has the pid, descriptors and parent that it would have had.
func (o Options) become(meeting agent.Meeting, program []string) error {
	if len(program) == 0 {
		return errors.New("no program is named")
	}
	path, err := exec.LookPath(program[0])
	if err != nil {
		return err
	}
	if rank, size, _ := launcher.RankIn(proc.Variables(os.Environ())); o.chooses(rank) {
		gate, held, err := os.Pipe()
		if err != nil {
			return err
		}
		// Through a shell, since the program must not find a child that it did not start.
		starter := exec.Command("/bin/sh", append([]string{"-c", `"$@" >/dev/null & echo $!`, "sh"},
			o.agentOf(meeting, stacks.Target{PID: os.Getpid(), Rank: max(rank, 0), Size: size}, true)...)...)
		starter.Stderr, starter.ExtraFiles, starter.SysProcAttr = os.Stderr, []*os.File{held}, &syscall.SysProcAttr{Setsid: true}
		output, err := starter.Output()
		if err != nil {
			return err
		}
		pid, _ := strconv.Atoi(strings.TrimSpace(string(output)))
		_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(pid), 0, 0, 0) // fails without Yama, which alone needs it
		held.Close()
		_, _ = io.Copy(io.Discard, gate)
	}
	return syscall.Exec(path, program, os.Environ())
}

func (o Options) startAgents(meeting agent.Meeting, operands []string) (agents []*exec.Cmd, err error) {
	targets, err := stacks.Find(operands, o.Job)
	if err != nil {
		return nil, err
	}
	targets = slices.DeleteFunc(targets, func(t stacks.Target) bool { return t.PID == os.Getpid() })
	for i := range targets {
		if targets[i].Rank == stacks.NoRank {
			targets[i].Rank = i
		} else if i > 0 && targets[i].Rank == targets[i-1].Rank {
			return nil, fmt.Errorf("processes %d and %d are both rank %d; give one launcher's pid", targets[i-1].PID, targets[i].PID,
				targets[i].Rank)
		}
	}
	for _, target := range targets {
		if o.chooses(target.Rank) {
			words := o.agentOf(meeting, target, false)
			a := exec.Command(words[0], words[1:]...)
			a.Stderr, a.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setsid: true}
			if err := a.Start(); err != nil {
				return agents, err
			}
			agents = append(agents, a)
		}
	}
	if len(agents) == 0 {
		return nil, fmt.Errorf("--ranks %s names no rank of the job %w", o.Ranks, stacks.ErrNoProcess)
	}
	return agents, nil
}

func (o Options) chooses(rank int) bool { return o.Ranks == "" || isIn(o.Ranks, rank) }

func isIn(set string, rank int) bool {
	return set == "all" || slices.ContainsFunc(text.ReadRanges(set), func(r text.Range) bool { return r.First <= rank && rank <= r.Last })
}
