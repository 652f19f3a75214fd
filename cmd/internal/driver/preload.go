package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// preload puts the libraries in this process's environment, so that they load into every
// program that it starts, before any other that is preloaded.
func preload(libraries ...string) error {
	var entries []string
	for _, library := range libraries {
		if strings.Contains(library, ":") {
			return fmt.Errorf("the loader cannot preload %s, whose path holds a colon; install Pat elsewhere, or use pat-build", library)
		}
		// LD_PRELOAD is split at spaces too, but the search path is not.
		if strings.Contains(library, " ") {
			if err := prepend("LD_LIBRARY_PATH", filepath.Dir(library)); err != nil {
				return err
			}
			library = filepath.Base(library)
		}
		entries = append(entries, library)
	}
	return prepend("LD_PRELOAD", strings.Join(entries, ":"))
}

func prepend(variable, entry string) error {
	if old := os.Getenv(variable); old != "" {
		entry += ":" + old
	}
	return os.Setenv(variable, entry)
}
