package cli

import (
	"errors"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"pat/internal/signals"
)

// RunChild runs a command as if this process had become it: the child gets its signals, dies with it, and gives it its status.
func RunChild(child *exec.Cmd) error {
	// The kernel ties the child to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	caught, ended := signals.Catch(), make(chan struct{})
	defer signal.Stop(caught)
	defer close(ended)
	if err := child.Start(); err != nil {
		return err
	}
	go signals.Forward(caught, child.Process.Pid, ended)
	err := child.Wait()
	if failure := (*exec.ExitError)(nil); !errors.As(err, &failure) {
		return err
	}
	if status := child.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return Exit(128 + status.Signal())
	}
	return Exit(child.ProcessState.ExitCode())
}
