package rewrite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"pat/internal/paths"
	"pat/internal/probe"
	"pat/rewrite/internal/elfedit"
)

// build is one call of Instrument.
type build struct {
	*Program
	Request
	Result
	output   string // absolute
	objects  []probe.Library
	refusals []probe.Refusal // those of Result, with their addresses
	files    outputs
}

// draft is what will be done to one file.
type draft struct {
	elfedit.Edit
	manifest   probe.Manifest
	attachment probe.Attachment // of a probe object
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

func (b *build) warn(format string, arguments ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, arguments...))
}

func (b *build) addRefusal(r probe.Refusal) {
	b.refusals = append(b.refusals, r)
	b.Refusals = append(b.Refusals, Refusal{r.Module, r.Name, r.Loop, r.Reason})
}

func (b *build) editExecutable(ctx context.Context) error {
	m := b.executable
	d := &draft{Edit: elfedit.Edit{Strings: m.file.Strings()}, manifest: probe.Manifest{Original: m.original}}
	libraries := b.Traced
	b.Traced = nil
	if err := b.trace(ctx, m, d, b.output); err != nil {
		return err
	}
	b.Traced = append(b.Traced, libraries...)
	if !paths.AreSame(filepath.Dir(b.output), m.origin) {
		if err := d.keepOrigin(m); err != nil {
			return err
		}
	}
	b.addStart(d)
	if m.mapping.Info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0 {
		b.warn("%s is set-user-ID or set-group-ID, and %s is not", m.path, b.Output)
	}
	d.manifest.Tracing, d.manifest.Settings = b.Targets != nil, b.Settings
	d.manifest.Libraries, d.manifest.Refusals = b.objects, b.refusals
	return b.write(m, d)
}

func (b *build) write(m *module, d *draft) (err error) {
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
	b.files.quoted = append(b.files.quoted, m.path)
	return b.files.add(b.output, m.mapping.Info.Mode(), pieces...)
}
