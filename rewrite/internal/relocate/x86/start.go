package x86

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"pat/internal/object/x86"
	"pat/rewrite/internal/relocate"
)

// The arguments of a function, and of a system call.
var (
	callArguments   = [...]x86.Reg{x86.RDI, x86.RSI, x86.RDX, x86.RCX}
	systemArguments = [...]x86.Reg{x86.RDI, x86.RSI, x86.RDX, x86.R10, x86.R8, x86.R9}
)

// starter writes the code, which keeps its values on the stack.
type starter struct {
	*writer
	relocate.Start
	base relocate.Label
}

// Its frame. The first three are the loader's arguments: the count, the program's arguments and the environment.
const (
	savedFile    = 24
	savedSize    = 32
	savedMapping = 40
	startFrame   = 56
)

func saved(offset int32) operand { return at(x86.RSP, offset) }

func (w *writer) StartUp(start relocate.Start) {
	s := &starter{writer: w, Start: start}
	s.base = s.LabelHere()
	entry, path, libraries, warning := s.NewLabel(), s.NewLabel(), s.NewLabel(), s.NewLabel()
	s.resolver(entry)

	missing, done := s.NewLabel(), s.NewLabel()
	s.Define(entry)
	s.MarkLanding()
	s.lowerStack(startFrame)
	for i, r := range callArguments[:3] {
		s.store(saved(8*int32(i)), r)
	}
	s.skipIfPrivileged(done)
	s.mapStarter(path, missing)
	s.callStarter(libraries)
	s.Branch(relocate.Always, done)
	s.Define(missing)
	if s.Warning != "" {
		s.systemCall(unix.SYS_WRITE, unix.Stderr, warning, len(s.Warning))
	}
	s.Define(done)
	for offset := uint64(0); offset < s.PreinitSize; offset += 8 {
		s.loadFar(x86.RAX, s.Preinit+offset)
		s.loadArguments()
		s.callThrough(at(x86.RAX, 0))
	}
	s.lowerStack(-startFrame)
	s.ret()

	s.PutTexts(path, s.Starter)
	s.PutTexts(libraries, append(s.Libraries[:len(s.Libraries):len(s.Libraries)], "")...)
	s.PutTexts(warning, s.Warning)
}

func (s *starter) resolver(entry relocate.Label) {
	s.MarkLanding()
	if s.CopySize > 0 {
		s.loadFar(x86.RSI, s.CopyFrom)
		s.loadFar(x86.RDI, s.CopyTo)
		s.loadWord(x86.RCX, s.CopySize)
		s.copyBytes()
	}
	s.loadAddress(x86.RAX, atLate(x86.RIP, relocate.CodeAt(entry)))
	s.ret()
}

// skipIfPrivileged keeps a set-user-ID program from running a file that its user, or some other, may own.
func (s *starter) skipIfPrivileged(to relocate.Label) {
	const secure = 23 // AT_SECURE, in the auxiliary vector, which follows the environment
	variable, pair, end := s.LabelHere(), s.NewLabel(), s.NewLabel()
	s.load(x86.RAX, at(x86.RDX, 0))
	s.loadAddress(x86.RDX, at(x86.RDX, 8))
	s.test(x86.RAX)
	s.Branch(ifNotZero, variable)
	s.Define(pair)
	s.load(x86.RAX, at(x86.RDX, 0))
	s.loadAddress(x86.RDX, at(x86.RDX, 16))
	s.test(x86.RAX)
	s.Branch(ifZero, end)
	s.compareNumber(register(x86.RAX), secure)
	s.Branch(ifNotZero, pair)
	s.compareNumber(at(x86.RDX, -8), 0)
	s.Branch(ifNotZero, to)
	s.Define(end)
}

func (s *starter) mapStarter(path, missing relocate.Label) {
	s.systemCall(unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK)
	s.test(x86.RAX)
	s.Branch(ifNegative, missing)
	s.store(saved(savedFile), x86.RAX)
	s.systemCall(unix.SYS_LSEEK, saved(savedFile), 0, unix.SEEK_END)
	s.store(saved(savedSize), x86.RAX)
	s.systemCall(unix.SYS_MMAP, 0, saved(savedSize), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE, saved(savedFile), 0)
	s.store(saved(savedMapping), x86.RAX)
	s.systemCall(unix.SYS_CLOSE, saved(savedFile))
	s.compareNumber(saved(savedMapping), 0)
	s.Branch(ifNegative, missing)
}

// callStarter gives it the loader's arguments and the libraries. It is an ELF file whose addresses are its offsets.
func (s *starter) callStarter(libraries relocate.Label) {
	const entryPoint = 24 // in the file's header
	s.load(x86.RAX, saved(savedMapping))
	s.load(x86.RCX, at(x86.RAX, entryPoint))
	s.add(register(x86.RAX), x86.RCX)
	s.loadArguments()
	s.loadAddress(callArguments[3], atLate(x86.RIP, relocate.CodeAt(libraries)))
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
		case relocate.Label:
			s.loadAddress(to, atLate(x86.RIP, relocate.CodeAt(argument)))
		case operand:
			s.load(to, argument)
		}
	}
	s.loadWord(x86.RAX, uint64(number))
	s.enterKernel()
}

// loadFar loads an address of the program, which may be more than 2 GiB away. It does not keep rcx.
func (s *starter) loadFar(to x86.Reg, address uint64) {
	s.loadAddress(to, atLate(x86.RIP, relocate.CodeAt(s.base)))
	s.loadWord(x86.RCX, address-s.Address)
	s.add(register(to), x86.RCX)
}

func (w *writer) loadWord(to x86.Reg, word uint64) {
	w.Put(rex|rexW|highBit(to), 0xb8|byte(to&7))
	w.Bytes = binary.LittleEndian.AppendUint64(w.Bytes, word)
}

func (w *writer) enterKernel() { w.Put(0x0f, 0x05) }
func (w *writer) copyBytes()   { w.Put(0xf3, 0xa4) } // rep movsb
