// PTRACE_SEIZE stops a thread with no signal, so there is none left behind if this process is killed: the kernel
// detaches, and the thread runs on. A stop is never collected with wait, which would take a signal that was on its way
// to the thread out of the kernel's hands. A thread deep in a file system may not stop at all. It cannot be detached
// then, except by the end of the tracing thread; so each process is traced from a thread that ends afterwards.

package remote

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"pat/internal/proc"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	maxFrames = 200_000
	patience  = 2 * time.Second
)

// Thread is where one thread was.
type Thread struct {
	Stack
	ID       int
	InKernel bool // in a wait that nothing can interrupt, which is most often for a file system

	Python          []PythonFrame // innermost first
	HasUnreadPython bool          // it runs one of an unknown version or build
}

// ErrEnded is the error for a process that is gone.
var ErrEnded = errors.New("it has ended")

// Snapshot stops each thread of a process in turn, for as long as it takes to unwind it.
func (ms *Modules) Snapshot(pid int) (threads []Thread, err error) {
	mappings, err := Mappings(pid)
	if err != nil {
		return nil, explain(pid, err)
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		return nil, explain(pid, err)
	}
	defer memory.Close()
	space := ms.NewSpace(pid, mappings...)
	onPassingThread(func() {
		var python *interpreter
		for _, id := range ThreadIDs(pid) {
			thread := Thread{ID: id}
			thread.InKernel, err = hold(id, func(registers Registers) {
				thread.Stack = space.Unwind(registers, memory, maxFrames)
				if python == nil {
					python = space.findInterpreter(thread.Stack, memory)
				}
				if python != nil {
					python.addTo(&thread)
				}
			})
			if err == nil {
				threads = append(threads, thread)
			} else if err = explain(id, err); err != ErrEnded {
				return
			}
		}
		if err = nil; len(threads) == 0 {
			err = ErrEnded
		}
	})
	return threads, err
}

// ThreadIDs returns the threads of a process, in the order of their creation.
func ThreadIDs(pid int) (ids []int) {
	threads, _ := procfs.AllThreads(pid) // none once it is gone
	for _, thread := range threads {
		ids = append(ids, thread.PID)
	}
	return ids
}

// stateOf reads the thread's own file, since the kernel makes that of a process by visiting every thread.
func stateOf(id int) string { return proc.ReadThread(id, id, procfs.Proc.Stat).State }

// Go ends a thread whose goroutine returns while locked to it, unless it is the first thread.
func onPassingThread(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			work()
			return
		}
		onPassingThread(work)
		runtime.UnlockOSThread()
	}()
	<-done
}

// hold keeps a thread still during the visit.
func hold(id int, visit func(Registers)) (inKernel bool, err error) {
	if stateOf(id) == "D" && visitSleeper(id, visit) {
		return true, nil
	}
	restart := prepareRestart(id)
	if err := unix.PtraceSeize(id); err != nil {
		return false, err
	}
	if err := unix.PtraceInterrupt(id); err != nil {
		return false, err
	}
	var registers unix.PtraceRegs
	for start := time.Now(); unix.PtraceGetRegs(id, &registers) != nil; time.Sleep(time.Since(start) / 4) {
		state := stateOf(id)
		switch {
		case hasEnded(state):
			return false, ErrEnded
		case time.Since(start) < patience:
		case visitSleeper(id, visit):
			return true, nil
		case time.Since(start) > 5*patience:
			return false, fmt.Errorf("its thread %d does not stop (its state is %s)", id, state)
		}
	}
	signal := signalOnItsWay(id)
	if signal == 0 && restart(&registers) {
		_ = unix.PtraceSetRegs(id, &registers) // it fails only if the thread was killed
	}
	visit(fromPtrace(&registers))
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(id), 0, uintptr(signal), 0, 0)
	return false, nil
}

func hasEnded(state string) bool { return slices.Contains([]string{"", "Z", "X"}, state) }

func signalOnItsWay(id int) int32 {
	var info unix.Siginfo
	_, _, failure := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(id), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	if failure != 0 || info.Code>>8 == unix.PTRACE_EVENT_STOP {
		return 0
	}
	return info.Signo
}

// Of a thread that sleeps the kernel shows some registers, which are enough up to the first frame that rests on another.
func sleeper(id int) (registers Registers, isAsleep bool) {
	words := strings.Fields(proc.Text(id, "syscall"))
	if len(words) < 3 {
		return registers, false
	}
	for i, register := range sleeperRegisters[max(0, len(sleeperRegisters)+1-len(words)):] {
		registers[register], _ = strconv.ParseUint(words[1+i], 0, 64)
	}
	return registers, true
}

func visitSleeper(id int, visit func(Registers)) bool {
	registers, isAsleep := sleeper(id)
	if isAsleep {
		visit(registers)
	}
	return isAsleep
}

// explain turns a refusal into its reason, as a clause about the process.
func explain(id int, err error) error {
	if hasEnded(stateOf(id)) || errors.Is(err, syscall.ESRCH) {
		return ErrEnded
	}
	if !errors.Is(err, os.ErrPermission) {
		return err
	}
	_, status, _ := strings.Cut(proc.Text(id, "status"), "\nTracerPid:\t") // procfs lacks this field
	if tracer, _, _ := strings.Cut(status, "\n"); tracer != "0" {
		return fmt.Errorf("a debugger or tracer holds it (pid %s), and there can be only one; detach that first", tracer)
	}
	if err := Foreign(id); err != nil {
		return err
	}
	if level := proc.Sysctl("kernel.yama.ptrace_scope"); level != "" && level != "0" {
		return fmt.Errorf("ptrace is denied, since kernel.yama.ptrace_scope is %s. Ask for it to be set to 0"+
			"; or run the job under pat-run with ATP_ENABLED=1, which needs no ptrace, and cancel it when it hangs", level)
	}
	return errors.New("ptrace is denied by a security policy; in a container, allow it with --cap-add SYS_PTRACE")
}

// Foreign says why a process is closed to this user, as a clause about it, or returns nil.
func Foreign(id int) error {
	if status := proc.Read(id, procfs.Proc.NewStatus); status.PID != 0 && int(status.UIDs[0]) != os.Getuid() {
		return fmt.Errorf("it belongs to another user (uid %d); run this as that user", status.UIDs[0])
	}
	var memory syscall.Stat_t
	if syscall.Stat(fmt.Sprintf("/proc/%d/mem", id), &memory) == nil && int(memory.Uid) != os.Getuid() {
		return errors.New("it is not dumpable, as when a program is setuid or may be run but not read; only root can look into it")
	}
	return nil
}
