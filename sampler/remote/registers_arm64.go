package remote

import (
	"bytes"
	"slices"
	"strings"
	"syscall"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"golang.org/x/sys/unix"

	"pat/internal/arch"
	"pat/internal/object"
	"pat/internal/object/flow"
	"pat/internal/object/unwind"
)

const (
	wordSize      = 8
	registerCount = counter + 1
)

const (
	framePointer unwind.Register = iota + 29
	link
	stackPointer
	counter
)

// threadIDOffset is where glibc keeps the kernel's id of a thread, in what a pthread_t points at.
const threadIDOffset = 0xd0

// PerfRegisters selects the registers of a perf event's sample: x0 to x30, sp and pc.
const PerfRegisters = 1<<registerCount - 1

// FromPerf takes the registers that PerfRegisters selects, in the kernel's order.
func FromPerf(p [registerCount]uint64) Registers { return p }

func fromPtrace(p *unix.PtraceRegs) Registers { return Registers(append(p.Regs[:], p.Sp, p.Pc)) }

// sleeperRegisters follow the call's number in /proc/ID/syscall. Outside a call, only the last two do.
var sleeperRegisters = []unwind.Register{0, 1, 2, 3, 4, 5, stackPointer, counter}

// constantRegisters has VG, the words in a vector of SVE, by which tables measure the frames that hold those.
var constantRegisters = map[uint64]uint64{46: uint64(arch.VectorBits() / 64)}

func stripSignature(address uint64) uint64

// prepareRestart comes before a thread is stopped. What it returns makes a system call that the stop has failed with EINTR
// start over. By then the result has replaced the first argument, so that is read now.
func prepareRestart(id int) func(p *unix.PtraceRegs) (isChanged bool) {
	before, isAsleep := sleeper(id)
	return func(p *unix.PtraceRegs) bool {
		const instructionSize, callNumber = 4, 8
		isSameCall := isAsleep && p.Pc == before[counter] && p.Sp == before[stackPointer] && slices.Equal(p.Regs[1:6], before[1:6])
		if !isSameCall || p.Regs[callNumber] == unix.SYS_CLOSE || int64(p.Regs[0]) != -int64(syscall.EINTR) {
			return false
		}
		p.Regs[0], p.Pc = before[0], p.Pc-instructionSize
		return true
	}
}

// returnFromSignal is mov x8, 139; svc 0.
var returnFromSignal = []byte{0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}

// guessRow covers the code that is known to come with no table.
func guessRow(file *object.File, address object.Addr) *row {
	r := row{cfa: frame.DWRule{Rule: frame.RuleCFA, Reg: uint64(stackPointer)}}
	_, part := file.FunctionAt(address)
	switch {
	case bytes.HasPrefix(file.Image.From((address+1)&^3), returnFromSignal):
		const firstSaved = 128 + 184 // after the siginfo, in the context
		for i := range r.rules {
			r.rules[i] = frame.DWRule{Rule: frame.RuleOffset, Offset: firstSaved + wordSize*int64(i)}
		}
		r.isSignalFrame = true
	case strings.HasPrefix(file.Name, "ld-"): // the loader's entry point, which has no caller
	case part != nil && part.Kind == object.Stub || strings.Contains(file.Name, "vdso"): // its functions are leaves
		r.rules[counter] = frame.DWRule{Rule: frame.RuleRegister, Reg: uint64(link)}
	case flow.IsGo(file.Image.File): // stripped, but Go keeps frame pointers
		r.cfa = frame.DWRule{Rule: frame.RuleCFA, Reg: uint64(framePointer), Offset: 2 * wordSize}
		r.rules[framePointer] = frame.DWRule{Rule: frame.RuleOffset, Offset: -2 * wordSize}
		r.rules[counter] = frame.DWRule{Rule: frame.RuleOffset, Offset: -wordSize}
	default:
		return nil
	}
	return &r
}
