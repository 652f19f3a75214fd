package probe

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"

	"pat/internal/elffile"
)

// Manifest is what an instrumented file records about itself. It lies in a loaded note, which no kind of strip removes.
// It is stored by the names of its fields, so these never change. Fields may be added; a change that old readers would
// misread needs a new type of note, which they refuse.
type Manifest struct {
	Original string // absolute path of the plain file
	Plan     uint64 // identifies the traced code, as the descriptor and the raw files do; 0 when none is traced
	// Attaches is set in a probe object, whose Sites and Map lead into that library, and which has nothing to undo.
	Attaches *Identity

	// These describe the whole build, and only the executable has them.
	Tracing   bool     // it is a tracing build, though this file may have no sites
	Settings  []string // NAME=value; the runtime reads them from a note of their own
	Libraries []Library
	Refusals  []Refusal

	Sites []Site
	Map   Map
	Undo  Undo
}

// Library is one that is traced, if the program loads it.
type Library struct {
	Original string // absolute path
	Copy     string // absolute path of the probe object, which holds the copies of its functions
	Plan     uint64
	Identity Identity
	Size     uint64 // of the probe object, in memory
}

// EntryPointReason is why _start is refused. No time is spent there, so reports do not warn of it.
const EntryPointReason = "the program starts there, with no call"

// Refusal is something that was asked for and is not traced.
type Refusal struct {
	Module  string // absolute path of the plain file that holds it, or only a name when the file was not found
	Name    string // for people
	Address uint64 // 0 when unknown
	Loop    bool
	Reason  string // a clause, such as "it is too short to hold a jump"
}

// Undo is what it takes to make the file plain again, in terms that still hold after strip or patchelf.
type Undo struct {
	Bytes   []Bytes  // to put back
	Strings []String // entries of the dynamic section
	// FrameHeader and FrameHeaderSize are the old PT_GNU_EH_FRAME, if it was replaced.
	FrameHeader, FrameHeaderSize uint64
	// HasStart says that start-up code was added, in place of the program's own DT_PREINIT_ARRAY, which may be empty.
	HasStart             bool
	Preinit, PreinitSize uint64
	// Origin is the folder that was written out in place of $ORIGIN, if any was.
	Origin string
}

// Bytes is content at a link-time address.
type Bytes struct {
	Address uint64
	Content []byte
}

// String is a dynamic entry that was changed or, when Old is empty, added.
type String struct {
	Tag      elf.DynTag
	Old, New string
}

// The notes that Pat adds, which are found through PT_NOTE.
const (
	noteOwner      = "Pat\x00"
	noteSettings   = 1 // NAME=value strings, each ending in a zero byte
	noteManifest   = 2 // a CRC-32, then the manifest as a gob
	noteLibrary    = 3 // in a program, one for each traced library
	noteAttachment = 4 // in a probe object

	maxNotesSize = 1 << 30
)

// Notes returns the manifest, and what the runtime needs of it, as the content of a note segment that is aligned to 4 bytes.
func (m *Manifest) Notes() ([]byte, error) {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(m); err != nil {
		return nil, err
	}
	var notes []byte
	if len(m.Settings) > 0 {
		notes = elffile.AppendNote(notes, noteOwner, noteSettings, []byte(strings.Join(m.Settings, "\x00")+"\x00"))
	}
	for _, library := range m.Libraries {
		notes = library.appendNote(notes)
	}
	sum := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(encoded.Bytes()))
	return elffile.AppendNote(notes, noteOwner, noteManifest, append(sum, encoded.Bytes()...)), nil
}

// ReadManifest returns the manifest of the ELF file at a path, or nil when the file is plain.
func ReadManifest(path string) (*Manifest, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	parsed, err := elf.NewFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	manifest, err := ManifestOf(parsed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return manifest, nil
}

// ManifestOf returns the manifest of an open file, or nil when the file is plain.
func ManifestOf(file *elf.File) (*Manifest, error) {
	for _, note := range ownNotes(file) {
		if note.Kind > noteAttachment {
			return nil, errors.New("it was instrumented by a later release of Pat; use that, or run pat-build on the original again")
		} else if note.Kind != noteManifest {
			continue
		}
		var m Manifest
		if len(note.Content) < 4 || binary.LittleEndian.Uint32(note.Content) != crc32.ChecksumIEEE(note.Content[4:]) ||
			gob.NewDecoder(bytes.NewReader(note.Content[4:])).Decode(&m) != nil {
			return nil, errors.New("its record of how it was instrumented is damaged; run pat-build on the original again")
		}
		return &m, nil
	}
	return nil, nil
}

// EraseNotes blanks Pat's notes in the bytes of a file.
func EraseNotes(file *elf.File, data []byte) {
	for _, note := range ownNotes(file) {
		const typeOffset = 8
		clear(data[note.Offset+typeOffset:][:elffile.NoteHeaderSize-typeOffset+len(noteOwner)+len(note.Content)])
	}
}

func ownNotes(file *elf.File) (notes []elffile.Note) {
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_NOTE && segment.Align <= 4 && segment.Filesz <= maxNotesSize {
			data, _ := io.ReadAll(segment.Open()) // a note that is cut short is not found
			notes = append(notes, elffile.Notes(data, segment.Off, noteOwner)...)
		}
	}
	return notes
}
