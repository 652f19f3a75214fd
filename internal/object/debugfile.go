package object

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zlib"
	"golang.org/x/sync/errgroup"

	"pat/internal/elffile"
)

// findDebugFile returns the separate debug file that belongs to this build, or nil.
// It looks where gdb does: by build id, then by the name in .gnu_debuglink.
func (f *File) findDebugFile() *mapping {
	var paths []string
	id := f.BuildID()
	if len(id) > 2 {
		paths = append(paths, filepath.Join(f.DebugRoot, ".build-id", id[:2], id[2:]+".debug"))
	}
	link, checksum := f.mapping.debugLink()
	if path, err := filepath.EvalSymlinks(f.Path); link != "" {
		if err != nil {
			path = f.Path
		}
		dir, _ := filepath.Abs(filepath.Dir(path)) // fails only where no relative path would open
		for _, dir := range []string{dir, filepath.Join(dir, ".debug"), filepath.Join(f.DebugRoot, dir)} {
			paths = append(paths, filepath.Join(dir, link))
		}
	}
	var problem error
	for _, path := range paths {
		m, err := mapFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			problem = fmt.Errorf("its debug file cannot be used: %w", err)
		case m.buildID() != id || id == "" && crc32.ChecksumIEEE(m.data) != checksum:
			problem = fmt.Errorf("the debug file %s is from another build", path)
		case m.debugSection("info") != nil || m.Section(".symtab") != nil:
			f.debug.opened = m
			return m
		}
		f.debug.report(m.close())
	}
	f.debug.report(problem)
	return nil
}

func (m *mapping) debugLink() (name string, checksum uint32) {
	s := m.Section(".gnu_debuglink")
	if s == nil {
		return "", 0
	}
	data := m.bytes(s.Offset, s.FileSize)
	end := bytes.IndexByte(data, 0)
	checksumAt := (end + 4) &^ 3 // past the zero byte, at a multiple of 4
	if end <= 0 || checksumAt+4 > len(data) {
		return "", 0
	}
	return filepath.Base(string(data[:end])), m.ByteOrder.Uint32(data[checksumAt:])
}

func (m *mapping) debugSection(name string) *elf.Section {
	for _, prefix := range [...]string{".debug_", ".zdebug_"} {
		if s := m.Section(prefix + name); s != nil && s.Type != elf.SHT_NOBITS {
			return s
		}
	}
	return nil
}

// readDWARF is elf.File.DWARF without its costs: that copies every section, and unpacks in turn even those that
// describe variables.
func (m *mapping) readDWARF() (data *dwarf.Data, lineSection []byte, err error) {
	names := [...]string{"abbrev", "info", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists"}
	var contents [len(names)][]byte
	var unpacking errgroup.Group
	for i, name := range names {
		if s := m.debugSection(name); s != nil {
			unpacking.Go(func() error {
				return elffile.Contain(func() (err error) {
					contents[i], err = m.unpack(s)
					return err
				})
			})
		}
	}
	if err := unpacking.Wait(); err != nil {
		return nil, nil, err
	}
	data, err = dwarf.New(contents[0], nil, nil, contents[1], contents[2], nil, contents[3], contents[4])
	for i := 5; i < len(names) && err == nil; i++ {
		err = data.AddSection(".debug_"+names[i], contents[i])
	}
	return data, contents[2], err
}

func (m *mapping) unpack(s *elf.Section) ([]byte, error) {
	const bestRatio = 1032 // that zlib can reach
	packed := m.bytes(s.Offset, s.FileSize)
	if packed == nil {
		return nil, fmt.Errorf("%s lies outside the file", s.Name)
	}
	if strings.HasPrefix(s.Name, ".zdebug") {
		return s.Data()
	}
	if s.Flags&elf.SHF_COMPRESSED == 0 {
		return packed, nil
	}
	var header elf.Chdr64
	headerSize, err := binary.Decode(packed, m.ByteOrder, &header)
	if err != nil || elf.CompressionType(header.Type) != elf.COMPRESS_ZLIB || header.Size > bestRatio*s.FileSize {
		return s.Data()
	}
	stream, err := zlib.NewReader(bytes.NewReader(packed[headerSize:]))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	data := make([]byte, header.Size)
	if _, err := io.ReadFull(stream, data); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	return data, nil
}
