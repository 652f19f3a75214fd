package pipeline

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// draft is a file with no name, so that a kill while it is written leaves nothing behind.
type draft struct{ *os.File }

func newDraft(folder string) (*draft, error) {
	file, err := os.OpenFile(folder, os.O_RDWR|unix.O_TMPFILE, 0o666)
	if err != nil {
		// NFS and some parallel file systems have no such files.
		if file, err = os.CreateTemp(folder, ".draft-"); err != nil {
			return nil, err
		}
		if err := os.Remove(file.Name()); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return &draft{file}, nil
}

func (d *draft) size() int64 {
	size, _ := d.Seek(0, io.SeekEnd) // a regular file can always seek
	return size
}

// publish gives the draft's content a name, in one step. The draft stays open.
func (d *draft) publish(path string) error {
	link := func(path string) error {
		return unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("/proc/self/fd/%d", d.Fd()), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	}
	if link(path) == nil {
		return nil
	}
	if hidden := filepath.Join(filepath.Dir(path), fmt.Sprintf(".draft-%x", rand.Uint64())); link(hidden) == nil {
		defer os.Remove(hidden)
		return os.Rename(hidden, path)
	}
	copied, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer copied.Cleanup()
	if _, err := io.Copy(copied, io.NewSectionReader(d, 0, d.size())); err != nil {
		return err
	}
	return copied.CloseAtomicallyReplace()
}

// publish writes a whole file through a draft.
func publish(path string, write func(io.Writer) error) error {
	d, err := newDraft(filepath.Dir(path))
	if err != nil {
		return err
	}
	if err = write(d); err == nil {
		err = d.publish(path)
	}
	return errors.Join(err, d.Close())
}

// makeFolder makes a folder in an experiment directory, unless it is there.
func makeFolder(path string) error {
	err := os.Mkdir(path, 0o777)
	if info, _ := os.Lstat(path); info != nil && info.IsDir() {
		return nil
	} else if info != nil {
		return fmt.Errorf("%s is not a folder, and Pat writes through no link; remove it", path)
	}
	return err
}
