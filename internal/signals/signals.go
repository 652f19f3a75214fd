// Package signals passes a command's signals on to the program that it runs.
package signals

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Catch takes the signals by which a job is ended or told something, but for those that are ignored.
func Catch() chan os.Signal {
	caught := make(chan os.Signal, 16)
	for _, s := range []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGABRT,
	} {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	return caught
}

// Forward passes signals on to a child until it has ended.
func Forward(caught chan os.Signal, child int, ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case s := <-caught:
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
