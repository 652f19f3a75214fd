package rewrite

// The library that the loader picks is the one that runs, so none is rewritten. The copies of its functions go in a
// probe object, which the runtime attaches in memory once it has seen that the library is the one planned for.

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"path/filepath"

	"pat/internal/probe"
	"pat/rewrite/internal/elfedit"
	"pat/rewrite/internal/loader"
	"pat/rewrite/internal/relocate"
)

// librariesSuffix names the folder of probe objects. It must not end in s or t, as experiments do: scripts glob those.
const librariesSuffix = ".lib"

// The parts of glibc run before the runtime does, and the probes run on them.
var partOfLibc = regexp.MustCompile(`^(ld-linux|ld-2|lib(c|dl|rt|pthread)[.-])`)

// addLibraries takes in the libraries that the targets name by their paths. A namesake of one of the program's is
// planned for beside it, since the job may load either. The others are plug-ins.
func (b *build) addLibraries() error {
	for _, word := range b.Targets.Libraries {
		library, err := loader.Open(word.Text, b.Machine())
		if err != nil && word.Place == "" {
			return fmt.Errorf("-l %s: %w; give the path of a shared library", word.Text, err)
		} else if err != nil {
			b.warn("%snothing in %s is traced: %v", word.at(), word.Text, err)
		} else if i := slices.IndexFunc(b.libraries, func(m *module) bool { return m.library.Is(library) }); i >= 0 {
			b.libraries[i].isNamed = true
		} else {
			hasNamesake := slices.ContainsFunc(b.libraries, func(m *module) bool {
				return slices.Contains(m.library.Names, filepath.Base(library.Path))
			})
			b.libraries = append(b.libraries, &module{path: library.Path, library: library, isNamed: true, isPlugIn: !hasNamesake})
		}
	}
	return nil
}

func (b *build) traceLibraries(ctx context.Context) error {
	for _, m := range b.libraries {
		if m.isUntouched() {
			continue
		}
		if reason := m.whyNotAttached(); reason != "" {
			b.refuseAll(m, reason)
			continue
		}
		d, path := &draft{manifest: probe.Manifest{Original: m.original}}, b.objectPath(m)
		if err := b.trace(ctx, m, d, path); err != nil {
			return err
		}
		if d.manifest.Plan == 0 {
			continue
		}
		variant := m.library.Variant()
		if variant != "" && !slices.ContainsFunc(b.libraries, func(m *module) bool { return m.path == variant }) {
			b.warn("%s is traced, but the loader may prefer %s, which is not; if the job loads that one, name it with -l", m.path, variant)
		}
		if err := b.writeObject(m, d, path); err != nil {
			return err
		}
		if err := m.close(); err != nil {
			return err
		}
	}
	return nil
}

// whyNotAttached returns the reason why the runtime could not attach probes to a library, or "".
func (m *module) whyNotAttached() string {
	switch {
	case partOfLibc.MatchString(filepath.Base(m.path)):
		return "it is in the C library, on which the probes run; try -g io, heap, string or pthreads"
	case m.isPlugIn && !m.code.Image.Imports("__gmon_start__"):
		return "its plug-in was linked without the compiler's start files, so Pat does not learn in time that it has been opened"
	}
	return ""
}

// objectPath does not keep the library's name, so that nothing takes the object for it.
func (b *build) objectPath(m *module) string {
	stem, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(m.path), "lib"), ".so")
	path := filepath.Join(b.output+librariesSuffix, stem+".probes")
	for n := 2; slices.ContainsFunc(b.objects, func(other probe.Library) bool { return other.Copy == path }); n++ {
		path = filepath.Join(b.output+librariesSuffix, fmt.Sprintf("%s.%d.probes", stem, n))
	}
	return path
}

func (b *build) writeObject(m *module, d *draft, path string) error {
	identity := m.identity()
	d.manifest.Attaches = &identity
	notes, err := d.manifest.Notes()
	if err != nil {
		return err
	}
	d.Notes = append(d.attachment.Note(), notes...)
	// Should a copy reach dlopen through a pointer, the loader takes the search path from this object.
	for _, entry := range m.file.Strings() {
		if entry.Tag == elf.DT_RPATH || entry.Tag == elf.DT_RUNPATH {
			d.Strings = append(d.Strings, elfedit.String{Tag: entry.Tag, Value: loader.ExpandOrigin(entry.Value, m.origin)})
		}
	}
	content, size := m.file.NewObject(d.Edit, binary.BigEndian.AppendUint64(nil, d.manifest.Plan))
	b.objects = append(b.objects, probe.Library{Original: m.original, Copy: path, Plan: d.manifest.Plan, Identity: identity, Size: size})
	if b.DryRun {
		return nil
	}
	if err := b.files.makeFolders(filepath.Dir(path)); err != nil {
		return err
	}
	b.files.quoted = append(b.files.quoted, m.path)
	return b.files.add(path, m.mapping.Info.Mode(), content)
}

func (m *module) identity() (identity probe.Identity) {
	if id, _ := hex.DecodeString(m.code.BuildID()); len(id) > 0 && len(id) <= probe.MaxBuildID {
		return probe.Identity{BuildID: id}
	}
	for _, content := range m.file.ReadOnly() {
		identity.Size, identity.Checksum = identity.Size+uint64(len(content)), probe.Checksum(identity.Checksum, content)
	}
	return identity
}

// attachment says how the code that was made for a library joins it.
func (m *module) attachment(plan *relocate.Plan, out *relocate.Output) probe.Attachment {
	a := probe.Attachment{Lowest: plan.Lowest, Highest: plan.Highest, Fixups: out.Fixups}
	for _, c := range out.Copies {
		if old := c.Original; old.Size > 0 {
			a.Copies = append(a.Copies, probe.Copy{
				Address: uint32(c.Address), Size: uint32(c.Size), Original: uint32(old.Address), OriginalSize: uint32(old.Size)})
			a.Checksum = probe.Checksum(a.Checksum, m.file.At(uint64(old.Address), old.Size))
		}
	}
	for _, patch := range out.Patches {
		a.Jumps = append(a.Jumps, probe.Jump{Address: uint32(patch.Address), Target: uint32(patch.Target)})
	}
	return a
}

// commit puts the files in place, the program last, and removes the objects that only the program it replaces used.
func (b *build) commit() error {
	replaced, _ := probe.ReadManifest(b.output) // most often there is no such file
	if err := b.files.commit(); err != nil || replaced == nil {
		return err
	}
	folder := b.output + librariesSuffix
	for _, old := range replaced.Libraries {
		isUsed := slices.ContainsFunc(b.objects, func(library probe.Library) bool { return library.Copy == old.Copy })
		if filepath.Dir(old.Copy) == folder && !isUsed {
			_ = os.Remove(old.Copy)
			_ = os.Remove(folder) // only when it is empty
		}
	}
	return nil
}
