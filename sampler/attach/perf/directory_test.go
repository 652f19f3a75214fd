package perf

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAJobWhoseIdentityRepeatsGetsItsOwnDirectory(t *testing.T) {
	preferred := filepath.Join(t.TempDir(), "run")
	for _, want := range []string{preferred, preferred + ".1"} {
		for task := range 2 {
			if d, err := Enter(preferred, 7, task); err != nil || d.Path != want {
				t.Fatalf("task %d enters %v, %v; want %s", task, d, err, want)
			}
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(preferred)); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}
