package arch

import "golang.org/x/sys/cpu"

// Host is the CPU that these commands run on.
const Host = X86

// VectorBits is the width of this CPU's widest vectors.
func VectorBits() int {
	switch {
	case cpu.X86.HasAVX512F:
		return 512
	case cpu.X86.HasAVX:
		return 256
	}
	return 128
}

// MIDR identifies this Arm core. It is 0 on another CPU.
func MIDR() uint32 { return 0 }
