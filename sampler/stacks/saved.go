package stacks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"pat/internal/object"
	"pat/internal/python"
	"pat/internal/text"
	"pat/sampler/remote"
	"pat/sampler/xf"
)

const crashFolder = "atp"

// saved is a stack that a process wrote itself. The runtime's postmortem.c has the format.
type saved struct {
	Process
	role   string // "mpi", "first" or "child"
	signal syscall.Signal
	cause  string // such as "failed with SIGSEGV (...)"; empty when it was only asked
}

func (s *saved) hasFailed() bool { return s.cause != "" && s.signal != syscall.SIGTERM }

// merit picks the process that stands for a rank. A child with no failure was asked, and so was picked already.
func (s *saved) merit() int {
	if s.hasFailed() && s.role != "child" {
		return 4
	}
	return map[string]int{"mpi": 3, "child": 2, "first": 1}[s.role]
}

// reader reads the saved stacks of one job.
type reader struct {
	folder  string
	modules remote.Modules
	names   *namer
	stacks  map[string]*saved // by file name
}

func newReader(folder string, whole bool) *reader {
	return &reader{folder: folder, names: newNamer(whole), stacks: map[string]*saved{}}
}

// Saved returns the stacks that a run kept under ATP_ENABLED=1, or nil.
func Saved(directory string, whole bool) *Job {
	r := newReader(filepath.Join(directory, crashFolder), whole)
	defer r.modules.Close()
	if r.readNew() == 0 {
		return nil
	}
	job := r.job()
	job.Notes = append(job.Notes, "The job has ended; these are the stacks that it saved.")
	return job
}

func (r *reader) readNew() (count int) {
	entries, _ := os.ReadDir(r.folder)
	for _, entry := range entries {
		isStack := strings.HasPrefix(entry.Name(), "stack.") && entry.Type().IsRegular()
		if isStack && r.stacks[entry.Name()] == nil && r.read(entry.Name()) != nil {
			count++
		}
	}
	return count
}

func (r *reader) job() *Job {
	best := map[int]*saved{}
	for _, s := range r.stacks {
		if other := best[s.Rank]; other == nil || s.merit() > other.merit() || s.merit() == other.merit() && s.PID < other.PID {
			best[s.Rank] = s
		}
	}
	job := &Job{Snapshots: 1, IsSaved: true, Binaries: r.names.binaries()}
	for _, s := range best {
		job.Processes = append(job.Processes, s.Process)
	}
	return job
}

// The numbers of enum xf_cut.
var cuts = map[int]remote.Cut{1: remote.NoTable, 2: remote.BadTable, 3: remote.TooDeep, 4: remote.Unreadable,
	xf.CutGenerated: remote.NoTable}

// read returns nil for a file that is damaged, or not whole yet.
func (r *reader) read(name string) *saved {
	lines, _ := text.ReadLines(filepath.Join(r.folder, name))
	var s saved
	var raw remote.Stack
	var scripted []remote.PythonFrame
	codes := map[uint64]*python.Code{}
	type file struct{ buildID, path string }
	files := map[int]file{}
	for _, line := range lines {
		var number, cut int
		var code uint32
		var address uint64
		var isOverflow bool
		var key uint64
		var offset int
		var record []byte
		matches := func(format string, fields ...any) bool {
			_, err := fmt.Sscanf(line.Text, format, fields...)
			return err == nil
		}
		switch words := strings.SplitN(line.Text, " ", 4); {
		case len(words) == 4 && matches("module %d", &number):
			files[number] = file{words[2], words[3]}
		case matches("frame %d %d", &number, &address):
			frame := remote.Frame{Address: object.Addr(address)}
			if f, isKnown := files[number]; isKnown {
				frame.Module = r.modules.Recorded(f.path, f.buildID)
			}
			raw.Frames = append(raw.Frames, frame)
		case matches("generated %x", &record) && len(raw.Frames) > 0:
			raw.Frames[len(raw.Frames)-1].Name = string(record)
		case matches("code %x", &record):
			key, code := xf.DecodePythonCode(record)
			codes[key] = code
		case matches("python %d %d %d", &key, &offset, &number) && codes[key] != nil:
			scripted = append(scripted, remote.PythonFrame{Code: codes[key], Offset: offset, Host: number})
		case matches("process %d %d %d %s", &s.Rank, &s.Size, &s.PID, &s.Host), matches("role %s", &s.role):
		case matches("abort %d", &code):
			s.State, s.cause = "aborted", fmt.Sprintf("called MPI_Abort with error code %d", int32(code))
		case matches("signal %d %d %d %t", &s.signal, &code, &address, &isOverflow):
			s.describeSignal(int32(code), address, isOverflow)
		case matches("end %d", &cut) && len(raw.Frames) > 0 && s.PID > 0:
			raw.Cut = cuts[cut]
			stack, _ := r.names.name(raw, scripted)
			s.Main, s.Program = []Stack{stack}, filepath.Base(files[1].path)
			r.stacks[name] = &s
			return &s
		}
	}
	return nil
}

// What each si_code of SIGFPE means, from 1.
var arithmeticFaults = []string{
	"integer division by zero", "integer overflow", "floating-point division by zero", "floating-point overflow",
	"floating-point underflow", "inexact floating-point result", "invalid floating-point operation",
}

func (s *saved) describeSignal(code int32, address uint64, isOverflow bool) {
	const sentByKernel = 0x80
	name, detail := unix.SignalName(s.signal), s.signal.String()
	switch {
	case s.signal == syscall.SIGTERM:
		s.cause = "was ended by SIGTERM, as at a time limit"
		return
	case isOverflow:
		detail = "stack overflow; look for endless recursion, or raise ulimit -s, or OMP_STACKSIZE for threads"
	case s.signal == syscall.SIGFPE && code > 0 && int(code) <= len(arithmeticFaults):
		detail = arithmeticFaults[code-1]
	case (s.signal == syscall.SIGSEGV || s.signal == syscall.SIGBUS) && code > 0 && code != sentByKernel:
		detail += fmt.Sprintf(" at address %#x", address)
	}
	s.State, s.cause = name, fmt.Sprintf("failed with %s (%s)", name, detail)
}
