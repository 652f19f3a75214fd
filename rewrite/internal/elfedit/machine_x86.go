package elfedit

import (
	"debug/elf"

	"pat/internal/elffile"
)

const (
	machine  = elf.EM_X86_64
	pageSize = 4096
	// indirectRelocation sets a word to what a function returns.
	indirectRelocation = uint32(elf.R_X86_64_IRELATIVE)
	// reach is how far a jump or an operand can point.
	reach = 1<<31 - 1
	// lowestAddress is the usual vm.mmap_min_addr.
	lowestAddress = 0x10000
)

// properties is a note that marks a new object as fit for indirect branch tracking and shadow stacks, without which
// a process that uses them refuses it. Its code is as fit as the library that it was copied from.
var properties = func() []byte {
	const typeProperties, x86Features, ibt, shadowStack = 5, 0xc0000002, 1, 2
	header := append(elffile.Encode([]uint32{4, 16, typeProperties}), "GNU\x00"...)
	return append(header, elffile.Encode([]uint32{x86Features, 4, ibt | shadowStack, 0})...)
}()
