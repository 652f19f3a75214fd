package elfedit

import (
	"bytes"
	"debug/elf"
	"encoding/gob"
	"hash/crc32"
	"slices"
	"strings"

	"pat/internal/elffile"
)

// undo turns an edited file back into the very bytes it was made from. It holds only while nothing else has touched
// the file, so it lies outside every section, where any tool that rewrites the file drops it.
type undo struct {
	Size          uint64 // of the original
	Cut, Inserted uint64 // the offset and size of the new segments
	Changes       []change
}

type change struct {
	Offset uint64
	Old    []byte
}

// trailer follows the undo record. Only the section headers may come after it, since a program that has data appended
// may take them for its own end. Fields may be added to undo; any other change needs a new Magic, and readers that
// do not know it fall back on the manifest.
type trailer struct {
	UndoSize uint32
	Sum      uint32 // of all the rest of the file: CMake changes a search path in place
	Magic    [8]byte
}

const trailerSize = 16

var (
	trailerMagic = [8]byte([]byte("Pat undo"))
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
)

// seal returns the pieces of the file, with the way back.
func (e *editor) seal() [][]byte {
	sections := e.encodeSections()
	// The header goes in whole, before it is known where the record ends.
	e.undo.Changes = append(e.undo.Changes, change{0, bytes.Clone(e.data[:headerSize])})
	var record bytes.Buffer
	if err := gob.NewEncoder(&record).Encode(e.undo); err != nil {
		panic(err) // the type is fit for gob, and a buffer takes all
	}
	record.Write(make([]byte, -record.Len()&7))
	end := trailer{UndoSize: uint32(record.Len()), Magic: trailerMagic}
	if start := e.append(record.Bytes()); sections != nil {
		e.header.Shnum, e.header.Shoff = uint16(len(e.sections)), start+uint64(record.Len()+trailerSize)
	}
	copy(e.data, elffile.Encode(e.header))
	pieces := [][]byte{e.data[:e.undo.Cut], e.inserted, e.data[e.undo.Cut:], e.appended}
	for _, piece := range append(pieces, sections) {
		end.Sum = crc32.Update(end.Sum, castagnoli, piece)
	}
	return append(pieces, elffile.Encode(end), sections)
}

// trailerBefore reads the trailer that ends at an offset, if one does.
func (f *File) trailerBefore(offset uint64) (end trailer, found bool) {
	found = offset >= trailerSize && f.decode(offset-trailerSize, &end) && end.Magic == trailerMagic
	return end, found
}

// Original returns the bytes that Apply started from, or nil when the file has changed since.
func (f *File) Original() []byte {
	data, after := f.data, uint64(len(f.data))
	end, found := f.trailerBefore(after)
	if !found {
		after = f.header.Shoff
		end, found = f.trailerBefore(after)
	}
	size := int(after) - trailerSize
	if !found || int(end.UndoSize) > size || end.Sum != crc32.Update(crc32.Checksum(data[:size], castagnoli), castagnoli, data[after:]) {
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

// Appended returns how many bytes follow all that the file's headers describe, unless they are padding or a trailer.
func (f *File) Appended() int {
	end := max(f.header.Phoff+uint64(len(f.segments))*segmentSize, f.header.Shoff+uint64(len(f.sections))*sectionSize)
	for _, s := range f.segments {
		if s.Filesz > 0 {
			end = max(end, s.Off+s.Filesz)
		}
	}
	for _, s := range f.sections {
		if hasContent(s.Section64) {
			end = max(end, s.Off+s.Size)
		}
	}
	if _, isTrailer := f.trailerBefore(uint64(len(f.data))); isTrailer || len(bytes.TrimLeft(f.data[end:], "\x00")) == 0 {
		return 0
	}
	return len(f.data[end:])
}

// Disarm undoes in place the effects of an edit, on a file that other tools have changed since.
// The added segments stay, unused. The strings, which must be no more than the file's, are ones that it has or had.
// The preinit array is the one to put back, or nil to leave it.
func (f *File) Disarm(entries []String, patches []Patch, frameHeader Extent, preinit *Extent) error {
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
	if preinit != nil {
		dynamic = withPreinit(dynamic, *preinit)
	}
	segment := f.segment(elf.PT_DYNAMIC)
	copy(f.data[segment.Off:], encodeDynamic(dynamic, segment.Filesz))

	offset, found := f.offsetOf(frameHeader.Address, frameHeader.Size)
	if s := f.segment(elf.PT_GNU_EH_FRAME); s != nil && found && frameHeader.Size > 0 {
		point(s, offset, frameHeader)
		copy(f.data[f.header.Phoff:], elffile.Encode(f.segments))
		f.returnNames()
	}
	return nil
}

// disarmed returns up to three program headers that Disarm has left with no use, for a small file has room for few.
// Their sections are no longer loaded.
func (f *File) disarmed() (unused []elf.Prog64) {
	for name, kind := range map[string]elf.ProgType{".pat.data": elf.PT_LOAD, ".pat.text": elf.PT_LOAD, notesName: elf.PT_NOTE} {
		i := slices.IndexFunc(f.sections, func(s section) bool { return s.name == name })
		j := slices.IndexFunc(f.segments, func(p elf.Prog64) bool {
			return i >= 0 && elf.ProgType(p.Type) == kind && p.Vaddr == f.sections[i].Addr && p.Filesz == f.sections[i].Size
		})
		if j < 0 {
			continue
		}
		unused = append(unused, f.segments[j])
		if f.giveWay(name); kind == elf.PT_LOAD {
			f.sections[i].Flags = 0
		}
	}
	return unused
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
