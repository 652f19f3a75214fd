package remote

import (
	"strings"
	"syscall"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"golang.org/x/sys/unix"

	"pat/internal/object"
	"pat/internal/object/flow"
	"pat/internal/object/unwind"
)

const (
	wordSize      = 8
	stackPointer  = unwind.RSP
	counter       = unwind.ReturnAddress
	registerCount = counter + 1
)

// threadIDOffset is where glibc keeps the kernel's id of a thread, in what a pthread_t points at.
const threadIDOffset = 0x2d0

// PerfRegisters selects the registers of a perf event's sample: ax to ip, and r8 to r15.
const PerfRegisters = 0xff01ff

// FromPerf takes the registers that PerfRegisters selects, in the kernel's order.
func FromPerf(p [registerCount]uint64) Registers {
	return Registers{p[0], p[3], p[2], p[1], p[4], p[5], p[6], p[7], p[9], p[10], p[11], p[12], p[13], p[14], p[15], p[16], p[8]}
}

func fromPtrace(p *unix.PtraceRegs) Registers {
	return Registers{
		p.Rax, p.Rdx, p.Rcx, p.Rbx, p.Rsi, p.Rdi, p.Rbp, p.Rsp, p.R8, p.R9, p.R10, p.R11, p.R12, p.R13, p.R14, p.R15, p.Rip,
	}
}

// sleeperRegisters follow the call's number in /proc/ID/syscall. Outside a call, only the last two do.
var sleeperRegisters = []unwind.Register{
	unwind.RDI, unwind.RSI, unwind.RDX, unwind.R10, unwind.R8, unwind.R9, stackPointer, counter,
}

var constantRegisters map[uint64]uint64

func stripSignature(address uint64) uint64 { return address }

// prepareRestart comes before a thread is stopped. Here the kernel keeps all that is needed.
func prepareRestart(int) func(p *unix.PtraceRegs) (isChanged bool) { return restartCall }

// restartCall makes a system call that a stop has failed with EINTR start over, as most do by themselves.
// epoll_wait, semop, sigtimedwait and sockets with a timeout do not. A real signal still gives EINTR.
func restartCall(p *unix.PtraceRegs) (isChanged bool) {
	restartUnlessHandled := int64(-514) // the kernel's ERESTARTNOHAND
	if call := int64(p.Orig_rax); call < 0 || call == unix.SYS_CLOSE || int64(p.Rax) != -int64(syscall.EINTR) {
		return false
	}
	p.Rax = uint64(restartUnlessHandled)
	return true
}

// guessRow covers the code that is known to come with no table.
func guessRow(file *object.File, address object.Addr) *row {
	var r row
	_, part := file.FunctionAt(address)
	switch {
	case strings.HasPrefix(file.Name, "ld-"): // the loader's entry point, which has no caller
		return &r
	case part != nil && part.Kind == object.Stub:
		r.cfa = frame.DWRule{Rule: frame.RuleCFA, Reg: uint64(stackPointer), Offset: wordSize}
	case flow.IsGo(file.Image.File): // stripped, but Go keeps frame pointers
		r.cfa = frame.DWRule{Rule: frame.RuleCFA, Reg: uint64(unwind.RBP), Offset: 2 * wordSize}
		r.rules[unwind.RBP] = frame.DWRule{Rule: frame.RuleOffset, Offset: -2 * wordSize}
	default:
		return nil
	}
	r.rules[counter] = frame.DWRule{Rule: frame.RuleOffset, Offset: -wordSize}
	return &r
}
