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
		for _, id := range ThreadIDs(pid) {
			thread := Thread{ID: id}
			thread.InKernel, err = hold(id, func(registers Registers) { thread.Stack = space.Unwind(registers, memory, maxFrames) })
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
	folder, err := os.Open(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// Status returns the first word of each line of a process's or thread's status file, by its name; nil when it is gone.
func Status(id int) map[string]string {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", id))
	if err != nil {
		return nil
	}
	status := map[string]string{}
	for line := range strings.Lines(string(content)) {
		if words := strings.Fields(line); len(words) > 1 {
			status[strings.TrimSuffix(words[0], ":")] = words[1]
		}
	}
	return status
}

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
	if Status(id)["State"] == "D" && visitSleeper(id, visit) {
		return true, nil
	}
	if err := unix.PtraceSeize(id); err != nil {
		return false, err
	}
	if err := unix.PtraceInterrupt(id); err != nil {
		return false, err
	}
	var registers unix.PtraceRegs
	for start := time.Now(); unix.PtraceGetRegs(id, &registers) != nil; time.Sleep(time.Since(start) / 4) {
		state := Status(id)["State"]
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
	if signal == 0 && restartCall(&registers) {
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
func visitSleeper(id int, visit func(Registers)) bool {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", id))
	words := strings.Fields(string(content))
	if len(words) < 3 {
		return false
	}
	var registers Registers
	for i, register := range sleeperRegisters[max(0, len(sleeperRegisters)+1-len(words)):] {
		registers[register], _ = strconv.ParseUint(words[1+i], 0, 64)
	}
	visit(registers)
	return true
}

// explain turns a refusal into its reason, as a clause about the process.
func explain(id int, err error) error {
	status := Status(id)
	if hasEnded(status["State"]) || errors.Is(err, syscall.ESRCH) {
		return ErrEnded
	}
	if !errors.Is(err, os.ErrPermission) {
		return err
	}
	if status["TracerPid"] != "0" {
		return fmt.Errorf("a debugger or tracer holds it (pid %s), and there can be only one; detach that first", status["TracerPid"])
	}
	if err := Foreign(id); err != nil {
		return err
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if level := strings.TrimSpace(string(scope)); level != "" && level != "0" {
		return fmt.Errorf("ptrace is denied, since kernel.yama.ptrace_scope is %s. Ask for it to be set to 0"+
			"; or run the job under pat-run with ATP_ENABLED=1, which needs no ptrace, and cancel it when it hangs", level)
	}
	return errors.New("ptrace is denied by a security policy; in a container, allow it with --cap-add SYS_PTRACE")
}

// Foreign says why a process is closed to this user, as a clause about it, or returns nil.
func Foreign(id int) error {
	if owner := Status(id)["Uid"]; owner != "" && owner != strconv.Itoa(os.Getuid()) {
		return fmt.Errorf("it belongs to another user (uid %s); run this as that user", owner)
	}
	var memory syscall.Stat_t
	if syscall.Stat(fmt.Sprintf("/proc/%d/mem", id), &memory) == nil && int(memory.Uid) != os.Getuid() {
		return errors.New("it is not dumpable, as when a program is setuid or may be run but not read; only root can look into it")
	}
	return nil
}
