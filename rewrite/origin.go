package rewrite

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"pat/rewrite/internal/elfedit"
	"pat/rewrite/internal/loader"
)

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
