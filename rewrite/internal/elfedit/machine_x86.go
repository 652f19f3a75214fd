package elfedit

import "debug/elf"

const (
	machine  = elf.EM_X86_64
	pageSize = 4096
	// reach is how far a jump or an operand can point.
	reach = 1<<31 - 1
	// lowestAddress is the usual vm.mmap_min_addr.
	lowestAddress = 0x10000
)
