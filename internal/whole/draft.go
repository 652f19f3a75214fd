// Package whole writes files that appear only when whole, and leave nothing behind however the process dies.
//
// A draft has no name while it is written, so the kernel removes it with the process. It gets one by a link. To replace
// a file, or where the file system cannot link such a file, as NFS cannot, it passes through a hidden name. A kill at
// that moment leaves the name, and the next writer in the folder sweeps it away.
package whole

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"pat/internal/audience"
)

// Draft is a file with no name. Closing it before Publish discards it.
type Draft struct {
	*os.File
	Folder string
	// Perm is what Publish gives the file. It starts as what the umask leaves.
	Perm fs.FileMode
}

// NewDraft starts a draft of a file in a folder.
func NewDraft(folder string, perm fs.FileMode) (*Draft, error) {
	file, err := os.OpenFile(folder, os.O_RDWR|unix.O_TMPFILE, perm)
	if err != nil {
		return newUnlinked(folder, perm)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Draft{file, folder, info.Mode().Perm()}, nil
}

// NewReplacement starts a draft that keeps the mode of a file, if that is there, and opens it to no one new.
func NewReplacement(path string) (*Draft, error) {
	d, err := NewDraft(filepath.Dir(path), 0o666)
	if info, _ := os.Stat(path); err == nil && info != nil {
		d.Perm = info.Mode().Perm()
		d.KeepTo(audience.Of(path, d.Folder))
	}
	return d, err
}

// newUnlinked makes a file and removes its name. NFS still shows such a file, so it is private, and an empty one
// tells what the umask or the folder's access list would have left.
func newUnlinked(folder string, perm fs.FileMode) (*Draft, error) {
	sweep(folder)
	unlinked := func(perm fs.FileMode) (*os.File, error) {
		name := hiddenName(folder)
		defer os.Remove(name)
		return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	}
	empty, err := unlinked(perm)
	if err != nil {
		return nil, err
	}
	defer empty.Close()
	info, err := empty.Stat()
	if err != nil {
		return nil, err
	}
	file, err := unlinked(0o600)
	if err != nil {
		return nil, err
	}
	return &Draft{file, folder, info.Mode().Perm()}, nil
}

// Size is the number of bytes written.
func (d *Draft) Size() int64 {
	size, _ := d.Seek(0, io.SeekEnd) // a regular file can always seek
	return size
}

// KeepTo takes from Perm what would let anyone but the readers in.
func (d *Draft) KeepTo(readers audience.Readers) { d.Perm = readers.Limit(d.File, d.Perm) }

// Publish gives the content a name in the draft's folder, in one step. The draft stays open.
func (d *Draft) Publish(path string) error {
	if err := d.Sync(); err != nil {
		return err
	}
	return d.PublishUnsynced(path)
}

// PublishUnsynced does not wait for the disk, so a crash of the node may leave the name with a part of the content.
func (d *Draft) PublishUnsynced(path string) error {
	_ = unix.SyncFileRange(int(d.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // else the kernel starts later
	if d.link(path) == nil {
		return nil
	}
	defer release(d.File)
	return throughHiddenName(path, func(hidden string) (*os.File, error) {
		hold(d.File)
		if d.link(hidden) == nil {
			return nil, nil
		}
		return d.copyTo(hidden)
	})
}

func (d *Draft) link(path string) error {
	if err := d.Chmod(d.Perm); err != nil {
		return err
	}
	return unix.Linkat(unix.AT_FDCWD, audience.PathOf(d.File), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}

// copyTo returns the copy open, even with an error.
func (d *Draft) copyTo(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	hold(file)
	if _, err := io.Copy(file, io.NewSectionReader(d, 0, d.Size())); err != nil {
		return file, err
	}
	_ = file.Chmod(d.Perm) // some file systems have no modes
	return file, file.Sync()
}

// Write runs write on a draft, and publishes it for no more than the readers.
func Write(path string, perm fs.FileMode, readers audience.Readers, write func(io.Writer) error) error {
	d, err := NewDraft(filepath.Dir(path), perm)
	if err != nil {
		return err
	}
	defer d.Close()
	if err := write(d); err != nil {
		return err
	}
	d.KeepTo(readers)
	return d.Publish(path)
}

// WriteFile is os.WriteFile through a draft.
func WriteFile(path string, content []byte, perm fs.FileMode) error {
	return Write(path, perm, audience.Everyone, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Symlink makes or replaces a link in one step.
func Symlink(target, path string) error {
	if os.Symlink(target, path) == nil {
		return nil
	}
	return throughHiddenName(path, func(hidden string) (*os.File, error) { return nil, os.Symlink(target, hidden) })
}
