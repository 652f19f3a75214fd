// The loops that are timed. Go's compiler makes no vector code, and would fold a chain of adds away.
#include "go_asm.h"
#include "textflag.h"

// A kernel runs its body twice a round, with the operands at DI. Registers 14 and 15 hold the constant, and 0 to 13 start as it.
#define KERNEL(name, START, BODY, END) \
TEXT name(SB), NOSPLIT, $0-16; \
	MOVQ rounds+0(FP), CX; \
	MOVQ operands+8(FP), DI; \
	START; \
	PCALIGN $64; \
round: \
	BODY; \
	BODY; \
	DECQ CX; \
	JNZ round; \
	END; \
	RET

// Each of these is a body, of 14 instructions. That many chains hide the latency on any CPU.
#define PAIRS(I, J, A, B, r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12, r13) \
	I A, r0; J B, r1; I A, r2; J B, r3; I A, r4; J B, r5; I A, r6; J B, r7; I A, r8; J B, r9; I A, r10; J B, r11; I A, r12; J B, r13
#define ON_X(I, J, A) PAIRS(I, J, A, A, X0, X1, X2, X3, X4, X5, X6, X7, X8, X9, X10, X11, X12, X13)
#define ON_Y(I, J, A) PAIRS(I, J, A, A, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10, Y11, Y12, Y13)
#define ON_Z(I, J, A) PAIRS(I, J, A, A, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10, Z11, Z12, Z13)
#define BOTH_X X15, X14
#define BOTH_Y Y15, Y14
#define BOTH_Z Z15, Z14
#define SEVEN(STEP) STEP; STEP; STEP; STEP; STEP; STEP; STEP
#define CHAIN(STEP) SEVEN(STEP); SEVEN(STEP)

#define PLACE(size, i) (operands_scratch+size*i)(DI)
#define EACH_PLACE(MOVE, I, size, r) \
	MOVE(I, PLACE(size, 0), r); MOVE(I, PLACE(size, 1), r); MOVE(I, PLACE(size, 2), r); MOVE(I, PLACE(size, 3), r); \
	MOVE(I, PLACE(size, 4), r); MOVE(I, PLACE(size, 5), r); MOVE(I, PLACE(size, 6), r); MOVE(I, PLACE(size, 7), r); \
	MOVE(I, PLACE(size, 8), r); MOVE(I, PLACE(size, 9), r); MOVE(I, PLACE(size, 10), r); MOVE(I, PLACE(size, 11), r); \
	MOVE(I, PLACE(size, 12), r); MOVE(I, PLACE(size, 13), r)
#define LOAD(I, place, r) I place, r
#define STORE(I, place, r) I r, place

#define START_X(at) MOVUPS at(DI), X14; MOVAPS X14, X15; ON_X(MOVAPS, MOVAPS, X14)
#define START_Y(at) VMOVUPS at(DI), Y14; VMOVAPS Y14, Y15; ON_Y(VMOVAPS, VMOVAPS, Y14)
#define START_Z(at) VMOVUPS at(DI), Z14; VMOVAPS Z14, Z15; ON_Z(VMOVAPS, VMOVAPS, Z14)

// Up to 128 bits they need only SSE2, but for FMA.
#define DOUBLES_X(name, BODY) KERNEL(name, START_X(operands_doubles), BODY, NOP)
#define SINGLES_X(name, BODY) KERNEL(name, START_X(operands_singles), BODY, NOP)
#define DOUBLES_Y(name, BODY) KERNEL(name, START_Y(operands_doubles), BODY, VZEROUPPER)
#define SINGLES_Y(name, BODY) KERNEL(name, START_Y(operands_singles), BODY, VZEROUPPER)
#define DOUBLES_Z(name, BODY) KERNEL(name, START_Z(operands_doubles), BODY, VZEROUPPER)
#define SINGLES_Z(name, BODY) KERNEL(name, START_Z(operands_singles), BODY, VZEROUPPER)

DOUBLES_X(·fma64, ON_X(VFMADD231SD, VFMADD231SD, BOTH_X))
DOUBLES_X(·multiply64, ON_X(MULSD, MULSD, X14))
DOUBLES_X(·mix64, ON_X(MULSD, ADDSD, X14))
DOUBLES_X(·load64, EACH_PLACE(LOAD, MOVSD, 8, X0))
DOUBLES_X(·store64, EACH_PLACE(STORE, MOVSD, 8, X0))
DOUBLES_X(·divide64, ON_X(DIVSD, DIVSD, X14))
DOUBLES_X(·root64, ON_X(SQRTSD, SQRTSD, X14))
SINGLES_X(·singleDivide64, ON_X(DIVSS, DIVSS, X14))
SINGLES_X(·singleRoot64, ON_X(SQRTSS, SQRTSS, X14))

