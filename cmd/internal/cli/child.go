package cli

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// RunChild runs a command as if this process had become it: the child gets its signals, dies with it, and gives it its status.
func RunChild(child *exec.Cmd) error {
	// The kernel ties the child to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	signals, ended := CatchSignals(), make(chan struct{})
	defer signal.Stop(signals)
	defer close(ended)
	if err := child.Start(); err != nil {
		return err
	}
	go Forward(signals, child.Process.Pid, ended)
	err := child.Wait()
	if failure := (*exec.ExitError)(nil); !errors.As(err, &failure) {
		return err
	}
	if status := child.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return Exit(128 + status.Signal())
	}
	return Exit(child.ProcessState.ExitCode())
}

// CatchSignals takes the signals by which a job is ended or told something, but for those that are ignored.
func CatchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGABRT,
	} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

// Forward passes signals on to a child until it has ended.
func Forward(signals chan os.Signal, child int, ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case s := <-signals:
			if isTyped := (s == unix.SIGINT || s == unix.SIGQUIT) && ownsTerminal(); !isTyped { // or the child has it already
				_ = unix.Kill(child, s.(syscall.Signal))
			}
		}
	}
}

func ownsTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
