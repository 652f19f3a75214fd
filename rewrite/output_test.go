package rewrite

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOutputsHaveNoNameBeforeTheCommitAndAreAsPrivateAsTheirOriginals(t *testing.T) {
	private, folder := filepath.Join(t.TempDir(), "private"), t.TempDir()
	files := outputs{quoted: []string{filepath.Join(private, "app")}}
	defer files.discard()
	output := filepath.Join(folder, "app+pat")
	if os.Mkdir(private, 0o700) != nil || os.WriteFile(files.quoted[0], nil, 0o755) != nil || files.add(output, 0o755) != nil {
		t.Fatal("cannot write")
	}
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		t.Errorf("a kill would leave %v", entries)
	}
	if err := files.commit(); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(output); err != nil || info.Mode() != 0o700 {
		t.Errorf("the output is %v, %v", info, err)
	}
}
