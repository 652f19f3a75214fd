package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// installCeilings gives the prefix this machine's ceilings, as a site would, so that no script measures them beside another.
// Test runs that follow closely share one measurement, in build/.
func installCeilings() error {
	const reusedFor = 30 * time.Minute // jobs take even a spoiled one for an hour
	cache, err := filepath.Abs("../build/test-cache")
	if err != nil {
		return err
	}
	kept := filepath.Join(cache, "pat", "ceilings")
	if info, err := os.Stat(kept); err != nil || time.Since(info.ModTime()) > reusedFor {
		for tries := 1; ; tries++ { // another test run may have the node's turn
			_ = os.RemoveAll(cache)
			command := exec.Command(filepath.Join(prefix, "bin", "pat-run"), "--calibrate")
			command.Env = append(os.Environ(), "XDG_CACHE_HOME="+cache)
			if output, err := command.CombinedOutput(); err == nil {
				break
			} else if tries == 5 {
				return fmt.Errorf("pat-run --calibrate: %w\n%s", err, output)
			}
		}
	}
	return os.CopyFS(filepath.Join(prefix, "share", "pat", "ceilings"), os.DirFS(kept))
}
