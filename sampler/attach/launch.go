package attach

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"pat/internal/secret"
	"pat/internal/signals"
	"pat/sampler/launcher"
)

// Launch runs a program as a child, samples it from its first instruction, and passes signals on to it.
// The status is nil if the program did not start; otherwise an error concerns only the data.
func (o Sampler) Launch(program string, arguments []string) (directory string, status *syscall.WaitStatus, err error) {
	rank, size, _ := launcher.Task()
	session, err := o.newSession(size, false)
	if err != nil {
		return "", nil, err
	}
	defer session.Close()
	// The child inherits this thread's events, and is killed if this thread ends.
	runtime.LockOSThread()
	if err := session.AwaitChild(rank, secret.InCommand(arguments)); err != nil {
		return "", nil, fmt.Errorf("cannot sample %s: %w", program, err)
	}
	caught := signals.Catch()
	child, err := syscall.ForkExec(program, arguments, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return "", nil, fmt.Errorf("cannot run %s: %w", program, err)
	}
	ended := make(chan struct{})
	go signals.Forward(caught, child, ended)
	go func() {
		defer close(ended)
		// It stays a zombie for now, so that its totals can be read.
		for unix.Waitid(unix.P_PID, child, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		}
	}()
	entered, err := o.enter(filepath.Base(program), child)
	if err == nil {
		session.Run(ended, func() { _ = session.Save(entered.RawFiles(), entered.Job) }) // the last save reports
	}
	<-ended
	var usage syscall.Rusage
	status = new(syscall.WaitStatus)
	if _, waitErr := syscall.Wait4(child, status, 0, &usage); waitErr != nil {
		return "", nil, waitErr
	}
	if err == nil {
		session.Ended(child, unix.WaitStatus(*status), uint64(usage.Maxrss)<<10)
		directory, err = leave(session, entered)
	}
	return directory, status, err
}
