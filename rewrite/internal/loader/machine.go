package loader

import (
	"debug/elf"

	"pat/internal/arch"
)

// A machine is what the loader's search owes to the CPU.
type machine struct {
	arch.Arch
	cacheFlags uint32 // mark its entries in the cache
	// variantFolders are where the loader looks first, on a processor that is new enough. glibc 2.37 dropped the last.
	variantFolders []string
}

var machines = map[elf.Machine]machine{
	elf.EM_X86_64: {arch.X86, 0x0303,
		[]string{"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2", "haswell"}},
	elf.EM_AARCH64: {arch.Arm64, 0x0a03, []string{"atomics"}},
}
