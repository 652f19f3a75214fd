package trial

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// grace is the time that a launcher gets to end its ranks.
const grace = 5 * time.Second

// execute runs a command in a process group of its own, all of which is ended if the context is.
func execute(ctx context.Context, command *exec.Cmd) (seconds float64, err error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	// The kernel ties the child to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	began := time.Now()
	if err := command.Start(); err != nil {
		return 0, err
	}
	ended := make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		defer close(ended)
		endGroup(command.Process.Pid)
	})
	err = command.Wait()
	if seconds = time.Since(began).Seconds(); !keep() {
		<-ended
		return 0, ctx.Err()
	}
	return seconds, err
}

func endGroup(group int) {
	_ = syscall.Kill(-group, syscall.SIGTERM) // it may have ended by itself
	for deadline := time.Now().Add(grace); syscall.Kill(-group, syscall.SIGCONT) == nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = syscall.Kill(-group, syscall.SIGKILL)
			return
		}
	}
}

// shell prepares one of the user's commands, with one more variable.
func shell(line, assignment string) *exec.Cmd {
	command := exec.Command("/bin/sh", "-c", line)
	command.Env = append(os.Environ(), assignment)
	return command
}

// logged executes a command with its output in a file. One that has a standard output keeps it.
func logged(ctx context.Context, command *exec.Cmd, path string) (seconds float64, err error) {
	log, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer log.Close() // only the command writes to it
	if command.Stderr = log; command.Stdout == nil {
		command.Stdout = log
	}
	return execute(ctx, command)
}
