// Package remote walks the stacks of other processes, from their registers and the unwind tables of the files that they map.
package remote

import (
	"fmt"
	"os"
	"slices"
	"sort"
	"strings"
	"sync"
	"syscall"

	"pat/internal/object"
	"pat/internal/probe"
)

// VDSO is the path of the kernel's own library.
const VDSO = "[vdso]"

// Mapping is a range of code in a process.
type Mapping struct {
	Start, End, Offset uint64
	Inode              uint64
	Path               string // as the kernel shows it, so it may end in " (deleted)"
}

// Mappings returns the code that a process has mapped. ProcMaps of procfs would squeeze the spaces in a path.
func Mappings(pid int) ([]Mapping, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	var mappings []Mapping
	for line := range strings.Lines(string(maps)) {
		var m Mapping
		var access, device string
		_, bad := fmt.Sscanf(line, "%x-%x %s %x %s %d", &m.Start, &m.End, &access, &m.Offset, &device, &m.Inode)
		if bad != nil || !strings.Contains(access, "x") {
			continue
		}
		if at := strings.IndexAny(line, "/["); at >= 0 {
			m.Path = strings.TrimSuffix(line[at:], "\n")
		}
		mappings = append(mappings, m)
	}
	return mappings, err
}

// Modules opens each file once, however many processes map it. The zero value is ready, and it is safe for concurrent use.
type Modules struct {
	lock   sync.Mutex
	opened map[identity]*Module
}

type identity struct {
	path, buildID string
	inode         uint64
}

// Close releases the files.
func (ms *Modules) Close() {
	for _, module := range ms.opened {
		if module.File != nil {
			_ = module.File.Close() // it was only read
		}
	}
}

// Recorded returns a module of a process that is gone. It has no file if that was rebuilt since.
func (ms *Modules) Recorded(path, buildID string) *Module {
	return ms.once(identity{path: path, buildID: buildID}, path, func() (*object.File, error) {
		if !strings.HasPrefix(path, "/") {
			return OpenVDSO(VDSO)
		}
		file, err := object.Open(path)
		if err == nil && file.BuildID() != buildID {
			return nil, file.Close()
		}
		return file, err
	})
}

func (ms *Modules) mapped(pid int, m Mapping) *Module {
	path := strings.TrimSuffix(m.Path, " (deleted)")
	return ms.once(identity{path: m.Path, inode: m.Inode}, path, func() (*object.File, error) { return openMapped(pid, m, path) })
}

func (ms *Modules) once(key identity, path string, open func() (*object.File, error)) *Module {
	ms.lock.Lock()
	defer ms.lock.Unlock()
	if ms.opened[key] == nil {
		if ms.opened == nil {
			ms.opened = map[identity]*Module{}
		}
		file, _ := open() // code that cannot be read stays nameless, and cuts its stacks
		m := newModule(path, file)
		m.Info, _ = os.Stat(key.path) // a mapping of a replaced file has a path that names nothing
		m.copied = sync.OnceValues(func() (*Module, probe.Spans) { return ms.readCopies(m) })
		ms.opened[key] = m
	}
	return ms.opened[key]
}

// openMapped finds the very file that is mapped, though it was rebuilt since or lies in a container.
func openMapped(pid int, m Mapping, path string) (*object.File, error) {
	if path == VDSO {
		return OpenVDSO(VDSO)
	}
	process := fmt.Sprintf("/proc/%d/", pid)
	inRoot := process + "root" + m.Path
	for _, way := range []string{m.Path, inRoot, process + "exe", fmt.Sprintf("%smap_files/%x-%x", process, m.Start, m.End)} {
		var status syscall.Stat_t
		if syscall.Stat(way, &status) == nil && status.Ino == m.Inode {
			return object.OpenAs(way, path)
		}
	}
	// Some overlay file systems show one inode in the maps and another in stat.
	return object.OpenAs(inRoot, path)
}

// OpenVDSO reads this process's vDSO, which all 64-bit processes under its kernel share.
func OpenVDSO(name string) (*object.File, error) {
	mappings, _ := Mappings(os.Getpid())
	at := slices.IndexFunc(mappings, func(m Mapping) bool { return m.Path == VDSO })
	if at < 0 {
		return nil, os.ErrNotExist
	}
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	data := make([]byte, mappings[at].End-mappings[at].Start)
	if _, err := memory.ReadAt(data, int64(mappings[at].Start)); err != nil {
		return nil, err
	}
	return object.FromBytes(name, data)
}

// Space is the code of one process.
type Space struct {
	pid     int
	modules *Modules
	ranges  []codeRange // by address, with no overlap
}

type codeRange struct {
	Mapping
	module *Module // opened at first use
}

// NewSpace starts the space of a process with some mappings.
func (ms *Modules) NewSpace(pid int, mappings ...Mapping) *Space {
	s := &Space{pid: pid, modules: ms}
	for _, m := range mappings {
		s.Map(m)
	}
	return s
}

// Fork returns the space that a child starts with.
func (s *Space) Fork(pid int) *Space {
	return &Space{pid, s.modules, slices.Clone(s.ranges)}
}

// Map adds a range, in place of whatever it overlaps.
func (s *Space) Map(m Mapping) {
	first := sort.Search(len(s.ranges), func(i int) bool { return s.ranges[i].End > m.Start })
	limit := sort.Search(len(s.ranges), func(i int) bool { return s.ranges[i].Start >= m.End })
	pieces := []codeRange{{Mapping: m}}
	if first < limit {
		before, after := s.ranges[first], s.ranges[limit-1]
		if before.Start < m.Start {
			before.End = m.Start
			pieces = slices.Insert(pieces, 0, before)
		}
		if after.End > m.End {
			after.Start, after.Offset = m.End, after.Offset+m.End-after.Start
			pieces = append(pieces, after)
		}
	}
	s.ranges = slices.Replace(s.ranges, first, max(first, limit), pieces...)
}

// Frame is an instruction on a stack: the one that is running, or a byte of a call.
type Frame struct {
	Module  *Module     // nil outside every file
	Address object.Addr // link-time, where the module's file could be read; else as the process sees it
	Name    string      // of generated code, once someone has looked it up
}

// Locate says whose code is at an address of the process.
func (s *Space) Locate(address uint64) Frame {
	at := sort.Search(len(s.ranges), func(i int) bool { return s.ranges[i].End > address })
	if at == len(s.ranges) || address < s.ranges[at].Start {
		return Frame{Address: object.Addr(address)}
	}
	r := &s.ranges[at]
	if isFile := strings.HasPrefix(r.Path, "/") && r.Inode != 0; !isFile && r.Path != VDSO {
		return Frame{Address: object.Addr(address)}
	}
	if r.module == nil {
		r.module = s.modules.mapped(s.pid, r.Mapping)
	}
	if r.module.File != nil {
		if linked, isLoaded := r.module.File.AddressOf(address - r.Start + r.Offset); isLoaded {
			return Frame{Module: r.module, Address: linked}
		}
	}
	return Frame{Module: r.module, Address: object.Addr(address)}
}
