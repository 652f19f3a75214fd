package xf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// The runtime's xf_brief.h defines the file that a rank's brief children share.
const (
	briefMagic = "Pat.bf\n\x00"
	briefPages = 64
)

// Life tells a process from all others of its node.
type Life struct {
	PID        uint32
	StartTicks uint64
}

// Life is the same in every copy of the file.
func (h *Header) Life() Life { return Life{h.PID, h.StartTicks} }

// Brief is the last entry of each child in such a file.
type Brief struct {
	Size      int64
	IsDamaged bool
	entries   [][][]byte // the pages of each
}

// eachPiece visits what holds such a file. A member that is full goes on in a file of the same name.
func eachPiece(path string, visit func(*content) error) error {
	c, err := openContent(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer c.file.Close()
	if err = visit(c); err != nil || c.extents == nil {
		return err
	}
	if err = eachPiece(filepath.Join(filepath.Dir(c.path), filepath.Base(path)), visit); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// BriefSize is the Size that ReadBrief would give, or less.
func BriefSize(path string) (size int64) {
	_ = eachPiece(path, func(c *content) error { size += c.size; return nil })
	return size
}

// ReadBrief reads a file that may be growing. It passes over an entry that is not whole.
func ReadBrief(path string) (*Brief, error) {
	b := &Brief{}
	var data []byte
	if err := eachPiece(path, func(c *content) error {
		more, err := io.ReadAll(io.NewSectionReader(c, 0, min(c.size, 2*maxSize)))
		b.Size, data = b.Size+c.size, append(data, more...)
		return err
	}); err != nil {
		return nil, unreadable(err)
	}
	b.IsDamaged = len(data) > 0 && !bytes.HasPrefix(data, []byte(briefMagic))
	places := map[Life]int{}
	for _, entry := range bytes.Split(data, []byte(briefMagic))[1:] {
		pages := splitPages(entry)
		if pages == nil {
			b.IsDamaged = true
			continue
		}
		first := bytesOf(make([]uint64, sizeOf[Header]()/8)...)
		copy(first, pages[0])
		header, _ := split[Header](first)
		if place, isKnown := places[header.Life()]; isKnown {
			b.entries[place] = pages
		} else {
			places[header.Life()], b.entries = len(b.entries), append(b.entries, pages)
		}
	}
	return b, nil
}

func splitPages(entry []byte) (pages [][]byte) {
	var count uint32
	if _, err := binary.Decode(entry, binary.LittleEndian, &count); err != nil || count > briefPages || len(entry) < 4+4*int(count) {
		return nil
	}
	rest := entry[4+4*count:]
	for length := range slices.Chunk(entry[4:4+4*count], 4) {
		size := int(binary.LittleEndian.Uint32(length))
		if size > min(len(rest), PageSize) {
			return nil
		}
		pages, rest = append(pages, rest[:size]), rest[size:]
	}
	if len(rest) > 0 {
		return nil
	}
	return pages
}

// Each visits the children in the order of their first entries. A File is valid only during its visit.
func (b *Brief) Each(r *Reader, visit func(*File)) {
	whole := make([]byte, briefPages*PageSize)
	for _, pages := range b.entries {
		data := whole[:len(pages)*PageSize]
		clear(data)
		for i, page := range pages {
			copy(data[i*PageSize:], page)
		}
		if f, err := r.parse(bytes.NewReader(data), int64(len(data))); err == nil {
			visit(f)
		} else {
			b.IsDamaged = true
		}
	}
}
