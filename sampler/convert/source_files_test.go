package convert

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pat/internal/experiment"
)

func TestOnlyTheProgramsSourceIsRead(t *testing.T) {
	self := uint32(os.Geteuid())
	for _, c := range []struct {
		file, function string
		mode           os.FileMode
		runner, maker  uint32
		isRead         bool
	}{
		{"a.c", "relax", 0o600, self, self, true},
		{"a.F90", "dgrid_Relax", 0o600, self, self, true},
		{"a.hpp.in", "operator()", 0o600, self, self, true},
		{"a.cc", "relax", 0o640, self, self + 1, true},
		{"a.c", "relax", 0o600, self, self + 1, false},
		{"a.c", "relax", 0o644, self + 1, self, false},
		{"a.c", "other", 0o600, self, self, false},
		{"id_rsa", "relax", 0o600, self, self, false},
		{"notes.txt", "relax", 0o644, self, self, false},
	} {
		folder := t.TempDir()
		write(folder, c.file, []byte("relax\r\ntwo\n"))
		path, link := filepath.Join(folder, c.file), filepath.Join(folder, "link.c")
		if os.Chmod(path, c.mode) != nil || os.Symlink(path, link) != nil {
			t.Fatal("cannot prepare", path)
		}
		passages := []*passage{{Passage: experiment.Passage{Function: c.function, Declared: 1}}}
		for _, path := range []string{path, link} {
			lines, _, err := readSource(path, passages, origin{time.Now().Add(time.Hour), c.runner, c.maker})
			if slices.Equal(lines, []string{"relax", "two"}) != c.isRead || (err == nil) != c.isRead {
				t.Errorf("%+v as %s gives %q, %v", c, filepath.Base(path), lines, err)
			}
		}
	}
}
