package audience

import (
	"encoding/binary"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Tags of the entries of a POSIX access list, from linux/posix_acl.h.
const namedUser, owningGroup = 0x02, 0x04

type entry struct {
	tag         uint16
	permissions fs.FileMode
}

// accessList returns nil for a file that has only its mode.
func accessList(path string) (entries []entry) {
	const name, headerSize, entrySize = "system.posix_acl_access", 4, 8
	size, err := unix.Getxattr(path, name, nil)
	if err != nil {
		return nil
	}
	list := make([]byte, size)
	size, _ = unix.Getxattr(path, name, list)
	for at := headerSize; at+entrySize <= size; at += entrySize {
		entries = append(entries, entry{binary.LittleEndian.Uint16(list[at:]), fs.FileMode(binary.LittleEndian.Uint16(list[at+2:]))})
	}
	return entries
}
