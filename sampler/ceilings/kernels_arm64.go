package ceilings

import (
	"fmt"
	"unsafe"

	"pat/internal/arch"
)

// kernelsHere returns what this CPU can run. At 128 bits SVE does no more than NEON, and no CPU has more than 512.
func kernelsHere() kernels {
	k := commonKernels()
	if bits := arch.VectorBits(); bits == 256 || bits == 512 {
		k.triad, k.read = triadSVE, readSVE
		k.widths = append(k.widths,
			widthKernels{bits, fmaSVE, multiplySVE, mixSVE, loadSVE, storeSVE, divideSVE, rootSVE, singleDivideSVE, singleRootSVE})
	}
	return k
}

// modelHere returns the CPU's name, as the runtime records it, and its numbers.
func modelHere() (name, numbers string) {
	return arch.ArmCore(arch.MIDR()), fmt.Sprintf("%x", arch.MIDR())
}

// nominalMHz is 0, since the timer's rate says nothing of the core's.
func nominalMHz() int { return 0 }

func fmaSVE(rounds int, operands *operands)
func multiplySVE(rounds int, operands *operands)
func mixSVE(rounds int, operands *operands)
func loadSVE(rounds int, operands *operands)
func storeSVE(rounds int, operands *operands)
func divideSVE(rounds int, operands *operands)
func rootSVE(rounds int, operands *operands)
func singleDivideSVE(rounds int, operands *operands)
func singleRootSVE(rounds int, operands *operands)

func triadSVE(a, b, c unsafe.Pointer, bytes, times int)
func readSVE(a, b, c unsafe.Pointer, bytes, times int)