DOUBLES_X(·fma128, ON_X(VFMADD231PD, VFMADD231PD, BOTH_X))
DOUBLES_X(·multiply128, ON_X(MULPD, MULPD, X14))
DOUBLES_X(·mix128, ON_X(MULPD, ADDPD, X14))
DOUBLES_X(·load128, EACH_PLACE(LOAD, MOVUPD, 16, X0))
DOUBLES_X(·store128, EACH_PLACE(STORE, MOVUPD, 16, X0))
DOUBLES_X(·divide128, ON_X(DIVPD, DIVPD, X14))
DOUBLES_X(·root128, ON_X(SQRTPD, SQRTPD, X14))
SINGLES_X(·singleDivide128, ON_X(DIVPS, DIVPS, X14))
SINGLES_X(·singleRoot128, ON_X(SQRTPS, SQRTPS, X14))

DOUBLES_Y(·fma256, ON_Y(VFMADD231PD, VFMADD231PD, BOTH_Y))
DOUBLES_Y(·multiply256, ON_Y(VMULPD, VMULPD, BOTH_Y))
DOUBLES_Y(·mix256, ON_Y(VMULPD, VADDPD, BOTH_Y))
DOUBLES_Y(·load256, EACH_PLACE(LOAD, VMOVUPD, 32, Y0))
DOUBLES_Y(·store256, EACH_PLACE(STORE, VMOVUPD, 32, Y0))
DOUBLES_Y(·divide256, ON_Y(VDIVPD, VDIVPD, BOTH_Y))
DOUBLES_Y(·root256, ON_Y(VSQRTPD, VSQRTPD, Y14))
SINGLES_Y(·singleDivide256, ON_Y(VDIVPS, VDIVPS, BOTH_Y))
SINGLES_Y(·singleRoot256, ON_Y(VSQRTPS, VSQRTPS, Y14))

DOUBLES_Z(·fma512, ON_Z(VFMADD231PD, VFMADD231PD, BOTH_Z))
DOUBLES_Z(·multiply512, ON_Z(VMULPD, VMULPD, BOTH_Z))
DOUBLES_Z(·mix512, ON_Z(VMULPD, VADDPD, BOTH_Z))
DOUBLES_Z(·load512, EACH_PLACE(LOAD, VMOVUPD, 64, Z0))
DOUBLES_Z(·store512, EACH_PLACE(STORE, VMOVUPD, 64, Z0))
DOUBLES_Z(·divide512, ON_Z(VDIVPD, VDIVPD, BOTH_Z))
DOUBLES_Z(·root512, ON_Z(VSQRTPD, VSQRTPD, Z14))
SINGLES_Z(·singleDivide512, ON_Z(VDIVPS, VDIVPS, BOTH_Z))
SINGLES_Z(·singleRoot512, ON_Z(VSQRTPS, VSQRTPS, Z14))

// An add of a register takes one cycle on every CPU. Some fold that of a constant away.
#define INTEGER_ADD ADDQ CX, AX
#define ADD_STEP ADDSD X14, X0
#define MULTIPLY_STEP MULSD X14, X0
#define FMA_STEP VFMADD231SD X15, X14, X0
#define DIVIDE_STEP DIVSD X14, X0
// Roots alone would settle at 1, which some CPUs answer early.
#define ROOT_STEP SQRTSD X0, X0; MULSD X14, X0
#define FORWARD_STEP MOVSD X0, PLACE(8, 0); MOVSD PLACE(8, 0), X0
DOUBLES_X(·cycleChain, CHAIN(INTEGER_ADD))
DOUBLES_X(·addChain, CHAIN(ADD_STEP))
DOUBLES_X(·multiplyChain, CHAIN(MULTIPLY_STEP))
DOUBLES_X(·fmaChain, CHAIN(FMA_STEP))
DOUBLES_X(·divideChain, CHAIN(DIVIDE_STEP))
DOUBLES_X(·rootMultiplyChain, CHAIN(ROOT_STEP))
DOUBLES_X(·forwardChain, CHAIN(FORWARD_STEP))

#define START_INTEGERS MOVL $1000000007, SI; MOVL $1009, BX; MOVL SI, AX
#define INTEGER_DIVIDE MOVL SI, AX; CDQ; IDIVL BX
#define INTEGER_DIVIDE_STEP ADDL SI, AX; CDQ; IDIVL BX
KERNEL(·integerDivide, START_INTEGERS, CHAIN(INTEGER_DIVIDE), NOP)
KERNEL(·integerDivideAddChain, START_INTEGERS, CHAIN(INTEGER_DIVIDE_STEP), NOP)

