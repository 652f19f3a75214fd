package arm64

import (
	"golang.org/x/sys/unix"

	"pat/internal/object/cpu"
	"pat/rewrite/internal/relocate"
)

// The system calls, by their numbers on this CPU.
const (
	sysOpenAt = 56
	sysClose  = 57
	sysSeek   = 62
	sysWrite  = 64
	sysUnmap  = 215
	sysMap    = 222

	systemCallNumber cpu.Reg = 8
)

// starter writes the start-up code, which keeps its values on the stack.
type starter struct {
	*writer
	relocate.Start
	base relocate.Label
}

// A saved is a place in its frame. The first three hold the loader's arguments: the count, the program's arguments and the
// environment.
type saved int32

const (
	savedFile saved = 24 + 8*iota
	savedLength
	savedMapping
	savedLink
	startFrame = 64
)

func (w *writer) StartUp(start relocate.Start) {
	s := &starter{writer: w, Start: start, base: w.LabelHere()}
	entry, path, libraries, warning := s.NewLabel(), s.NewLabel(), s.NewLabel(), s.NewLabel()
	s.resolver(entry)

	missing, done := s.NewLabel(), s.NewLabel()
	s.Define(entry)
	s.word(landCalls)
	s.lowerStack(startFrame)
	s.keep(link, savedLink)
	for r := range cpu.Reg(3) {
		s.keep(r, 8*saved(r))
	}
	s.skipIfPrivileged(done)
	s.mapStarter(path, missing)
	s.callStarter(libraries)
	s.Branch(relocate.Always, done)
	s.Define(missing)
	if s.Warning != "" {
		s.systemCall(sysWrite, unix.Stderr, warning, len(s.Warning))
	}
	s.Define(done)
	for offset := uint64(0); offset < s.PreinitSize; offset += 8 {
		s.loadFar(first, s.Preinit+offset)
		s.load(first, first, 0)
		s.pass(saved(0), saved(8), saved(16))
		s.through(callThrough, first)
	}
	s.load(link, stack, int32(savedLink))
	s.lowerStack(-startFrame)
	s.ret()

	s.PutTexts(path, s.Starter)
	s.PutTexts(libraries, append(s.Libraries[:len(s.Libraries):len(s.Libraries)], "")...)
	s.PutTexts(warning, s.Warning)
}

func (s *starter) keep(r cpu.Reg, place saved) { s.store(r, stack, int32(place)) }

func (s *starter) resolver(entry relocate.Label) {
	const from, to, left, value = 0, 1, 2, 3
	s.word(landCalls)
	if s.CopySize > 0 {
		s.loadFar(from, s.CopyFrom)
		s.loadFar(to, s.CopyTo)
		s.loadConstant(left, int64(s.CopySize))
		again := s.LabelHere()
		s.addConstant(left, left, -8)
		s.loadIndexed(value, from, left)
		s.storeIndexed(value, to, left)
		s.Branch(ifNotZero(left), again)
	}
	s.loadAddress(0, relocate.CodeAt(entry))
	s.ret()
}

// skipIfPrivileged keeps a set-user-ID program from running a file that its user, or some other, may own.
func (s *starter) skipIfPrivileged(to relocate.Label) {
	const secure = 23 // AT_SECURE, in the auxiliary vector, which follows the environment
	const kind, value, next = 0, 1, 2
	variable, entry, end := s.LabelHere(), s.NewLabel(), s.NewLabel()
	s.load(value, next, 0)
	s.addConstant(next, next, 8)
	s.Branch(ifNotZero(value), variable)
	s.Define(entry)
	s.load(kind, next, 0)
	s.load(value, next, 8)
	s.addConstant(next, next, 16)
	s.Branch(ifZero(kind), end)
	s.addConstant(kind, kind, -secure)
	s.Branch(ifNotZero(kind), entry)
	s.Branch(ifNotZero(value), to)
	s.Define(end)
}

func (s *starter) mapStarter(path, missing relocate.Label) {
	s.systemCall(sysOpenAt, unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK)
	s.Branch(ifNegative(0), missing)
	s.keep(0, savedFile)
	s.systemCall(sysSeek, savedFile, 0, unix.SEEK_END)
	s.keep(0, savedLength)
	s.systemCall(sysMap, 0, savedLength, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE, savedFile, 0)
	s.keep(0, savedMapping)
	s.systemCall(sysClose, savedFile)
	s.pass(savedMapping)
	s.Branch(ifNegative(0), missing)
}

// callStarter gives it the loader's arguments and the libraries. It is an ELF file whose addresses are its offsets.
func (s *starter) callStarter(libraries relocate.Label) {
	const entryPoint = 24 // in the file's header
	s.load(first, stack, int32(savedMapping))
	s.load(second, first, entryPoint)
	s.add(first, first, second)
	s.pass(saved(0), saved(8), saved(16), libraries)
	s.through(callThrough, first)
	s.systemCall(sysUnmap, savedMapping, savedLength)
}

// pass takes numbers, labels for their addresses, and what is saved.
func (s *starter) pass(arguments ...any) {
	for i, argument := range arguments {
		switch to := cpu.Reg(i); argument := argument.(type) {
		case int:
			s.loadConstant(to, int64(argument))
		case relocate.Label:
			s.loadAddress(to, relocate.CodeAt(argument))
		case saved:
			s.load(to, stack, int32(argument))
		}
	}
}

func (s *starter) systemCall(number int64, arguments ...any) {
	s.pass(arguments...)
	s.loadConstant(systemCallNumber, number)
	s.enterKernel()
}

// loadFar loads an address of the program, at any distance. It does not keep second.
func (s *starter) loadFar(to cpu.Reg, address uint64) {
	s.loadAddress(to, relocate.CodeAt(s.base))
	s.loadConstant(second, int64(address-s.Address))
	s.add(to, to, second)
}
