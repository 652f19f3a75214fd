package agent

import "golang.org/x/sys/unix"

const trap = "\xcc" // int3

func clearDebugRegisters(tid int) {
	const dr7 = 848 + 7*8 // offsetof(struct user, u_debugreg[7])
	_, _ = unix.PtracePokeUser(tid, dr7, make([]byte, 8))
}
