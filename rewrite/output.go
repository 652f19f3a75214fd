package rewrite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
)

// outputs are files that appear only once all are complete. Renaming also spares a job that is running the old ones.
type outputs struct {
	pending []*renameio.PendingFile
	folders []string // that were made for them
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

// add writes a file under a temporary name. Of the mode it keeps the permissions alone.
func (o *outputs) add(path string, mode fs.FileMode, pieces ...[]byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s, which is a folder or a device; name a file with -o", path)
	}
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode.Perm()))
	if err != nil {
		return cannotWrite(path, err)
	}
	o.pending = append(o.pending, file)
	for _, piece := range pieces {
		if _, err := file.Write(piece); err != nil {
			return cannotWrite(path, err)
		}
	}
	return nil
}

func (o *outputs) commit() error {
	for _, file := range o.pending {
		if err := file.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	o.folders = nil
	return nil
}

func (o *outputs) discard() {
	for _, file := range o.pending {
		_ = file.Cleanup()
	}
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
