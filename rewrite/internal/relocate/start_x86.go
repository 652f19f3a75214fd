package relocate

// The start-up code of an instrumented program does as little as it can, since it outlives the release that wrote it:
// it maps the starter, a small file of the installed Pat's, and calls it. With no such file, the program just runs.

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"pat/internal/object/x86"
)

// Start describes that code. Addresses are link-time ones, at any distance from it.
type Start struct {
	Address   uint64
	Starter   string   // its path
	Libraries []string // for it to load
	Warning   string   // for when it is missing; may be empty

	Preinit, PreinitSize       uint64 // the functions to call afterwards
	CopyFrom, CopyTo, CopySize uint64 // what to copy while the loader relocates the program
}

// The arguments of a function, and of a system call.
var (
	callArguments   = [...]x86.Reg{x86.RDI, x86.RSI, x86.RDX, x86.RCX}
	systemArguments = [...]x86.Reg{x86.RDI, x86.RSI, x86.RDX, x86.R10, x86.R8, x86.R9}
)

// starter writes the code, which keeps its values on the stack.
type starter struct {
	assembler
	Start
	base label
}

// Its frame. The first three are the loader's arguments: the count, the program's arguments and the environment.
const (
	savedFile    = 24
	savedSize    = 32
	savedMapping = 40
	startFrame   = 56
)

func saved(offset int32) operand { return at(x86.RSP, offset) }

// Code returns the resolver of an indirect relocation, and after it the function that it returns.
func (start Start) Code() []byte {
	s := &starter{Start: start}
	s.base = s.labelHere()
	entry, path, libraries, warning := s.newLabel(), s.newLabel(), s.newLabel(), s.newLabel()
	s.resolver(entry)

	missing, done := s.newLabel(), s.newLabel()
	s.define(entry)
	s.endBranch()
	s.lowerStack(startFrame)
	for i, r := range callArguments[:3] {
		s.store(saved(8*int32(i)), r)
	}
	s.skipIfPrivileged(done)
	s.mapStarter(path, missing)
	s.callStarter(libraries)
	s.branch(always, done)
	s.define(missing)
	if s.Warning != "" {
		s.systemCall(unix.SYS_WRITE, unix.Stderr, warning, len(s.Warning))
	}
	s.define(done)
	for offset := uint64(0); offset < s.PreinitSize; offset += 8 {
		s.loadFar(x86.RAX, s.Preinit+offset)
		s.loadArguments()
		s.callThrough(at(x86.RAX, 0))
	}
	s.lowerStack(-startFrame)
	s.ret()

	s.putTexts(path, s.Starter)
	s.putTexts(libraries, append(s.Libraries[:len(s.Libraries):len(s.Libraries)], "")...)
	s.putTexts(warning, s.Warning)
	s.layOut()
	code := s.finish()
	(&placement{Plan: &Plan{}}).write(code.bytes, 0, &code, &unit{})
	return code.bytes
}

func (s *starter) resolver(entry label) {
	s.endBranch()
	if s.CopySize > 0 {
		s.loadFar(x86.RSI, s.CopyFrom)
		s.loadFar(x86.RDI, s.CopyTo)
		s.loadWord(x86.RCX, s.CopySize)
		s.copyBytes()
	}
	s.loadAddress(x86.RAX, atLate(x86.RIP, codeAt(entry)))
	s.ret()
}

// skipIfPrivileged keeps a set-user-ID program from running a file that its user, or some other, may own.
func (s *starter) skipIfPrivileged(to label) {
	const secure = 23 // AT_SECURE, in the auxiliary vector, which follows the environment
	variable, pair, end := s.labelHere(), s.newLabel(), s.newLabel()
	s.load(x86.RAX, at(x86.RDX, 0))
	s.loadAddress(x86.RDX, at(x86.RDX, 8))
	s.test(x86.RAX)
	s.branch(ifNotZero, variable)
	s.define(pair)
	s.load(x86.RAX, at(x86.RDX, 0))
	s.loadAddress(x86.RDX, at(x86.RDX, 16))
	s.test(x86.RAX)
	s.branch(ifZero, end)
	s.compareNumber(register(x86.RAX), secure)
	s.branch(ifNotZero, pair)
	s.compareNumber(at(x86.RDX, -8), 0)
	s.branch(ifNotZero, to)
	s.define(end)
}

func (s *starter) mapStarter(path, missing label) {
	s.systemCall(unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK)
	s.test(x86.RAX)
	s.branch(ifNegative, missing)
	s.store(saved(savedFile), x86.RAX)
	s.systemCall(unix.SYS_LSEEK, saved(savedFile), 0, unix.SEEK_END)
	s.store(saved(savedSize), x86.RAX)
	s.systemCall(unix.SYS_MMAP, 0, saved(savedSize), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE, saved(savedFile), 0)
	s.store(saved(savedMapping), x86.RAX)
	s.systemCall(unix.SYS_CLOSE, saved(savedFile))
	s.compareNumber(saved(savedMapping), 0)
	s.branch(ifNegative, missing)
}

// callStarter gives it the loader's arguments and the libraries. It is an ELF file whose addresses are its offsets.
func (s *starter) callStarter(libraries label) {
	const entryPoint = 24 // in the file's header
	s.load(x86.RAX, saved(savedMapping))
	s.load(x86.RCX, at(x86.RAX, entryPoint))
	s.add(register(x86.RAX), x86.RCX)
	s.loadArguments()
	s.loadAddress(callArguments[3], atLate(x86.RIP, codeAt(libraries)))
	s.callThrough(register(x86.RAX))
	s.systemCall(unix.SYS_MUNMAP, saved(savedMapping), saved(savedSize))
}

func (s *starter) loadArguments() {
	for i, r := range callArguments[:3] {
		s.load(r, saved(8*int32(i)))
	}
}

// systemCall takes numbers, labels for their addresses, and operands.
func (s *starter) systemCall(number int, arguments ...any) {
	for i, argument := range arguments {
		switch to := systemArguments[i]; argument := argument.(type) {
		case int:
			s.loadWord(to, uint64(argument))
		case label:
			s.loadAddress(to, atLate(x86.RIP, codeAt(argument)))
		case operand:
			s.load(to, argument)
		}
	}
	s.loadWord(x86.RAX, uint64(number))
	s.enterKernel()
}

// loadFar loads an address of the program, which may be more than 2 GiB away. It does not keep rcx.
func (s *starter) loadFar(to x86.Reg, address uint64) {
	s.loadAddress(to, atLate(x86.RIP, codeAt(s.base)))
	s.loadWord(x86.RCX, address-s.Address)
	s.add(register(to), x86.RCX)
}

func (s *starter) putTexts(where label, texts ...string) {
	s.define(where)
	for _, text := range texts {
		s.put([]byte(text + "\x00")...)
	}
}

func (b *buffer) loadWord(to x86.Reg, word uint64) {
	b.put(rex|rexW|highBit(to), 0xb8|byte(to&7))
	b.bytes = binary.LittleEndian.AppendUint64(b.bytes, word)
}

func (b *buffer) enterKernel() { b.put(0x0f, 0x05) }
func (b *buffer) copyBytes()   { b.put(0xf3, 0xa4) } // rep movsb
