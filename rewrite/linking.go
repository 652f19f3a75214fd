package rewrite

// A traced copy must be what loads, whatever LD_LIBRARY_PATH says and whoever asks for the library. So the executable
// names the copy by its absolute path. Before the loader searches for a name, it compares it with the sonames of what
// is loaded: thus every later request gets the copy. The old DT_NEEDED stays, as symbol versions refer to it.

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pat/rewrite/internal/elfedit"
	"pat/rewrite/internal/loader"
)

var (
	// The parts of glibc are bound to one another, and the probes run on them.
	partOfLibc = regexp.MustCompile(`^(ld-linux|ld-2|lib(c|dl|rt|pthread)[.-])`)
	// These refuse to run unless they are the first library.
	sanitizer = regexp.MustCompile(`^(libasan\.|libclang_rt\.asan)`)
)

// whyNotCopied returns the reason why no copy can stand in for a library, or "".
func (m *module) whyNotCopied() string {
	switch {
	case partOfLibc.MatchString(filepath.Base(m.path)):
		return "it is in the C library, on which the probes run; try -g io, heap, string or pthreads"
	case len(m.library.Names) > 1:
		return fmt.Sprintf("its library is loaded under several names (%s), and a copy can answer to only one",
			strings.Join(m.library.Names, ", "))
	}
	return ""
}

// loadFirst puts libraries before those that the program names.
func (d *draft) loadFirst(paths []string) {
	at := max(d.index(elf.DT_NEEDED), 0)
	if at < len(d.Strings) && sanitizer.MatchString(filepath.Base(d.Strings[at].Value)) {
		at++
	}
	for i, path := range paths {
		d.insert(at+i, elf.DT_NEEDED, path)
	}
}

// standIn makes a copy answer to the library's name, and search where the library did.
func (d *draft) standIn(library *loader.Object) {
	if i := d.index(elf.DT_SONAME); i >= 0 {
		d.replace(i, library.Names[0])
	} else {
		d.insert(len(d.Strings), elf.DT_SONAME, library.Names[0])
	}
	inherited := strings.Join(library.InheritedPath(), ":")
	switch i := d.index(elf.DT_RPATH); {
	case inherited == "" || d.index(elf.DT_RUNPATH) >= 0:
	case i >= 0:
		d.replace(i, d.Strings[i].Value+":"+inherited)
	default:
		d.insert(len(d.Strings), elf.DT_RPATH, inherited)
	}
}

func (m *module) usesOrigin() bool {
	return slices.ContainsFunc(m.file.Strings(), func(entry elfedit.String) bool {
		return loader.ExpandOrigin(entry.Value, "") != entry.Value
	})
}

// keepOrigin writes out $ORIGIN, for a file that goes to another folder.
func (d *draft) keepOrigin(m *module) error {
	for i, entry := range d.Strings {
		expanded := loader.ExpandOrigin(entry.Value, m.origin)
		if expanded == entry.Value || entry.Tag == elf.DT_SONAME {
			continue
		}
		if entry.Tag != elf.DT_NEEDED && strings.Contains(m.origin, ":") {
			return fmt.Errorf("%s finds libraries through $ORIGIN, and a search path cannot hold the colon in %s; "+
				"rename that folder", m.path, m.origin)
		}
		d.replace(i, expanded)
		d.manifest.Undo.Origin = m.origin
	}
	return nil
}

// loadCopies names the traced copies in the executable. That of a direct dependency takes the library's own place.
func (b *build) loadCopies(d *draft) {
	var indirect []*module
	for _, m := range b.libraries {
		if !m.library.IsDirect() {
			indirect = append(indirect, m)
		} else if m.copy != "" {
			at := slices.IndexFunc(d.Strings, func(entry elfedit.String) bool {
				return entry.Tag == elf.DT_NEEDED && loader.ExpandOrigin(entry.Value, b.executable.origin) == m.library.Names[0]
			})
			d.insert(max(at, 0), elf.DT_NEEDED, m.copy)
		}
	}
	for _, path := range broughtForward(indirect) {
		d.insert(len(d.Strings), elf.DT_NEEDED, path)
	}
}

// broughtForward returns the indirect dependencies that the executable must name, in order: the copies, and any
// library whose symbols would otherwise lose to those of one that jumped the queue.
func broughtForward(indirect []*module) (paths []string) {
	overtaking := map[string]bool{} // whether the symbol is weak
	for _, m := range slices.Backward(indirect) {
		if m.path == "" || m.copy == "" && paths == nil || partOfLibc.MatchString(filepath.Base(m.path)) {
			continue
		}
		symbols := exportedSymbols(m.path)
		isOvertaken := slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
			// Two weak definitions are nearly always one inline function or template.
			weak, found := overtaking[s.Name]
			return found && !(weak && elf.ST_BIND(s.Info) != elf.STB_GLOBAL)
		})
		switch {
		case m.copy != "":
			paths = append(paths, m.copy)
		case isOvertaken:
			paths = append(paths, m.path)
		default:
			continue
		}
		for _, s := range symbols {
			overtaking[s.Name] = elf.ST_BIND(s.Info) != elf.STB_GLOBAL
		}
	}
	slices.Reverse(paths)
	return paths
}

func exportedSymbols(path string) []elf.Symbol {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols() // a file with no section headers shows none
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		isMarker := elf.ST_TYPE(s.Info) == elf.STT_NOTYPE || s.Name == "_init" || s.Name == "_fini" // of any library
		return isMarker || s.Section == elf.SHN_UNDEF || s.Section == elf.SHN_ABS || elf.ST_BIND(s.Info) == elf.STB_LOCAL
	})
}
