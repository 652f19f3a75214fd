package rewrite

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"pat/internal/elffile"
	"pat/internal/object"
	"pat/internal/paths"
	"pat/internal/probe"
	"pat/rewrite/internal/elfedit"
	"pat/rewrite/internal/loader"
)

// module is the executable or one of its libraries.
type module struct {
	path     string         // as given or found; empty for a library that was not found
	original string         // absolute path of the plain file
	origin   string         // what its $ORIGIN stands for
	library  *loader.Object // nil for the executable
	isNamed  bool           // by its path, among the targets
	isPlugIn bool           // the program does not load it at its start

	mapping         *elffile.Mapping
	data            []byte // plain, whatever the file was
	file            *elfedit.File
	code            *object.File
	wasInstrumented bool
	formerName      string // of the file that it was instrumented from

	functions map[*object.Function]bool // chosen, and whether each must be counted to the end
	loops     map[object.Addr]chosenLoop
	watched   []*object.Function // for twins alone
}

type chosenLoop struct {
	*object.Loop
	named, lasting bool
}

func (m *module) read() (err error) {
	if m.original, err = filepath.Abs(m.path); err != nil {
		return err
	}
	if m.mapping, err = elffile.Map(m.path, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		m.mapping = nil
		return fmt.Errorf("%s: %w", m.path, explain(paths.Cause(err), nil))
	}
	m.data = m.mapping.Data
	if err := m.parse(); err != nil {
		return errors.Join(fmt.Errorf("%s: %w", m.path, explain(err, m.data)), m.close())
	}
	return nil
}

func (m *module) parse() (err error) {
	if m.library != nil {
		m.origin = m.library.Origin
	} else if target, err := filepath.EvalSymlinks(m.original); err == nil {
		m.origin = filepath.Dir(target)
	}
	if m.file, err = elfedit.Parse(m.data); err != nil {
		return err
	}
	parsed, err := elf.NewFile(bytes.NewReader(m.data))
	if err != nil {
		return fmt.Errorf("it is damaged or cut short: %w", err)
	}
	manifest, err := probe.ManifestOf(parsed)
	if manifest == nil {
		return err
	}
	m.wasInstrumented, m.formerName = true, filepath.Base(manifest.Original)
	if err := m.restore(parsed, manifest); err != nil {
		return err
	}
	m.file, err = elfedit.Parse(m.data)
	return err
}

// restore makes data plain.
func (m *module) restore(parsed *elf.File, manifest *probe.Manifest) error {
	undo := manifest.Undo
	entries := m.file.Strings()
	for _, change := range undo.Strings {
		switch i := slices.Index(entries, elfedit.String{Tag: change.Tag, Value: change.New}); {
		case i < 0: // CMake or patchelf has changed it since, and that stands
		case change.Old == "":
			entries = slices.Delete(entries, i, i+1)
		default:
			entries[i].Value = change.Old
			if undo.Origin != "" {
				m.origin = undo.Origin
			}
		}
	}
	if original := m.file.Original(); original != nil {
		m.data = original
		if holds(manifest.Original, original) {
			m.original = manifest.Original
		}
		return nil
	}
	patches := make([]elfedit.Patch, len(undo.Bytes))
	for i, old := range undo.Bytes {
		patches[i] = elfedit.Patch(old)
	}
	probe.EraseNotes(parsed, m.data)
	var preinit *elfedit.Extent
	if undo.HasStart {
		preinit = &elfedit.Extent{Address: undo.Preinit, Size: undo.PreinitSize}
	}
	return m.file.Disarm(entries, patches, elfedit.Extent{Address: undo.FrameHeader, Size: undo.FrameHeaderSize}, preinit)
}

// readCode is put off until a function is looked for, which a sampling build never does.
func (m *module) readCode() (err error) {
	if m.code != nil {
		return nil
	}
	if m.mapping == nil {
		if err := m.read(); err != nil {
			return err
		}
	}
	if err := m.file.CheckSymbols(); err != nil {
		return fmt.Errorf("%s: %w", m.path, err)
	}
	if m.code, err = object.FromBytes(m.original, m.data); err == nil && m.formerName != "" {
		m.code.Name = m.formerName
	}
	return err
}

func (m *module) close() (err error) {
	if m.code != nil {
		err = m.code.Close()
	}
	if m.mapping != nil {
		err = errors.Join(err, m.mapping.Close())
	}
	m.code, m.mapping = nil, nil
	return err
}

// explain adds the next step to the reason why a file cannot be instrumented.
func explain(err error, data []byte) error {
	switch {
	case bytes.HasPrefix(data, []byte("#!")):
		return errors.New("it is a script; give the program that it starts, or use pat-run on the script")
	case errors.Is(err, elffile.ErrNotELF), errors.Is(err, elfedit.ErrNotLinked):
		return fmt.Errorf("%w; give the executable that the linker wrote", err)
	case errors.Is(err, elfedit.ErrOtherCPU):
		return fmt.Errorf("%w; Pat measures x86-64 and AArch64 programs", err)
	case errors.Is(err, elfedit.ErrStatic):
		return fmt.Errorf("%w, so Pat's runtime cannot be loaded into it; sample it with pat-run, or link it without -static", err)
	}
	return err
}

func holds(path string, content []byte) bool {
	mapping, err := elffile.Map(path, unix.PROT_READ)
	if err != nil {
		return false
	}
	defer mapping.Close()
	return bytes.Equal(mapping.Data, content)
}
