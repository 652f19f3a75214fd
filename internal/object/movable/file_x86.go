package movable

import (
	"bytes"
	"debug/elf"
	"slices"

	"pat/internal/object/flow"
)

// JumpSize is that of the jump to a copy.
const JumpSize = 5

// splitsStacks looks for the instruction with which __morestack sets a thread's stack limit. That routine is linked into
// every file that needs it, and returns to one byte past its return address.
func splitsStacks(image *flow.Image) bool {
	const setLimit = "\x64\x48\x89\x04\x25\x70\x00\x00\x00" // mov %rax, %fs:0x70
	return slices.ContainsFunc(image.File.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && bytes.Contains(image.From(flow.Addr(p.Vaddr)), []byte(setLimit))
	})
}
