package convert

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"path/filepath"

	"pat/internal/arch"
	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/probe"
	"pat/internal/python"
	"pat/internal/tables"
	"pat/sampler/expdir"
	"pat/sampler/remote"
	"pat/sampler/xf"
)

// binaries is the files that a run had loaded, shared by all its ranks.
type binaries struct {
	folder    string // of the raw files
	program   string
	namesOnly bool
	mutex     sync.Mutex
	all       map[identity]*binary
	unknown   *binary // for addresses outside every module
	wrapped   *binary // for the calls that the runtime wraps
	scripts   *scripts
	generated *generated
}

// identity tells a file from a later build of it.
type identity struct {
	path          string
	buildID       [39]byte
	buildIDSize   uint8
	size, mtimeNs uint64
	plan          uint64
	isExecutable  bool
	python        experiment.PythonRole
	serves        string
}

// binary is one file. Nothing is read of it until open is called.
type binary struct {
	identity
	group      string // such as experiment.GroupUser
	isOwn      bool   // one of Pat's libraries
	tracksHeap bool   // the one for -g heap
	isMPI      bool   // the MPI library itself, not one that others use too
	isPython   bool   // the interpreter, and nothing else
	namesOnly  bool

	open     func()
	module   experiment.Module
	file     *object.File // nil when the code that ran is not to be had
	manifest *probe.Manifest
	sites    []probe.Site
	spans    probe.Spans
	problem  string  // a note for every PE that ran its code
	library  *binary // of a probe object, whose addresses and sites lead back there

	instructions sync.Map // of addresses
	functions    sync.Map // of *object.Function
}

func newBinaries(folder string, options Options) *binaries {
	program := options.Program
	if program != "" {
		program, _ = filepath.Abs(program) // "" when there is no working directory
	}
	nowhere := func(name string) *binary {
		return &binary{group: experiment.GroupUser, open: func() {}, module: experiment.Module{Path: name}}
	}
	return &binaries{
		folder: folder, program: program, namesOnly: options.NamesOnly, all: map[identity]*binary{},
		unknown: nowhere("[unknown]"), wrapped: nowhere("[wrapped]"), scripts: newScripts(), generated: &generated{binary: nowhere(experiment.GeneratedModule)},
	}
}

func (all *binaries) of(m *xf.Module, role experiment.PythonRole, serves string) *binary {
	id := identity{m.Path, m.BuildID, m.BuildIDSize, m.Size, m.MtimeNs, m.Plan, m.Number == 1, role, serves}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	b := all.all[id]
	if b == nil {
		name := filepath.Base(id.path)
		b = &binary{identity: id, group: experiment.GroupUser, namesOnly: all.namesOnly, isPython: python.IsInterpreter(id.path)}
		if role == experiment.PythonInterpreter {
			b.group = experiment.GroupPython
		} else if !id.isExecutable {
			b.group = cmp.Or(serves, experiment.LibraryGroup(id.path))
			b.isOwn = strings.HasPrefix(name, "libpat.so") || strings.HasPrefix(name, "libpat-")
			b.tracksHeap = strings.HasPrefix(name, "libpat-heap.so")
			b.isMPI = b.group == experiment.GroupMPI && tables.IsMPILibrary(name)
		}
		b.open = sync.OnceFunc(func() {
			if b.load(all.folder, all.program); b.manifest != nil && b.manifest.Attaches != nil {
				all.findLibrary(b)
			}
		})
		all.all[id] = b
	}
	return b
}

// findLibrary goes by the plan, which a raw file gives to both a probe object and the library that it was attached to.
func (all *binaries) findLibrary(object *binary) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	for _, b := range all.all {
		if b.plan == object.plan && b.buildID != object.buildID && (object.library == nil || b.path < object.library.path) {
			object.library, object.group = b, b.group
		}
	}
}

func (all *binaries) close() {
	for _, b := range all.all {
		if b.file != nil {
			_ = b.file.Close() // it was only read
		}
	}
}

func (all *binaries) noteDebugProblems(whole *experiment.Builder) {
	for _, b := range all.all {
		if b.file != nil && b.file.DebugProblem() != nil {
			whole.Note(experiment.PartialDebugInfo,
				fmt.Sprintf("Some lines and inlined functions of %s are missing: %v.", b.module.Path, b.file.DebugProblem()))
		}
	}
}

func (b *binary) load(folder, program string) {
	b.module = experiment.Module{
		Path: b.path, BuildID: hex.EncodeToString(b.buildID[:b.buildIDSize]), Executable: b.isExecutable, Python: b.python, Serves: b.serves,
	}
	if b.isOwn {
		return
	}
	if !filepath.IsAbs(b.path) {
		if file, err := remote.OpenVDSO(b.path); err == nil && file.BuildID() == b.module.BuildID {
			b.file = file
		}
		return
	}
	if b.openFile(filepath.Join(folder, expdir.KeptCode([8]byte(b.buildID[:]), b.size, b.mtimeNs, b.plan)), b.path) == nil {
		return
	}
	err := b.loadFile(b.path)
	// The run may have been on another CPU.
	for _, cpu := range arch.All {
		if err != nil && cpu != arch.Host && b.buildIDSize > 0 && b.openFile(cpu.Sysroot()+b.path, b.path) == nil {
			return
		}
	}
	if err != nil && b.isExecutable && program != "" {
		if other := b.loadFile(program); other != nil {
			err = fmt.Errorf("%w, and %s is not the same program", err, program)
		} else {
			err = nil
		}
	}
	if err != nil {
		b.problem = fmt.Sprintf("The code of %s is shown by address: %v. Put back the file that ran, remove index.ap2, "+
			"and report again.", b.path, err)
	}
}

func (b *binary) loadFile(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it was removed or moved after the run")
	}
	if err != nil {
		return err
	}
	if b.buildIDSize == 0 && (uint64(info.Size()) != b.size || uint64(info.ModTime().UnixNano()) != b.mtimeNs) {
		return errRebuilt
	}
	return b.openFile(path, path)
}

var errRebuilt = errors.New("it was rebuilt after the run")

// openFile reads a file that goes by a name, which is not its path if it is a copy.
func (b *binary) openFile(path, name string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return errRebuilt
	}
	manifest, err := probe.ReadManifest(path)
	if err != nil {
		return err
	}
	manifest = cmp.Or(manifest, &probe.Manifest{})
	original := name
	if manifest.Attaches == nil {
		original = cmp.Or(manifest.Original, name)
	}
	file, err := object.OpenAs(path, original)
	if err != nil {
		return err
	}
	if b.buildIDSize > 0 && file.BuildID() != b.module.BuildID {
		return errors.Join(errRebuilt, file.Close())
	}
	for _, patched := range manifest.Undo.Bytes {
		if err := file.PutBack(object.Addr(patched.Address), patched.Content); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	b.file, b.module.Path = file, original
	b.module.DebugInfo, b.module.Static = b.hasLines() && file.HasDebugInfo(), file.StaticBytes()
	// Rewriting keeps the build id and moves none of the original code, so that is still named.
	if spans, err := manifest.Map.Unpack(); err == nil && manifest.Plan == b.plan {
		b.manifest, b.sites, b.spans = manifest, manifest.Sites, spans
	} else if isLibrary := !b.isExecutable && manifest.Plan == 0; b.plan != 0 && !isLibrary {
		b.problem = fmt.Sprintf("The traced code of %s is shown by number and address: the file was instrumented anew after "+
			"the run. Repeat the pat-build command that made it then, remove index.ap2, and report again.", b.path)
	}
	return nil
}

// hasLines is false for the C library and its like, whose lines would take longer to read than all the rest.
func (b *binary) hasLines() bool {
	return b.group != experiment.GroupOther && b.group != experiment.GroupPython && b.serves == "" && !b.namesOnly
}
