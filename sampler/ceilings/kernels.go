package ceilings

import "unsafe"

// commonKernels are those that every CPU has, under the same names.
func commonKernels() kernels {
	return kernels{cycleChain: cycleChain, addChain: addChain, multiplyChain: multiplyChain, fmaChain: fmaChain,
		divideChain: divideChain, rootMultiplyChain: rootMultiplyChain, forwardChain: forwardChain,
		integerDivide: integerDivide, integerDivideAddChain: integerDivideAddChain,
		mixed: mixed, steadyBranches: steadyBranches, randomBranches: randomBranches,
		triad: triad128, read: read128,
		widths: []widthKernels{
			{64, fma64, multiply64, mix64, load64, store64, divide64, root64, singleDivide64, singleRoot64},
			{128, fma128, multiply128, mix128, load128, store128, divide128, root128, singleDivide128, singleRoot128},
		}}
}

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
func triad128(a, b, c unsafe.Pointer, bytes, times int)
func read128(a, b, c unsafe.Pointer, bytes, times int)
