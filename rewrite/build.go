package rewrite

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"pat/internal/probe"
	"pat/rewrite/internal/elfedit"
)

// librariesSuffix names the folder of traced libraries. It must not end in s or t, as experiments do: scripts glob those.
const librariesSuffix = ".lib"

// build is one call of Instrument.
type build struct {
	*Program
	Request
	Result
	output   string // absolute
	copies   []probe.Library
	refusals []probe.Refusal // those of Result, with their addresses
	files    outputs
}

// draft is what will be done to one file.
type draft struct {
	elfedit.Edit
	manifest probe.Manifest
}

func newDraft(m *module) *draft {
	return &draft{elfedit.Edit{Strings: m.file.Strings()}, probe.Manifest{Original: m.original}}
}

// insert adds a dynamic entry before the one at an index.
func (d *draft) insert(index int, tag elf.DynTag, value string) {
	d.Strings = slices.Insert(d.Strings, index, elfedit.String{Tag: tag, Value: value})
	d.manifest.Undo.Strings = append(d.manifest.Undo.Strings, probe.String{Tag: tag, New: value})
}

// replace changes the dynamic entry at an index.
func (d *draft) replace(index int, value string) {
	entry := &d.Strings[index]
	if entry.Value != value {
		change := probe.String{Tag: entry.Tag, Old: entry.Value, New: value}
		d.manifest.Undo.Strings = slices.Insert(d.manifest.Undo.Strings, 0, change) // the latest is undone first
		entry.Value = value
	}
}

func (d *draft) index(tag elf.DynTag) int {
	return slices.IndexFunc(d.Strings, func(entry elfedit.String) bool { return entry.Tag == tag })
}

func (b *build) warn(format string, arguments ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, arguments...))
}

func (b *build) addRefusal(r probe.Refusal) {
	b.refusals = append(b.refusals, r)
	b.Refusals = append(b.Refusals, Refusal{r.Module, r.Name, r.Loop, r.Reason})
}

func (b *build) copyLibraries(ctx context.Context) error {
	for _, m := range b.libraries {
		if len(m.functions)+len(m.loops) == 0 {
			continue
		}
		if reason := m.whyNotCopied(); reason != "" {
			b.refuseAll(m, reason)
			continue
		}
		d, path := newDraft(m), b.copyPath(m)
		if err := b.trace(ctx, m, d, path); err != nil {
			return err
		}
		if d.manifest.Plan == 0 {
			continue
		}
		if variant := m.library.Variant(); variant != "" {
			b.warn("the copy of %s will load in place of %s too; to trace that one, put its folder first in LD_LIBRARY_PATH",
				m.path, variant)
		}
		m.copy = path
		b.copies = append(b.copies, probe.Library{Original: m.original, Copy: path, Plan: d.manifest.Plan})
		if err := d.keepOrigin(m); err != nil {
			return err
		}
		d.standIn(m.library)
		if err := b.write(m, d, path); err != nil {
			return err
		}
		if err := m.close(); err != nil {
			return err
		}
	}
	return nil
}

// copyPath keeps the library's file name, which reports go by.
func (b *build) copyPath(m *module) string {
	folder, name := b.output+librariesSuffix, filepath.Base(m.path)
	if slices.ContainsFunc(b.copies, func(other probe.Library) bool { return filepath.Base(other.Copy) == name }) {
		folder = filepath.Join(folder, fmt.Sprint(len(b.copies)))
	}
	return filepath.Join(folder, name)
}

func (b *build) editExecutable(ctx context.Context) error {
	m := b.executable
	d := newDraft(m)
	libraries := b.Traced
	b.Traced = nil
	if err := b.trace(ctx, m, d, b.output); err != nil {
		return err
	}
	b.Traced = append(b.Traced, libraries...)
	if !isSameFile(filepath.Dir(b.output), m.origin) {
		if err := d.keepOrigin(m); err != nil {
			return err
		}
	}
	b.loadCopies(d)
	d.loadFirst(b.Runtime)
	if m.mapping.Info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0 {
		b.warn("%s is set-user-ID or set-group-ID, and %s is not", m.path, b.Output)
	}
	d.manifest.Tracing, d.manifest.Settings = b.Targets != nil, b.Settings
	d.manifest.Libraries, d.manifest.Refusals = b.copies, b.refusals
	return b.write(m, d, b.output)
}

func (b *build) write(m *module, d *draft, path string) (err error) {
	if d.Notes, err = d.manifest.Notes(); err != nil {
		return err
	}
	pieces, err := m.file.Apply(d.Edit)
	if err != nil {
		return fmt.Errorf("%s: %w", m.path, err)
	}
	if b.DryRun {
		return nil
	}
	if m.library != nil {
		if err := b.files.makeFolders(b.output+librariesSuffix, filepath.Dir(path)); err != nil {
			return err
		}
	}
	return b.files.add(path, m.mapping.Info.Mode(), pieces...)
}

// commit puts the files in place, the program last, and removes the copies that only the program it replaces used.
func (b *build) commit() error {
	replaced, _ := probe.ReadManifest(b.output) // most often there is no such file
	if err := b.files.commit(); err != nil || replaced == nil {
		return err
	}
	folder := b.output + librariesSuffix
	for _, old := range replaced.Libraries {
		isUsed := slices.ContainsFunc(b.copies, func(library probe.Library) bool { return library.Copy == old.Copy })
		if filepath.Dir(old.Copy) == folder && !isUsed {
			_ = os.Remove(old.Copy)
			_ = os.Remove(folder) // only when it is empty
		}
	}
	return nil
}
