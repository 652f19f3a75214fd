package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"path/filepath"
)

func writing(content string, failure error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return errors.Join(err, failure)
	}
}

func TestAKillWouldLeaveNothing(t *testing.T) {
	folder := t.TempDir()
	if err := WriteOutput(filepath.Join(folder, "report"), func(io.Writer) error {
		if entries, _ := os.ReadDir(folder); len(entries) > 0 {
			t.Errorf("%v is there while the report is written", entries)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestLinksAndDescriptorsLeadToTheirFile(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "log"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(WriteOutput(path, writing("old", nil)), os.Symlink(path, link),
		WriteOutput(link, writing("new", nil))); err != nil {
		t.Fatal(err)
	}
	if WriteOutput(link, writing("half", io.ErrShortWrite)) == nil {
		t.Error("a failure is lost")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0) // as a shell does for >>
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	err = WriteOutput(fmt.Sprint("/dev/fd/", file.Fd()), writing(" and more", nil))
	if content, _ := os.ReadFile(path); err != nil || string(content) != "new and more" {
		t.Errorf("the file holds %q, %v", content, err)
	}
}
