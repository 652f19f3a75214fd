package elfedit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Mapping is a file's bytes. They may be changed, and the file never is.
type Mapping struct {
	Data []byte
	Info os.FileInfo
}

// Map maps a file, so that its debug information costs no memory of ours. Close it when done.
func Map(path string) (*Mapping, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a named pipe must not block
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, ErrNotELF
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	return &Mapping{data, info}, err
}

// Close releases the bytes.
func (m *Mapping) Close() error { return unix.Munmap(m.Data) }
