package relocate

import (
	"bytes"
	"debug/elf"
	"slices"

	"pat/internal/object/flow"
	"pat/internal/object/x86"
)

// splitsStacks looks for the instruction with which __morestack sets a thread's stack limit. That routine is linked into
// every file that needs it, and returns to one byte past its return address.
func splitsStacks(image *flow.Image) bool {
	const stackLimit = 0x70 // in the thread's control block
	setLimit := buffer{bytes: []byte{prefixFS}}
	setLimit.store(at(x86.NoReg, stackLimit), x86.RAX)
	return slices.ContainsFunc(image.File.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && bytes.Contains(image.From(flow.Addr(p.Vaddr)), setLimit.bytes)
	})
}
