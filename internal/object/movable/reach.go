package movable

import (
	"debug/elf"

	"pat/internal/object/flow"
)

// On AArch64 a direct jump reaches 128 MiB. One that goes further takes four instructions.
const directReach, farJumpSize = 128 << 20, 16

// IsFar reports whether the copies of a file's code may lie beyond the reach of a direct jump. It goes by the file alone,
// so that a plan and a build agree.
func IsFar(image *flow.Image, apart bool) bool {
	const growth, twins = 16, 16 << 20 // the most that is taken by the copy of a byte, and by all twins
	if image.File.Machine != elf.EM_AARCH64 {
		return false
	}
	lowest, end, copies := ^uint64(0), uint64(0), uint64(twins)
	for _, p := range image.File.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		if lowest, end = min(lowest, p.Vaddr), max(end, p.Vaddr+p.Memsz); p.Flags&elf.PF_X != 0 {
			copies += growth * p.Filesz
		}
	}
	return apart || end-lowest+copies > directReach
}
