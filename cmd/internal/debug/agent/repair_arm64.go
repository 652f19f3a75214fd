package agent

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const trap = "\x00\x00\x20\xd4" // brk #0

func clearDebugRegisters(tid int) {
	var state [8 + 16*16]byte // struct user_hwdebug_state; the kernel clears those that the CPU has before it fails
	for _, set := range []uintptr{unix.NT_ARM_HW_BREAK, unix.NT_ARM_HW_WATCH} {
		vector := unix.Iovec{Base: &state[0], Len: uint64(len(state))}
		_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(tid), set, uintptr(unsafe.Pointer(&vector)), 0, 0)
	}
}
