// Package audience works out who can read a file, so that what quotes it is open to no one else.
package audience

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Readers are those who may read something besides this user: no one, one group, or everyone.
// Where the truth lies between these, it is the smaller.
type Readers struct {
	bits  fs.FileMode // those of a mode that they may have
	group uint32
}

var (
	NoOne    = Readers{}
	Everyone = Readers{bits: 0o077}
)

func group(id uint32) Readers { return Readers{0o070, id} }

// And returns those who are among both.
func (r Readers) And(other Readers) Readers {
	switch {
	case r == Everyone:
		return other
	case other == Everyone || other == r:
		return r
	}
	return NoOne
}

const mayRead, mayEnter = 4, 1

// Of returns the readers of a file, for a quotation of it that goes into a folder. The folders above the file count,
// except those that guard the quotation too. With folder "", all count. A file that cannot be found restricts nothing.
func Of(path, folder string) Readers {
	path, err := resolve(path)
	if err != nil {
		return Everyone
	}
	if folder != "" {
		folder, _ = resolve(folder)
	}
	readers := allowed(path, mayRead)
	for path != "/" {
		if path = filepath.Dir(path); strings.HasPrefix(folder+"/", path+"/") {
			break
		}
		readers = readers.And(allowed(path, mayEnter))
	}
	return readers
}

func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		here, err := syscall.Getwd()
		if err != nil {
			return "", err
		}
		path = here + "/" + path // not cleaned, since ".." may follow a link
	}
	return filepath.EvalSymlinks(path)
}

func allowed(path string, bit fs.FileMode) Readers {
	info, err := os.Stat(path)
	if err != nil {
		return NoOne
	}
	toGroup, toOthers := info.Mode()>>3&bit != 0, info.Mode()&bit != 0
	for _, entry := range accessList(path) {
		if entry.permissions&bit == 0 {
			toOthers = false
			toGroup = toGroup && entry.tag != namedUser && entry.tag != owningGroup
		}
	}
	switch {
	case toGroup && toOthers:
		return Everyone
	case toGroup:
		return group(info.Sys().(*syscall.Stat_t).Gid)
	}
	return NoOne
}

// Limit returns as much of perm as an open file can have, and let in none but the readers.
func (r Readers) Limit(file *os.File, perm fs.FileMode) fs.FileMode {
	if r != Everyone {
		// With an access list, the group's bits open the file to all whom it names.
		info, err := file.Stat()
		if err != nil || info.Sys().(*syscall.Stat_t).Gid != r.group || accessList(PathOf(file)) != nil {
			r = NoOne
		}
	}
	return perm & (0o700 | r.bits)
}

// ArgumentsMode is the mode in which to create a file that holds a command's arguments, as in the runtime's arguments.c.
// It is private, unless the folder is set up for sharing.
func ArgumentsMode(folder string) fs.FileMode {
	info, err := os.Stat(folder)
	if size, _ := syscall.Getxattr(folder, "system.posix_acl_default", nil); size > 0 || err == nil && info.Mode()&fs.ModeSetgid != 0 {
		return 0o660
	}
	return 0o600
}

// PathOf returns a path that leads to an open file.
func PathOf(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }

// OfAll returns those who are readers of every file.
func OfAll(paths []string, folder string) Readers {
	readers := Everyone
	for _, path := range paths {
		readers = readers.And(Of(path, folder))
	}
	return readers
}
