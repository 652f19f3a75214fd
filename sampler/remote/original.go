package remote

import (
	"encoding/hex"

	"path/filepath"

	"pat/internal/object"
	"pat/internal/probe"
)

// Original leads from the traced copy of a function back to the function, which has the name and the lines.
// It leaves alone all other code, and the routines that a file's probes share.
func (f Frame) Original() Frame {
	if f.Module == nil || f.Module.File == nil {
		return f
	}
	home, spans := f.Module.copied()
	if address, _ := spans.Original(uint64(f.Address)); address != 0 {
		return Frame{Module: home, Address: object.Addr(address)}
	}
	return f
}

// readCopies returns the module that a module's copies were made from: itself, or a probe object's library.
func (ms *Modules) readCopies(m *Module) (*Module, probe.Spans) {
	manifest, _ := probe.ManifestOf(m.File.Image.File)
	if manifest == nil {
		return m, nil
	}
	spans, _ := manifest.Map.Unpack()
	if manifest.Attaches == nil {
		return m, spans
	}
	path, err := filepath.EvalSymlinks(manifest.Original) // as a process's maps show it
	if err != nil {
		path = manifest.Original
	}
	return ms.Recorded(path, hex.EncodeToString(manifest.Attaches.BuildID)), spans
}
