package object

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"

	"github.com/ulikunitz/xz"

	"pat/internal/elffile"
)

// The bounds on .gnu_debugdata. The ratio, which holds beyond a little, keeps a small file from asking for much memory.
const (
	maxMiniSize       = 256 << 20 // unpacked
	maxMiniRatio      = 256
	littleMini        = 16 << 20
	maxMiniDictionary = 64 << 20 // that of xz -9
)

// readMiniDebugInfo returns the ELF file that .gnu_debugdata holds, or nil. Fedora, RHEL and their kin keep there the
// symbols of the functions that a stripped file does not export.
func (f *File) readMiniDebugInfo() (mini *mapping) {
	s := f.mapping.Section(".gnu_debugdata")
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil
	}
	err := elffile.Contain(func() error {
		data, err := unpackXZ(f.mapping.bytes(s.Offset, s.FileSize))
		if err != nil {
			return err
		}
		parsed, err := parseELF(data)
		if err != nil {
			return err
		}
		found := &mapping{File: parsed, data: data}
		if id := found.buildID(); id != "" && f.BuildID() != "" && id != f.BuildID() {
			return fmt.Errorf("they are of the build %s", id)
		}
		mini = found
		return nil
	})
	if err != nil {
		f.debug.report(fmt.Errorf("the names in its .gnu_debugdata cannot be used (%w)", err))
	}
	return mini
}

func unpackXZ(packed []byte) ([]byte, error) {
	stream, err := xz.ReaderConfig{DictCap: maxMiniDictionary}.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	most := min(littleMini+maxMiniRatio*int64(len(packed)), maxMiniSize)
	data, err := io.ReadAll(io.LimitReader(stream, most+1))
	if int64(len(data)) > most {
		return nil, fmt.Errorf("they unpack to over %d MiB", most>>20)
	}
	return data, err
}
