package rewrite

import (
	"debug/elf"

	"pat/internal/arch"
	"pat/rewrite/internal/relocate"
	"pat/rewrite/internal/relocate/arm64"
	"pat/rewrite/internal/relocate/x86"
)

// machines has one for each CPU whose files elfedit parses.
var machines = map[elf.Machine]*relocate.Machine{elf.EM_X86_64: x86.Machine, elf.EM_AARCH64: arm64.Machine}

// orSysroot ends the advice on a library that was not found.
func orSysroot(machine elf.Machine) string {
	if arch.OfMachine(machine) == arch.Host {
		return ""
	}
	return ", or the root of that CPU's files in QEMU_LD_PREFIX"
}
