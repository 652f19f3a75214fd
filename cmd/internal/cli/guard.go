package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"pat/internal/audience"
	"pat/internal/whole"
)

// Guard keeps an output to the readers of what is about to be written to it, who depend on the output's folder.
// It may be one that WriteOutput gave, or a file that the shell opened. A terminal or a pipe is left alone.
func Guard(w io.Writer, readersIn func(folder string) audience.Readers, warn func(string)) error {
	switch w := w.(type) {
	case *whole.Draft:
		w.KeepTo(readersIn(w.Folder))
	case *os.File:
		info, err := w.Stat()
		if err != nil || !info.Mode().IsRegular() {
			return nil
		}
		path, _ := os.Readlink(audience.PathOf(w))
		perm := readersIn(filepath.Dir(path)).Limit(w, info.Mode().Perm())
		if (info.Mode().Perm()&^perm)&0o044 == 0 {
			return nil
		}
		if err := w.Chmod(perm); err != nil {
			return fmt.Errorf("others can read %s, and the report quotes what they may not; "+
				"name a new file with -o or, to share it all the same, pipe it through cat", path)
		}
		if info.Size() > 0 {
			warn(fmt.Sprintf("%s now has mode %o, since the report quotes what others may not read", path, perm))
		}
	}
	return nil
}
