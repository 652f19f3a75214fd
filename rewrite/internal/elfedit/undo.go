package elfedit

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"slices"
	"strings"
)

// undo turns an edited file back into the very bytes it was made from. It holds only while nothing else has touched
// the file, so it lies at the very end, outside every section, where any tool that rewrites the file drops it.
type undo struct {
	Size          uint64 // of the original
	Cut, Inserted uint64 // the offset and size of the new segments
	Changes       []change
}

type change struct {
	Offset uint64
	Old    []byte
}

// trailer ends an edited file. Fields may be added to undo; any other change needs a new Magic, and readers that
// do not know it fall back on the manifest.
type trailer struct {
	UndoSize uint32
	Sum      uint32 // of all before the trailer: CMake changes a search path in place
	Magic    [8]byte
}

var (
	trailerMagic = [8]byte([]byte("Pat undo"))
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
)

// seal completes the pieces of a file with the way back.
func (u undo) seal(pieces ...[]byte) [][]byte {
	var record bytes.Buffer
	if err := gob.NewEncoder(&record).Encode(u); err != nil {
		panic(err) // the type is fit for gob, and a buffer takes all
	}
	pieces = append(pieces, record.Bytes())
	end := trailer{UndoSize: uint32(record.Len()), Magic: trailerMagic}
	for _, piece := range pieces {
		end.Sum = crc32.Update(end.Sum, castagnoli, piece)
	}
	return append(pieces, encode(end))
}

// Original returns the bytes that Apply started from, or nil when the file has changed since.
func Original(data []byte) []byte {
	var end trailer
	size := len(data) - binary.Size(end)
	if size < 0 {
		return nil
	}
	if _, err := binary.Decode(data[size:], binary.LittleEndian, &end); err != nil || end.Magic != trailerMagic ||
		int(end.UndoSize) > size || end.Sum != crc32.Checksum(data[:size], castagnoli) {
		return nil
	}
	var u undo
	if gob.NewDecoder(bytes.NewReader(data[size-int(end.UndoSize):size])).Decode(&u) != nil ||
		u.Size > uint64(size) || u.Cut > u.Size || u.Inserted > uint64(size)-u.Size {
		return nil
	}
	original := slices.Concat(data[:u.Cut], data[u.Cut+u.Inserted:u.Size+u.Inserted])
	for _, c := range slices.Backward(u.Changes) {
		copy(original[min(c.Offset, u.Size):], c.Old)
	}
	return original
}

// Disarm undoes in place the effects of an edit, on a file that other tools have changed since.
// The added segments stay, unused. The strings, which must be no more than the file's, are ones that it has or had.
func (f *File) Disarm(entries []String, patches []Patch, frameHeader Extent) error {
	for _, patch := range patches {
		place := f.At(patch.Address, uint64(len(patch.Content)))
		if place == nil {
			return damaged("it has no bytes at %#x", patch.Address)
		}
		copy(place, patch.Content)
	}
	dynamic, _ := f.withStrings(entries)
	for i, entry := range entries {
		if dynamic[i].Val >= uint64(len(f.strings)) {
			offset := bytes.Index(f.strings, []byte(entry.Value+"\x00"))
			if offset < 0 {
				return damaged("the name %s is gone from its dynamic strings", entry.Value)
			}
			dynamic[i].Val = uint64(offset)
		}
	}
	segment := f.segment(elf.PT_DYNAMIC)
	copy(f.data[segment.Off:], encodeDynamic(dynamic, segment.Filesz))

	offset, found := f.offsetOf(frameHeader.Address, frameHeader.Size)
	if s := f.segment(elf.PT_GNU_EH_FRAME); s != nil && found && frameHeader.Size > 0 {
		point(s, offset, frameHeader)
		copy(f.data[f.header.Phoff:], encode(f.segments))
		f.returnNames()
	}
	return nil
}

// returnNames gives the sections that were replaced their names back. They come before their replacements.
func (f *File) returnNames() {
	for i, old := range f.sections {
		name, wasReplaced := strings.CutPrefix(old.name, oldPrefix)
		j := slices.IndexFunc(f.sections, func(s section) bool { return s.name == name })
		if wasReplaced && j > i {
			a, b := &f.sections[i], &f.sections[j]
			a.Name, a.name, b.Name, b.name = b.Name, b.name, a.Name, a.name
		}
	}
	copy(f.data[f.header.Shoff:], f.encodeSections())
}
