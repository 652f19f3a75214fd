package rewrite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"path/filepath"

	"pat/internal/audience"
	"pat/internal/whole"
)

// outputs are files that appear only once all are complete. Renaming also spares a job that is running the old ones.
type outputs struct {
	quoted  []string // the files that they are made from, and no more readable than
	pending []pendingFile
	folders []string // that were made for them
}

type pendingFile struct {
	*whole.Draft
	path string
}

func (o *outputs) makeFolders(paths ...string) error {
	for _, path := range paths {
		if err := os.Mkdir(path, 0o777); err == nil {
			o.folders = append(o.folders, path)
		} else if !errors.Is(err, fs.ErrExist) {
			return cannotWrite(path, err)
		}
	}
	return nil
}

// add writes a file that has no name yet. Of the mode it keeps the permissions alone.
func (o *outputs) add(path string, mode fs.FileMode, pieces ...[]byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s, which is a folder or a device; name a file with -o", path)
	}
	file, err := whole.NewDraft(filepath.Dir(path), 0o600)
	if err != nil {
		return cannotWrite(path, err)
	}
	file.Perm = mode.Perm()
	o.pending = append(o.pending, pendingFile{file, path})
	for _, piece := range pieces {
		if _, err := file.Write(piece); err != nil {
			return cannotWrite(path, err)
		}
	}
	return nil
}

func (o *outputs) commit() error {
	for _, file := range o.pending {
		file.KeepTo(audience.OfAll(o.quoted, filepath.Dir(file.path)))
		if err := file.Publish(file.path); err != nil {
			return cannotWrite(file.path, err)
		}
	}
	o.folders = nil
	o.discard() // a program cannot start while it is open for writing
	return nil
}

func (o *outputs) discard() {
	for _, file := range o.pending {
		_ = file.Close()
	}
	o.pending = nil
	for _, folder := range slices.Backward(o.folders) {
		_ = os.Remove(folder)
	}
}

// cannotWrite leaves out the temporary name.
func cannotWrite(path string, err error) error {
	if cause, found := errors.AsType[syscall.Errno](err); found {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w; choose another place with -o", path, err)
}
