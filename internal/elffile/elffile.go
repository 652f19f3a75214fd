// Package elffile is what debug/elf lacks, for all who read or write ELF files.
package elffile

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrNotELF is the error for a script, a folder, or anything else that does not start like an ELF file.
var ErrNotELF = errors.New("it is not an ELF file")

// Mapping is a file's bytes. Changing them never changes the file.
type Mapping struct {
	Data []byte
	Info os.FileInfo
}

// Map maps a file, so that its debug information costs no memory of ours. Close it when done.
func Map(path string, protection int) (*Mapping, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a named pipe must not block
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, ErrNotELF
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), protection, unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	return &Mapping{data, info}, err
}

// Close releases the bytes.
func (m *Mapping) Close() error { return unix.Munmap(m.Data) }

// Contain turns into errors the panics of libraries that trust their input, and the faults of a file that
// shrank while it was mapped.
func Contain(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return read()
}

// Loader returns the segment that names a program's loader, or nil if it is linked statically.
func Loader(file *elf.File) *elf.Prog {
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			return segment
		}
	}
	return nil
}

// IsOfOtherLibc tells by its path a loader that is not glibc's.
func IsOfOtherLibc(loader string) bool {
	return strings.Contains(filepath.Base(loader), "musl") || strings.Contains(filepath.Base(loader), "uClibc")
}

// IsPLT tells a section of the procedure linkage table.
func IsPLT(s *elf.Section) bool { return strings.HasPrefix(s.Name, ".plt") || s.Name == ".iplt" }

// The dynamic entries of packed relative relocations.
const TagRELRSZ, TagRELR elf.DynTag = 35, 36

// The owner and kind of the note that holds a build id.
const GNU, BuildID = "GNU\x00", 3

// NoteHeaderSize is that of the three words before a note's owner.
const NoteHeaderSize = 12

// Note is an entry of a note segment.
type Note struct {
	Offset  uint64 // of its header, in the file
	Kind    uint32
	Content []byte
}

// Notes returns one owner's notes in the bytes at an offset, which are aligned to 4. A note that is cut short is not found.
func Notes(data []byte, offset uint64, owner string) (notes []Note) {
	for at := 0; at+NoteHeaderSize <= len(data); {
		nameSize, size := int(binary.LittleEndian.Uint32(data[at:])), int(binary.LittleEndian.Uint32(data[at+4:]))
		start := at + NoteHeaderSize + (nameSize+3)&^3
		if start+size > len(data) {
			break
		}
		if string(data[at+NoteHeaderSize:][:nameSize]) == owner {
			notes = append(notes, Note{offset + uint64(at), binary.LittleEndian.Uint32(data[at+8:]), data[start:][:size]})
		}
		at = start + (size+3)&^3
	}
	return notes
}

// AppendNote adds a note, whose owner takes 4 bytes.
func AppendNote(notes []byte, owner string, kind uint32, content []byte) []byte {
	header := []uint32{uint32(len(owner)), uint32(len(content)), kind}
	return append(notes, Encode(header, []byte(owner), content, make([]byte, -len(content)&3))...)
}

// Encode gives values as a file holds them.
func Encode(values ...any) (encoded []byte) {
	for _, value := range values {
		var err error
		if encoded, err = binary.Append(encoded, binary.LittleEndian, value); err != nil {
			panic(err) // only types of a fixed size are given
		}
	}
	return encoded
}
