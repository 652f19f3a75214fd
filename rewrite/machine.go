package rewrite

import (
	"debug/elf"

	"pat/rewrite/internal/relocate"
	"pat/rewrite/internal/relocate/arm64"
	"pat/rewrite/internal/relocate/x86"
)

// machines has one for each CPU whose files elfedit parses.
var machines = map[elf.Machine]*relocate.Machine{elf.EM_X86_64: x86.Machine, elf.EM_AARCH64: arm64.Machine}
