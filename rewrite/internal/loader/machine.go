package loader

import (
	"cmp"
	"debug/elf"
	"os"
	"runtime"
)

// A machine is what the loader's search owes to the CPU.
type machine struct {
	goName, platform string
	cacheFlags       uint32 // mark its entries in the cache
	// variantFolders are where the loader looks first, on a processor that is new enough. glibc 2.37 dropped the last.
	variantFolders []string
}

var machines = map[elf.Machine]machine{
	elf.EM_X86_64: {"amd64", "x86_64", 0x0303,
		[]string{"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2", "haswell"}},
	elf.EM_AARCH64: {"arm64", "aarch64", 0x0a03, []string{"atomics"}},
}

func (m machine) triplet() string { return m.platform + "-linux-gnu" }

// root returns the folder that stands for / where a program is for another CPU than this: qemu's, or else that of the
// cross compiler's libraries. As under qemu, a file that is not there is looked for by its own path.
func (m machine) root() string {
	if m.goName == runtime.GOARCH {
		return ""
	}
	return cmp.Or(os.Getenv("QEMU_LD_PREFIX"), "/usr/"+m.triplet())
}
