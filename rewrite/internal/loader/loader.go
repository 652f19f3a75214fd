// Package loader finds the libraries that glibc's loader would, without running anything.
//
// The loader works breadth first, and that order is also the one in which it looks up symbols. For each name it
// tries, in turn: the names and sonames of what is loaded; the DT_RPATH of the file that asks and of those that led to
// it, unless it has a DT_RUNPATH; LD_LIBRARY_PATH; that DT_RUNPATH; the cache; the system's folders.
// Variants for newer processors (glibc-hwcaps) are passed over, as the compute nodes may differ from this one.
package loader

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"pat/internal/elffile"
	"pat/internal/paths"
	"pat/rewrite/internal/elfedit"
)

// Object is a program or a library.
type Object struct {
	Path   string   // absolute, with links left as they were found; empty when it was not found
	Origin string   // what its $ORIGIN stands for
	Names  []string // by which it is asked for
	Needs  []*Object
	Parent *Object // the first to ask for it; nil for the program, and for what Open returns

	machine      elf.Machine
	strings      []elfedit.String
	info         os.FileInfo
	skipsDefault bool
}

type search struct {
	machine
	loaded      []*Object
	interpreter string
	system      string // the folder of the C library
	cache       func() map[string]string
}

// Libraries returns all that a program loads when it starts, in the loader's order.
func Libraries(program *elfedit.File, origin string) []*Object {
	m := machines[program.Machine()]
	s := search{machine: m, interpreter: program.Interpreter(), cache: sync.OnceValue(m.readCache)}
	if m.Sysroot() != "" {
		s.system = "/lib/" + m.Triple()
	} else if interpreter, err := filepath.EvalSymlinks(s.interpreter); err == nil {
		s.system = filepath.Dir(interpreter)
	}
	s.loaded = []*Object{describe(program, "", origin)}
	for i := 0; i < len(s.loaded); i++ {
		for _, name := range s.loaded[i].values(elf.DT_NEEDED) {
			needed := s.load(s.loaded[i], s.expand(name, s.loaded[i]))
			s.loaded[i].Needs = append(s.loaded[i].Needs, needed)
		}
	}
	return s.loaded[1:]
}

func describe(file *elfedit.File, path, origin string) *Object {
	return &Object{Path: path, Origin: origin, machine: file.Machine(), strings: file.Strings(),
		skipsDefault: elf.DynFlag1(file.Value(elf.DT_FLAGS_1))&elf.DF_1_NODEFLIB != 0}
}

// IsDirect tells whether the program itself names the library.
func (o *Object) IsDirect() bool { return o.Parent != nil && o.Parent.Parent == nil }

// Is tells whether two objects are one file.
func (o *Object) Is(other *Object) bool { return os.SameFile(o.info, other.info) }

// Variant returns the path of a build of the library for newer processors, which the loader may prefer, or "".
func (o *Object) Variant() string {
	for _, folder := range machines[o.machine].variantFolders {
		if found, err := Open(filepath.Join(filepath.Dir(o.Path), folder, filepath.Base(o.Path)), o.machine); err == nil {
			return found.Path
		}
	}
	return ""
}

func (o *Object) values(tag elf.DynTag) (values []string) {
	for _, entry := range o.strings {
		if entry.Tag == tag {
			values = append(values, entry.Value)
		}
	}
	return values
}

func (o *Object) rpath() []string {
	if o.values(elf.DT_RUNPATH) != nil {
		return nil
	}
	return splitPath(o.values(elf.DT_RPATH)...)
}

func splitPath(paths ...string) []string {
	if path := strings.Join(paths, ":"); path != "" {
		return strings.Split(path, ":")
	}
	return nil
}

func (s *search) load(parent *Object, name string) *Object {
	i := slices.IndexFunc(s.loaded, func(o *Object) bool {
		return slices.Contains(o.Names, name) || slices.Contains(o.values(elf.DT_SONAME), name)
	})
	if i < 0 {
		found := s.find(parent, name)
		if i = slices.IndexFunc(s.loaded, found.Is); i < 0 {
			found.Parent, i = parent, len(s.loaded)
			s.loaded = append(s.loaded, found)
		}
	}
	if !slices.Contains(s.loaded[i].Names, name) {
		s.loaded[i].Names = append(s.loaded[i].Names, name)
	}
	return s.loaded[i]
}

func (s *search) find(parent *Object, name string) *Object {
	for _, path := range s.candidates(parent, name) {
		// As under an emulator, the sysroot comes first.
		if root := s.Sysroot(); root != "" && filepath.IsAbs(path) {
			if found, err := Open(root+path, parent.machine); err == nil {
				return found
			}
		}
		if found, err := Open(path, parent.machine); err == nil {
			return found
		}
	}
	return &Object{}
}

func (s *search) candidates(parent *Object, name string) (paths []string) {
	switch {
	case strings.Contains(name, "/"):
		return []string{name}
	case name == filepath.Base(s.interpreter):
		return []string{s.interpreter}
	}
	lookIn := func(owner *Object, folders ...string) {
		for _, folder := range folders {
			// Not filepath.Join: after a link, ".." does not cancel the name before it.
			paths = append(paths, cmp.Or(s.expand(folder, owner), ".")+"/"+name)
		}
	}
	runpath := parent.values(elf.DT_RUNPATH)
	for o := parent; o != nil && runpath == nil; o = o.Parent {
		lookIn(o, o.rpath()...)
	}
	lookIn(s.loaded[0], splitPath(strings.ReplaceAll(os.Getenv("LD_LIBRARY_PATH"), ";", ":"))...)
	lookIn(parent, splitPath(runpath...)...)
	defaults := []string{s.system, "/lib64", "/usr/lib64", "/lib", "/usr/lib"}
	if s.Sysroot() != "" {
		defaults = slices.Insert(defaults, 1, "/usr"+s.system)
	}
	cached := s.cache()[name]
	if !parent.skipsDefault {
		paths = append(paths, cached)
		lookIn(parent, defaults...)
	} else if !slices.ContainsFunc(defaults, func(folder string) bool { return strings.HasPrefix(cached, folder+"/") }) {
		paths = append(paths, cached)
	}
	return paths
}

// Open fails for what the loader would pass over, such as a library for another CPU.
func Open(path string, cpu elf.Machine) (*Object, error) {
	mapping, err := elffile.Map(path, unix.PROT_READ)
	if err != nil {
		return nil, paths.Cause(err)
	}
	defer mapping.Close()
	file, err := elfedit.Parse(mapping.Data)
	if err != nil {
		return nil, err
	}
	if file.Machine() != cpu {
		return nil, fmt.Errorf("%w (%v)", elfedit.ErrOtherCPU, file.Machine())
	}
	if strings.Contains(path, "..") {
		folder, name := filepath.Split(path)
		if folder, err = filepath.EvalSymlinks(folder + "."); err != nil {
			return nil, err
		}
		path = filepath.Join(folder, name)
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	found := describe(file, path, filepath.Dir(path))
	found.info = mapping.Info
	return found, nil
}

var (
	originToken   = regexp.MustCompile(`\$(ORIGIN\b|\{ORIGIN\})`)
	libToken      = regexp.MustCompile(`\$(LIB\b|\{LIB\})`)
	platformToken = regexp.MustCompile(`\$(PLATFORM\b|\{PLATFORM\})`)
)

// ExpandOrigin writes out $ORIGIN.
func ExpandOrigin(path, origin string) string {
	return originToken.ReplaceAllLiteralString(path, origin)
}

func (s *search) expand(path string, owner *Object) string {
	if !strings.Contains(path, "$") {
		return path
	}
	path = libToken.ReplaceAllLiteralString(path, strings.TrimPrefix(strings.TrimPrefix(s.system, "/usr"), "/"))
	return ExpandOrigin(platformToken.ReplaceAllLiteralString(path, string(s.Arch)), owner.Origin)
}
