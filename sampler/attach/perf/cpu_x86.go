package perf

import "golang.org/x/sys/cpu"

func vectorBits() uint32 {
	switch {
	case cpu.X86.HasAVX512F:
		return 512
	case cpu.X86.HasAVX:
		return 256
	}
	return 128
}