// Of each 14, eight are integer adds, three are loads and three are floating-point.
#define MIXED(a, b, c) \
	ADDQ CX, AX; MOVQ PLACE(8, 0), R13; ADDQ CX, BX; MULSD X14, a; ADDQ CX, DX; MOVQ PLACE(8, 1), R13; ADDQ CX, SI; \
	ADDSD X14, b; ADDQ CX, R8; MOVQ PLACE(8, 2), R13; ADDQ CX, R9; ADDSD X14, c; ADDQ CX, R10; ADDQ CX, R11

TEXT ·mixed(SB), NOSPLIT, $0-16
	MOVQ rounds+0(FP), CX
	MOVQ operands+8(FP), DI
	START_X(operands_doubles)
	PCALIGN $64
rounds:
	MIXED(X0, X1, X2)
	MIXED(X3, X4, X5)
	MIXED(X6, X7, X8)
	MIXED(X9, X10, X11)
	SUBQ $2, CX
	JG   rounds
	RET

// Each branch goes by the next bit of a word, which is random within the mask in BX.
#define NEXT_WORD IMULQ SI, DX; INCQ DX; MOVQ DX, AX; ANDQ BX, AX
#define BRANCH ADDQ AX, AX; JCS 2(PC); INCQ R8
#define BRANCHES NEXT_WORD; CHAIN(BRANCH)
#define START_BRANCHES(mask) MOVQ $mask, BX; MOVQ $const_multiplier, SI; MOVQ operands_random(DI), DX
#define KEEP_RANDOM MOVQ DX, operands_random(DI)
KERNEL(·steadyBranches, START_BRANCHES(0), BRANCHES, KEEP_RANDOM)
KERNEL(·randomBranches, START_BRANCHES(-1), BRANCHES, KEEP_RANDOM)

// A sweep goes over the arrays at DI, SI and DX, four vectors a step.
#define SWEEP(name, START, STEP, size, r0, r1, r2, r3, END) \
TEXT name(SB), NOSPLIT, $0-40; \
	MOVQ a+0(FP), DI; \
	MOVQ b+8(FP), SI; \
	MOVQ c+16(FP), DX; \
	MOVQ bytes+24(FP), BX; \
	MOVQ times+32(FP), CX; \
	START; \
again: \
	XORL AX, AX; \
	PCALIGN $64; \
step: \
	STEP(0, r0); STEP(size, r1); STEP((2*size), r2); STEP((3*size), r3); \
	ADDQ $(4*size), AX; \
	CMPQ AX, BX; \
	JB step; \
	DECQ CX; \
	JNZ again; \
	END; \
	RET

#define TRIAD_X(at, r) MOVAPD at(DX)(AX*1), r; MULPD X14, r; ADDPD at(SI)(AX*1), r; MOVAPD r, at(DI)(AX*1)
#define TRIAD_Y(at, r) VMULPD at(DX)(AX*1), Y14, r; VADDPD at(SI)(AX*1), r, r; VMOVAPD r, at(DI)(AX*1)
#define TRIAD_Z(at, r) VMULPD at(DX)(AX*1), Z14, r; VADDPD at(SI)(AX*1), r, r; VMOVAPD r, at(DI)(AX*1)
#define READ_X(at, r) MOVAPD at(SI)(AX*1), r; MOVAPD at(DX)(AX*1), r
#define READ_V(at, r) VMOVAPD at(SI)(AX*1), r; VMOVAPD at(DX)(AX*1), r
#define FACTOR_X MOVAPD (DX), X14
#define FACTOR_Y VMOVAPD (DX), Y14
#define FACTOR_Z VMOVAPD (DX), Z14
SWEEP(·triad128, FACTOR_X, TRIAD_X, 16, X0, X1, X2, X3, NOP)
SWEEP(·triad256, FACTOR_Y, TRIAD_Y, 32, Y0, Y1, Y2, Y3, VZEROUPPER)
SWEEP(·triad512, FACTOR_Z, TRIAD_Z, 64, Z0, Z1, Z2, Z3, VZEROUPPER)
SWEEP(·read128, NOP, READ_X, 16, X0, X1, X2, X3, NOP)
SWEEP(·read256, NOP, READ_V, 32, Y0, Y1, Y2, Y3, VZEROUPPER)
SWEEP(·read512, NOP, READ_V, 64, Z0, Z1, Z2, Z3, VZEROUPPER)

TEXT ·cpuid(SB), NOSPLIT, $0-24
	MOVL leaf+0(FP), AX
	XORL CX, CX
	CPUID
	MOVL AX, words_0+8(FP)
	MOVL BX, words_1+12(FP)
	MOVL CX, words_2+16(FP)
	MOVL DX, words_3+20(FP)
	RET

TEXT ·ticks(SB), NOSPLIT, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET
