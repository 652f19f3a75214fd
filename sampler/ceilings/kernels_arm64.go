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

func fma64(rounds int, operands *operands)
func multiply64(rounds int, operands *operands)
func mix64(rounds int, operands *operands)
func load64(rounds int, operands *operands)
func store64(rounds int, operands *operands)
func divide64(rounds int, operands *operands)
func root64(rounds int, operands *operands)
func singleDivide64(rounds int, operands *operands)
func singleRoot64(rounds int, operands *operands)
func fma128(rounds int, operands *operands)
func multiply128(rounds int, operands *operands)
func mix128(rounds int, operands *operands)
func load128(rounds int, operands *operands)
func store128(rounds int, operands *operands)
func divide128(rounds int, operands *operands)
func root128(rounds int, operands *operands)
func singleDivide128(rounds int, operands *operands)
func singleRoot128(rounds int, operands *operands)
func cycleChain(rounds int, operands *operands)
func addChain(rounds int, operands *operands)
func multiplyChain(rounds int, operands *operands)
func fmaChain(rounds int, operands *operands)
func divideChain(rounds int, operands *operands)
func rootMultiplyChain(rounds int, operands *operands)
func forwardChain(rounds int, operands *operands)
func integerDivide(rounds int, operands *operands)
func integerDivideAddChain(rounds int, operands *operands)
func mixed(rounds int, operands *operands)
func steadyBranches(rounds int, operands *operands)
func randomBranches(rounds int, operands *operands)
func fmaSVE(rounds int, operands *operands)
func multiplySVE(rounds int, operands *operands)
func mixSVE(rounds int, operands *operands)
func loadSVE(rounds int, operands *operands)
func storeSVE(rounds int, operands *operands)
func divideSVE(rounds int, operands *operands)
func rootSVE(rounds int, operands *operands)
func singleDivideSVE(rounds int, operands *operands)
func singleRootSVE(rounds int, operands *operands)

func triad128(a, b, c unsafe.Pointer, bytes, times int)
func triadSVE(a, b, c unsafe.Pointer, bytes, times int)
func read128(a, b, c unsafe.Pointer, bytes, times int)
func readSVE(a, b, c unsafe.Pointer, bytes, times int)
