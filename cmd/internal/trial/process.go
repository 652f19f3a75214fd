package trial

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// grace is the time that a launcher gets to end its ranks.
const grace = 5 * time.Second

// holdSignals keeps a signal from killing this process, however often it comes, since the job has a process group of
// its own and the build may need putting back. Those that ask for an end cancel the context.
func holdSignals(ctx context.Context) (_ context.Context, release func()) {
	ending := slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}, signal.Ignored)
	stop, pipe := func() {}, make(chan os.Signal, 1)
	if len(ending) > 0 { // none would mean all
		ctx, stop = signal.NotifyContext(ctx, ending...)
	}
	signal.Notify(pipe, syscall.SIGPIPE)
	return ctx, func() { stop(); signal.Stop(pipe) }
}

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
