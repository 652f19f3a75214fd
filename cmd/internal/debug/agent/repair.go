package agent

// A gdb that is killed leaves its breakpoints in the rank, which the kernel lets go, to die of the next one. So gdb holds
// one end of a pipe, whose closing makes the kernel send the rank SIGSTOP. A process closes its files before it loses
// its tracees. The agent then has all the time it needs to take the breakpoints out.

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

type tripwire struct {
	fd      int
	isArmed bool
}

func newTripwire() (wire *tripwire, held *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, nil, err
	}
	return &tripwire{fd: ends[0]}, os.NewFile(uintptr(ends[1]), "tripwire"), nil
}

// set fails only for a process that has ended.
func (t *tripwire) set(command, value int) { _, _ = unix.FcntlInt(uintptr(t.fd), command, value) }

func (t *tripwire) arm(pid int) {
	t.set(unix.F_SETOWN, pid)
	t.set(unix.F_SETSIG, int(unix.SIGSTOP))
	t.set(unix.F_SETFL, unix.O_ASYNC|unix.O_NONBLOCK)
	t.isArmed = true
}

func (t *tripwire) disarm() (hasTripped bool) {
	t.set(unix.F_SETFL, unix.O_NONBLOCK)
	_, err := unix.Read(t.fd, make([]byte, 1))
	hasTripped, t.isArmed = t.isArmed && err == nil, false
	return hasTripped
}

// repair takes what gdb left out of a stopped process.
func repair(pid int) error {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		tid, _ := strconv.Atoi(thread.Name())
		repairThread(tid)
	}
	if err := repairCode(pid); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("gdb died, and may have left a breakpoint in process %d: %w", pid, err)
	}
	return nil
}

// repairThread clears the debug registers. Detaching ends single steps.
func repairThread(tid int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var status unix.WaitStatus
	if unix.PtraceSeize(tid) != nil || unix.PtraceInterrupt(tid) != nil {
		return // it has ended
	}
	if _, err := unix.Wait4(tid, &status, unix.WALL, nil); err != nil || !status.Stopped() {
		return
	}
	clearDebugRegisters(tid)
	var pending unix.Signal
	if status>>16 == 0 && status.StopSignal() != unix.SIGTRAP {
		pending = status.StopSignal()
	}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(pending), 0, 0)
}

func repairCode(pid int) error {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	mappings, err := process.ProcMaps()
	if err != nil {
		return err
	}
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	program, _ := process.Executable()
	for _, m := range mappings {
		path := m.Pathname
		if path == program {
			path = fmt.Sprintf("/proc/%d/exe", pid) // which outlasts a rebuild
		}
		if !m.Perms.Execute || !m.Perms.Private || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "/dev/") {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		original, now := make([]byte, m.EndAddr-m.StartAddr), make([]byte, m.EndAddr-m.StartAddr)
		stored, _ := file.ReadAt(original, m.Offset) // either may end early
		loaded, _ := memory.ReadAt(now, int64(m.StartAddr))
		file.Close()
		for _, at := range breakpoints(original[:min(stored, loaded)], now) {
			if _, err := memory.WriteAt(original[at:at+len(trap)], int64(m.StartAddr)+int64(at)); err != nil {
				return err
			}
		}
	}
	return nil
}

// breakpoints finds the changes that are traps and nothing else. Others, such as Pat's own jumps, may hold a trap's bytes.
func breakpoints(original, now []byte) (offsets []int) {
	size := len(trap)
	for at := 0; at < len(original); at += size {
		found, isTraps := len(offsets), true
		for ; at+size <= len(original) && !bytes.Equal(original[at:at+size], now[at:at+size]); at += size {
			offsets, isTraps = append(offsets, at), isTraps && string(now[at:at+size]) == trap
		}
		if !isTraps {
			offsets = offsets[:found]
		}
	}
	return offsets
}
