package signals

// As it starts, Go's runtime takes over most signals that were ignored or blocked, and opens any standard descriptor that
// was closed. A program that a command becomes must find them as they were. So the Makefile links the commands with
// an entry point that looks first. Built in any other way, a command knows only of SIGHUP and SIGINT, which Go spares.

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uint64 }

const byDefault, ignore = 0, 1

// Each set has bit 0 for signal 1, or for descriptor 0.
var inherited struct {
	blocked, ignored, closed uint64
	_                        action // for entry to work in
}

//lint:ignore U1000 The linker names it.
func entry()

func ignoredSignals() (list []syscall.Signal) {
	for bit := range 64 {
		if inherited.ignored>>bit&1 != 0 {
			list = append(list, syscall.Signal(bit+1))
		}
	}
	return list
}

// A command ignores what it was told to, and so do its children, but for the two signals that Go cannot do without.
func init() {
	for _, s := range ignoredSignals() {
		if s != unix.SIGCHLD && s != unix.SIGURG {
			signal.Ignore(s)
		}
	}
}

func setHandler(s syscall.Signal, handler uint64) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&action{handler: handler})), 0, maskSize, 0, 0)
}

// Exec replaces this process with a program, which inherits what this process did. It returns only with an error.
func Exec(path string, arguments []string) error {
	runtime.LockOSThread()
	for _, s := range ignoredSignals() {
		setHandler(s, ignore)
	}
	var mask unix.Sigset_t
	if mask.Val[0] = inherited.blocked; inherited.blocked != 0 {
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &mask, nil)
	}
	for descriptor := range 3 {
		if inherited.closed>>descriptor&1 != 0 {
			syscall.CloseOnExec(descriptor)
		}
	}
	return syscall.Exec(path, arguments, os.Environ())
}

// Die ends this process by a signal, as its child ended. Go keeps its own handlers for most, whatever os/signal is told.
func Die(s syscall.Signal) {
	setHandler(s, byDefault)
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // a core of this process would replace the program's
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
	os.Exit(128 + int(s))
}
