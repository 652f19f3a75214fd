package loader

import (
	"bytes"
	"encoding/binary"
	"os"
)

const cachePath = "/etc/ld.so.cache"

// readCache returns the paths that ldconfig recorded, by name. Like the loader, it does without a bad cache.
func (m machine) readCache() map[string]string {
	const (
		magic                     = "glibc-ld.so.cache1.1"
		headerSize, entrySize     = 48, 24
		nameAt, pathAt, variantAt = 4, 8, 16
	)
	data, _ := os.ReadFile(m.Sysroot() + cachePath)
	start := bytes.Index(data, []byte(magic)) // before glibc 2.32, an older table comes first
	if start < 0 || len(data) < start+headerSize {
		return nil
	}
	data = data[start:]
	text := func(field []byte) string {
		s, _, _ := bytes.Cut(data[min(int(binary.LittleEndian.Uint32(field)), len(data)):], []byte{0})
		return string(s)
	}
	paths := map[string]string{}
	entries := data[headerSize:]
	for range min(int(binary.LittleEndian.Uint32(data[len(magic):])), len(entries)/entrySize) {
		if binary.LittleEndian.Uint32(entries) == m.cacheFlags && binary.LittleEndian.Uint64(entries[variantAt:]) == 0 {
			if name := text(entries[nameAt:]); paths[name] == "" {
				paths[name] = text(entries[pathAt:])
			}
		}
		entries = entries[entrySize:]
	}
	return paths
}
