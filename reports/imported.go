package reports

import (
	"errors"
	"fmt"
	"path/filepath"

	"pat/internal/experiment"
	"pat/internal/experiment/pprof"
	"pat/internal/object"
)

// importProfile reads a pprof profile. Where it holds only addresses, the binaries that it names give the functions.
func importProfile(path string) (*experiment.Experiment, error) {
	binaries := binaries{files: map[string]*object.File{}}
	defer binaries.close()
	e, err := pprof.Read(path, pprof.ReadOptions{Symbolize: binaries.frames, DisplayName: object.DisplayName})
	if err != nil {
		return nil, err
	}
	e.Notes = append(e.Notes, binaries.notes...)
	return e, nil
}

type binaries struct {
	files map[string]*object.File // nil for one that cannot be used
	notes []experiment.Note
}

func (b *binaries) open(module experiment.Module) *object.File {
	file, tried := b.files[module.Path]
	if tried || !filepath.IsAbs(module.Path) { // such as [vdso]
		return file
	}
	file, err := object.Open(module.Path)
	if err == nil && module.BuildID != "" && module.BuildID != file.BuildID() {
		file, err = nil, errors.Join(errors.New("it was rebuilt after the profile was taken"), file.Close())
	}
	if err != nil {
		b.notes = append(b.notes, experiment.Note{
			Kind: experiment.ChangedBinary,
			Text: fmt.Sprintf("The code of %s is shown by file offset (%v). Put back the file that ran, and report again.",
				module.Path, err),
		})
	}
	b.files[module.Path] = file
	return file
}

func (b *binaries) frames(module experiment.Module, offset uint64) []pprof.Frame {
	file := b.open(module)
	if file == nil {
		return nil
	}
	address, loaded := file.AddressOf(offset)
	function, _ := file.FunctionAt(address)
	if !loaded || function == nil {
		return nil
	}
	at, inlines := file.Source(address)
	name := function.Name()
	if !experiment.IsSystemLibrary(file.Path) {
		name = file.FullName(function)
	}
	frames := []pprof.Frame{{Name: name, Symbol: file.ExactName(function), File: at.File, Line: at.Line}}
	for _, inline := range inlines {
		at = inline.At
		frames = append(frames, pprof.Frame{Name: inline.Name, Symbol: inline.Symbol, File: at.File, Line: at.Line})
	}
	return frames
}

func (b *binaries) close() {
	for _, file := range b.files {
		if file != nil {
			_ = file.Close() // it was only read
		}
	}
}
