package rewrite

// A library that a program needs must be there, or the loader stops. So the runtime is not among them. The program gets
// start-up code instead, which has Pat's starter run it again with the runtime preloaded, before any constructor.

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"pat/internal/elffile"
	"pat/rewrite/internal/elfedit"
	"pat/rewrite/internal/relocate"
)

// starterName is the file beside the runtime that the start-up code calls.
const starterName = "libpat-start.so"

// These refuse to run unless they are the first library.
var sanitizer = regexp.MustCompile(`^(libasan\.|libclang_rt\.asan)`)

func (b *build) addStart(d *draft) {
	start := relocate.Start{Libraries: b.Runtime}
	for _, entry := range d.Strings {
		if entry.Tag == elf.DT_NEEDED && sanitizer.MatchString(filepath.Base(entry.Value)) {
			start.Libraries = append([]string{entry.Value}, b.Runtime...)
		}
	}
	if len(b.Runtime) > 0 {
		start.Starter = filepath.Join(filepath.Dir(b.Runtime[0]), starterName)
	}
	if len(b.Runtime) > 0 && !b.Quiet {
		start.Warning = fmt.Sprintf("pat[WARNING]: this run is not measured, because Pat's runtime is no longer in %q; "+
			"run pat-build again\n", filepath.Dir(b.Runtime[0]))
	}
	d.Start = func(at elfedit.StartPlaces) []byte {
		start.Address, start.Preinit, start.PreinitSize = at.Code, at.Preinit.Address, at.Preinit.Size
		start.CopyFrom, start.CopyTo, start.CopySize = at.Dynamic, at.OldDynamic.Address, at.OldDynamic.Size
		return start.Code(machines[b.Machine()])
	}
	preinit, undo := b.executable.file.Preinit(), &d.manifest.Undo
	undo.HasStart, undo.Preinit, undo.PreinitSize = true, preinit.Address, preinit.Size
}

// checkProgram refuses what could not run as it did, or could never be measured.
func (b *build) checkProgram() error {
	file := b.executable.file
	switch preinit := file.Preinit(); {
	case elffile.IsOfOtherLibc(file.Interpreter()):
		return fmt.Errorf("its loader is %s, and Pat's runtime needs glibc's; sample it with pat-run", file.Interpreter())
	case file.Appended() > 0:
		return fmt.Errorf("it has %d bytes appended, which it may look for at a place that instrumenting would change; "+
			"measure it as it is with pat-run, or give pat-build the program before they are added", file.Appended())
	case preinit.Size > 0 && file.At(preinit.Address, preinit.Size) == nil:
		return errors.New("it is damaged: its DT_PREINIT_ARRAY is not loaded")
	}
	return nil
}
