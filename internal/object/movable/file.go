// Package movable judges what code can be traced. pat-build and the plan both ask here, so a plan holds nothing that is refused.
//
// A copy runs as its original did unless something else knows where the original is: the loader, which patches it,
// a language's runtime, which looks up return addresses, or the code itself. All such code is refused.
package movable

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"pat/internal/object/flow"
)

// CheckFile refuses a file in which nothing can be traced. Unless the copies go in a file apart, as a library's do, its
// unwind records are all written again, elsewhere.
func CheckFile(image *flow.Image, apart bool) error {
	frames, err := image.FDEs()
	if err != nil {
		return err
	}
	if s := image.File.Section(".eh_frame"); s != nil && image.LoaderWrites(flow.Addr(s.Addr), flow.Addr(s.Addr+s.Size)) {
		return errors.New("the loader fills in its unwind records; compile it with -fPIC")
	}
	for i := range frames {
		if !apart && !frames[i].CanMove() {
			return fmt.Errorf("the unwind record for %v holds an address among its rules", frames[i].Start)
		}
	}
	if language := managedLanguage(image); language != "" {
		return fmt.Errorf("it holds %s code, whose garbage collector knows each call by its address", language)
	}
	if splitsStacks(image) {
		return errors.New("it was built with -fsplit-stack, which leaves no room on the stack for probes")
	}
	return nil
}

// splitsStacks looks for the instruction with which __morestack sets a thread's stack limit. That routine is linked into
// every file that needs it, and returns to one byte past its return address.
func splitsStacks(image *flow.Image) bool {
	setLimit := []byte(image.CPU.StackLimit)
	return len(setLimit) > 0 && slices.ContainsFunc(image.File.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && bytes.Contains(image.From(flow.Addr(p.Vaddr)), setLimit)
	})
}

// managedLanguages are known by a section, or else by text that strip leaves: in the runtime, or among a library's imports.
var managedLanguages = []struct {
	name, section string
	texts         []string
}{
	{name: "OCaml", texts: []string{"\x00OCAMLRUNPARAM\x00", "\x00caml_call_gc\x00"}},
	{name: "Haskell", texts: []string{"Ignoring GHCRTS", "\x00stg_upd_frame_info\x00"}},
	{name: "V8", texts: []string{"\x00V8.Execute\x00"}},
	{name: ".NET", section: "__managedcode"},
	{name: "GraalVM", section: ".svm_heap"},
	{name: "managed", section: ".llvm_stackmaps"},
}

func managedLanguage(image *flow.Image) string {
	holds := func(text string) bool {
		return slices.ContainsFunc(image.File.Progs, func(p *elf.Prog) bool {
			return p.Type == elf.PT_LOAD && p.Flags&elf.PF_W == 0 && bytes.Contains(image.From(flow.Addr(p.Vaddr)), []byte(text))
		})
	}
	for _, language := range managedLanguages {
		if language.section != "" && image.File.Section(language.section) != nil || slices.ContainsFunc(language.texts, holds) {
			return language.name
		}
	}
	return ""
}
