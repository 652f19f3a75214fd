package probe

// A traced library is never rewritten. Its copied functions go in a probe object, a small shared object of their own,
// which the runtime loads near the library and attaches to it. What follows is the runtime's attachment.h.

import (
	"encoding/binary"

	"pat/internal/elffile"
)

// Attachment says how a probe object joins its library. Addresses are link-time ones, of the one file or the other.
type Attachment struct {
	Lowest, Highest int64  // of the library's addresses that the object must reach
	Checksum        uint64 // of the originals of the copies
	Copies          []Copy
	Jumps           []Jump
	Fixups          []Fixup
}

// Copy is a part of a function in the object, and its original in the library.
type Copy struct{ Address, Size, Original, OriginalSize uint32 }

// Jump is to be planted in the library, and leads into the object.
type Jump struct{ Address, Target uint32 }

// Fixup is a field of the object that holds a distance between the two files, as it is when both are loaded at 0.
type Fixup struct {
	Address uint32
	Kind    FixupKind
}

// FixupKind gives a field's direction and width.
type FixupKind uint32

// The kinds.
const (
	ToLibrary32 FixupKind = iota + 1
	FromLibrary32
	FromLibrary64
	ToLibraryPage // in AArch64's adrp
)

type attachmentHeader struct {
	Lowest, Highest                  int64
	Checksum                         uint64
	CopyCount, JumpCount, FixupCount uint32
}

// Note returns the attachment as the content of a note segment that is aligned to 4 bytes.
func (a *Attachment) Note() []byte {
	header := attachmentHeader{a.Lowest, a.Highest, a.Checksum, uint32(len(a.Copies)), uint32(len(a.Jumps)), uint32(len(a.Fixups))}
	return elffile.AppendNote(nil, noteOwner, noteAttachment, elffile.Encode(header, a.Copies, a.Jumps, a.Fixups))
}

// Identity tells a library from another build of it.
type Identity struct {
	BuildID []byte
	// With no build ID, the size and checksum of its read-only segments stand in, less the file's header.
	Size, Checksum uint64
}

// MaxBuildID is the longest that the runtime keeps, in bytes.
const MaxBuildID = 39

// libraryHeader starts a note that names a traced library to the runtime. The library's path and the object's follow.
type libraryHeader struct {
	Plan, Size, Checksum, ObjectSize uint64
	BuildIDSize                      uint8
	BuildID                          [MaxBuildID]byte
}

func (l Library) appendNote(notes []byte) []byte {
	header := libraryHeader{Plan: l.Plan, Size: l.Identity.Size, Checksum: l.Identity.Checksum, ObjectSize: l.Size}
	header.BuildIDSize = uint8(copy(header.BuildID[:], l.Identity.BuildID))
	return elffile.AppendNote(notes, noteOwner, noteLibrary, elffile.Encode(header, []byte(l.Original+"\x00"+l.Copy+"\x00")))
}

// Checksum adds bytes to a sum, which starts as 0. It finds changes, and is no defence against forgery.
func Checksum(sum uint64, content []byte) uint64 {
	mix := func(word uint64) {
		sum = (sum ^ word) * 0x9e3779b97f4a7c15
		sum ^= sum >> 32
	}
	for ; len(content) >= 8; content = content[8:] {
		mix(binary.LittleEndian.Uint64(content))
	}
	for _, b := range content {
		mix(uint64(b))
	}
	return sum
}
