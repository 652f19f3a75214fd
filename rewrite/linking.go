package rewrite

import (
	"debug/elf"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"path/filepath"

	"pat/rewrite/internal/elfedit"
	"pat/rewrite/internal/loader"
)

// These refuse to run unless they are the first library.
var sanitizer = regexp.MustCompile(`^(libasan\.|libclang_rt\.asan)`)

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
