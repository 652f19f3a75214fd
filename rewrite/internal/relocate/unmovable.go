package relocate

// A copy runs as its original did unless something else knows where the original is: the loader, which patches it,
// a language's runtime, which looks up return addresses, or the code itself. All such code is refused.

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/object/x86"
)

// checkFile refuses a file in which nothing can be traced. Its unwind records are all written again, elsewhere.
func checkFile(image *flow.Image, frames unwind.Table) error {
	if s := image.File.Section(".eh_frame"); s != nil && image.LoaderWrites(flow.Addr(s.Addr), flow.Addr(s.Addr+s.Size)) {
		return errors.New("the loader fills in its unwind records; compile it with -fPIC")
	}
	for i := range frames {
		if !frames[i].CanMove() {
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

// checkGroup refuses code whose copy would behave differently.
func (c *copier) checkGroup() error {
	g := c.graph
	for _, p := range g.Parts {
		switch {
		case p.FDE == nil && flow.IsGo(c.image.File):
			return errors.New("it is Go code, and Go's runtime knows it by its address")
		case p.FDE != nil && (p.FDE.CIE.CodeAlign != 1 || p.FDE.CIE.DataAlign == 0 || p.FDE.CIE.SignalFrame):
			return errors.New("it has the unwind table of a signal's return, or one of an unusual form")
		case c.image.LoaderWrites(p.Start, p.End):
			return errors.New("the loader fills in its instructions; compile it with -fPIC")
		case p.LSDA != nil && c.image.LoaderWrites(p.LSDA.Address, p.LSDA.End):
			return errors.New("the loader fills in its exception table; compile it with -fPIC")
		}
	}
	for k := range g.Insts {
		if i := &g.Insts[k]; i.Flow == x86.Call && i.Target() == i.End() && i.End() != g.PartAt(i.Address).End {
			return fmt.Errorf("it takes its own address with the call at %v", i.Address)
		}
	}
	return nil
}
