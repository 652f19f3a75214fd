package arch

import (
	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// Host is the CPU that these commands run on.
const Host = Arm64

// VectorBits is the width of this CPU's widest vectors.
func VectorBits() int {
	if length, err := unix.PrctlRetInt(unix.PR_SVE_GET_VL, 0, 0, 0, 0); err == nil {
		return 8 * (length & unix.PR_SVE_VL_LEN_MASK)
	}
	return 128
}

// MIDR identifies this Arm core. It is 0 where the kernel does not tell.
func MIDR() uint32 {
	if !cpu.ARM64.HasCPUID {
		return 0
	}
	return uint32(readMIDR())
}

func readMIDR() uint64
