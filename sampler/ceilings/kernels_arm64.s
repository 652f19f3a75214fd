// The loops that are timed. Go's assembler lacks SVE and most of NEON's arithmetic, so those are encoded here.
#include "go_asm.h"
#include "textflag.h"

// Each takes the register that it changes. Registers 30 and 31 hold the constant, and the others start as it.
#define ENCODE(opcode, d, n, m) WORD $(opcode | (m)<<16 | (n)<<5 | (d))
#define FMA_64(r) ENCODE(0x1f400000 | (r)<<10, r, 30, 31)
#define MULTIPLY_64(r) ENCODE(0x1e600800, r, r, 30)
#define ADD_64(r) ENCODE(0x1e602800, r, r, 30)
#define DIVIDE_64(r) ENCODE(0x1e601800, r, r, 30)
#define ROOT_64(r) ENCODE(0x1e61c000, r, 30, 0)
#define SINGLE_DIVIDE_64(r) ENCODE(0x1e201800, r, r, 30)
#define SINGLE_ROOT_64(r) ENCODE(0x1e21c000, r, 30, 0)

#define FMA_128(r) ENCODE(0x4e60cc00, r, 30, 31)
#define MULTIPLY_128(r) ENCODE(0x6e60dc00, r, r, 30)
#define ADD_128(r) ENCODE(0x4e60d400, r, r, 30)
#define DIVIDE_128(r) ENCODE(0x6e60fc00, r, r, 30)
#define ROOT_128(r) ENCODE(0x6ee1f800, r, 30, 0)
#define SINGLE_DIVIDE_128(r) ENCODE(0x6e20fc00, r, r, 30)
#define SINGLE_ROOT_128(r) ENCODE(0x6ea1f800, r, 30, 0)

// Where there is a predicate it is p0, which is all true.
#define FMA_SVE(r) ENCODE(0x65e00000, r, 30, 31)
#define MULTIPLY_SVE(r) ENCODE(0x65c00800, r, r, 30)
#define ADD_SVE(r) ENCODE(0x65c00000, r, r, 30)
#define DIVIDE_SVE(r) ENCODE(0x65cd8000, r, 30, 0)
#define ROOT_SVE(r) ENCODE(0x65cda000, r, 30, 0)
#define SINGLE_DIVIDE_SVE(r) ENCODE(0x658d8000, r, 30, 0)
#define SINGLE_ROOT_SVE(r) ENCODE(0x658da000, r, 30, 0)
#define ALL_TRUE WORD $0x2518e3e0

// These move register r to or from the vector with this index, after the address in a general register.
#define GET_64(r, base, index) ENCODE(0xfd400000 | (index)<<10, r, base, 0)
#define PUT_64(r, base, index) ENCODE(0xfd000000 | (index)<<10, r, base, 0)
#define GET_128(r, base, index) ENCODE(0x3dc00000 | (index)<<10, r, base, 0)
#define PUT_128(r, base, index) ENCODE(0x3d800000 | (index)<<10, r, base, 0)
#define GET_SVE(r, base, index) ENCODE(0x85804000 | ((index)&7)<<10, r, base, (index)>>3)
#define PUT_SVE(r, base, index) ENCODE(0xe5804000 | ((index)&7)<<10, r, base, (index)>>3)

// A kernel runs its body once a round, with the operands at R1, the constant at R2 and the scratch space at R3.
#define KERNEL(name, constant, START, BODY, END) \
TEXT name(SB), NOSPLIT, $0-16; \
	MOVD rounds+0(FP), R0; \
	MOVD operands+8(FP), R1; \
	ADD $constant, R1, R2; \
	ADD $operands_scratch, R1, R3; \
	START; \
	PCALIGN $64; \
round: \
	BODY; \
	SUBS $1, R0; \
	BNE round; \
	END; \
	RET

// Each of these is a body, of 28 instructions. That many chains hide the latency on any CPU.
#define FOUR(I, J, r) I(r); J(r+1); I(r+2); J(r+3)
#define EACH(I, J) FOUR(I, J, 0); FOUR(I, J, 4); FOUR(I, J, 8); FOUR(I, J, 12); FOUR(I, J, 16); FOUR(I, J, 20); FOUR(I, J, 24)
#define SEVEN(STEP) STEP; STEP; STEP; STEP; STEP; STEP; STEP
#define CHAIN(STEP) SEVEN(STEP); SEVEN(STEP); SEVEN(STEP); SEVEN(STEP)

#define LOAD_64(r) GET_64(r, 3, (r)%14)
#define STORE_64(r) PUT_64(r, 3, (r)%14)
#define LOAD_128(r) GET_128(r, 3, (r)%14)
#define STORE_128(r) PUT_128(r, 3, (r)%14)
#define LOAD_SVE(r) GET_SVE(r, 3, (r)%14)
#define STORE_SVE(r) PUT_SVE(r, 3, (r)%14)

#define CONSTANT_128(r) GET_128(r, 2, 0)
#define CONSTANT_SVE(r) GET_SVE(r, 2, 0)
#define START_128 EACH(CONSTANT_128, CONSTANT_128); FOUR(CONSTANT_128, CONSTANT_128, 28)
#define START_SVE ALL_TRUE; EACH(CONSTANT_SVE, CONSTANT_SVE); FOUR(CONSTANT_SVE, CONSTANT_SVE, 28)

#define DOUBLES(name, BODY) KERNEL(name, operands_doubles, START_128, BODY, NOP)
#define SINGLES(name, BODY) KERNEL(name, operands_singles, START_128, BODY, NOP)
#define DOUBLES_SVE(name, BODY) KERNEL(name, operands_doubles, START_SVE, BODY, NOP)
#define SINGLES_SVE(name, BODY) KERNEL(name, operands_singles, START_SVE, BODY, NOP)

DOUBLES(·fma64, EACH(FMA_64, FMA_64))
DOUBLES(·multiply64, EACH(MULTIPLY_64, MULTIPLY_64))
DOUBLES(·mix64, EACH(MULTIPLY_64, ADD_64))
DOUBLES(·load64, EACH(LOAD_64, LOAD_64))
DOUBLES(·store64, EACH(STORE_64, STORE_64))
DOUBLES(·divide64, EACH(DIVIDE_64, DIVIDE_64))
DOUBLES(·root64, EACH(ROOT_64, ROOT_64))
SINGLES(·singleDivide64, EACH(SINGLE_DIVIDE_64, SINGLE_DIVIDE_64))
SINGLES(·singleRoot64, EACH(SINGLE_ROOT_64, SINGLE_ROOT_64))

DOUBLES(·fma128, EACH(FMA_128, FMA_128))
DOUBLES(·multiply128, EACH(MULTIPLY_128, MULTIPLY_128))
DOUBLES(·mix128, EACH(MULTIPLY_128, ADD_128))
DOUBLES(·load128, EACH(LOAD_128, LOAD_128))
DOUBLES(·store128, EACH(STORE_128, STORE_128))
DOUBLES(·divide128, EACH(DIVIDE_128, DIVIDE_128))
DOUBLES(·root128, EACH(ROOT_128, ROOT_128))
SINGLES(·singleDivide128, EACH(SINGLE_DIVIDE_128, SINGLE_DIVIDE_128))
SINGLES(·singleRoot128, EACH(SINGLE_ROOT_128, SINGLE_ROOT_128))

DOUBLES_SVE(·fmaSVE, EACH(FMA_SVE, FMA_SVE))
DOUBLES_SVE(·multiplySVE, EACH(MULTIPLY_SVE, MULTIPLY_SVE))
DOUBLES_SVE(·mixSVE, EACH(MULTIPLY_SVE, ADD_SVE))
DOUBLES_SVE(·loadSVE, EACH(LOAD_SVE, LOAD_SVE))
DOUBLES_SVE(·storeSVE, EACH(STORE_SVE, STORE_SVE))
DOUBLES_SVE(·divideSVE, EACH(DIVIDE_SVE, DIVIDE_SVE))
DOUBLES_SVE(·rootSVE, EACH(ROOT_SVE, ROOT_SVE))
SINGLES_SVE(·singleDivideSVE, EACH(SINGLE_DIVIDE_SVE, SINGLE_DIVIDE_SVE))
SINGLES_SVE(·singleRootSVE, EACH(SINGLE_ROOT_SVE, SINGLE_ROOT_SVE))

#define INTEGER_ADD ADD R0, R4
// Roots alone would settle at 1, which some CPUs answer early.
#define ROOT_STEP FSQRTD F0, F0; FMULD F30, F0
#define FORWARD_STEP FMOVD F0, (R3); FMOVD (R3), F0
DOUBLES(·cycleChain, CHAIN(INTEGER_ADD))
DOUBLES(·addChain, CHAIN(ADD_64(0)))
DOUBLES(·multiplyChain, CHAIN(MULTIPLY_64(0)))
DOUBLES(·fmaChain, CHAIN(FMA_64(0)))
DOUBLES(·divideChain, CHAIN(DIVIDE_64(0)))
DOUBLES(·rootMultiplyChain, CHAIN(ROOT_STEP))
DOUBLES(·forwardChain, CHAIN(FORWARD_STEP))

#define START_INTEGERS MOVD $1000000007, R5; MOVD $1009, R6; MOVD R5, R4
#define INTEGER_DIVIDE SDIVW R6, R5, R4
#define INTEGER_DIVIDE_STEP ADDW R5, R4; SDIVW R6, R4, R4
KERNEL(·integerDivide, 0, START_INTEGERS, CHAIN(INTEGER_DIVIDE), NOP)
KERNEL(·integerDivideAddChain, 0, START_INTEGERS, CHAIN(INTEGER_DIVIDE_STEP), NOP)

// Of each 14, eight are integer adds, three are loads and three are floating-point.
#define MIXED(r) \
	ADD R0, R4; MOVD 0(R3), R13; ADD R0, R5; MULTIPLY_64(r); ADD R0, R6; MOVD 8(R3), R13; ADD R0, R7; \
	ADD_64(r+1); ADD R0, R8; MOVD 16(R3), R13; ADD R0, R9; ADD_64(r+2); ADD R0, R10; ADD R0, R11

TEXT ·mixed(SB), NOSPLIT, $0-16
	MOVD rounds+0(FP), R0
	MOVD operands+8(FP), R1
	ADD  $operands_doubles, R1, R2
	ADD  $operands_scratch, R1, R3
	START_128
	PCALIGN $64
rounds:
	MIXED(0)
	MIXED(3)
	MIXED(6)
	MIXED(9)
	SUBS $2, R0
	BGT  rounds
	RET

// Each branch goes by the next bit of a word, which is random within the mask in R6.
#define NEXT_WORD MUL R5, R7; ADD $1, R7; AND R6, R7, R4
#define BRANCH ADDS R4, R4; BCS 2(PC); ADD $1, R8
#define BRANCHES NEXT_WORD; CHAIN(BRANCH)
#define START_BRANCHES(mask) MOVD $mask, R6; MOVD $const_multiplier, R5; MOVD operands_random(R1), R7
#define KEEP_RANDOM MOVD R7, operands_random(R1)
KERNEL(·steadyBranches, 0, START_BRANCHES(0), BRANCHES, KEEP_RANDOM)
KERNEL(·randomBranches, 0, START_BRANCHES(-1), BRANCHES, KEEP_RANDOM)

// A sweep goes over the arrays at R1, R2 and R3, four vectors a step. R4 is the bytes of those.
#define SWEEP(name, SIZE, FACTOR, STEP) \
TEXT name(SB), NOSPLIT, $0-40; \
	MOVD times+32(FP), R0; \
	MOVD c+16(FP), R3; \
	SIZE; \
	FACTOR; \
again: \
	MOVD a+0(FP), R1; \
	MOVD b+8(FP), R2; \
	MOVD c+16(FP), R3; \
	MOVD bytes+24(FP), R5; \
	PCALIGN $64; \
step: \
	FOUR(STEP, STEP, 0); \
	ADD R4, R1; \
	ADD R4, R2; \
	ADD R4, R3; \
	SUBS R4, R5; \
	BGT step; \
	SUBS $1, R0; \
	BNE again; \
	RET

#define TRIAD_128(r) GET_128(r, 3, r); GET_128(r+4, 2, r); MULTIPLY_128(r); ENCODE(0x4e60d400, r, r, r+4); PUT_128(r, 1, r)
#define TRIAD_SVE(r) GET_SVE(r, 3, r); GET_SVE(r+4, 2, r); MULTIPLY_SVE(r); ENCODE(0x65c00000, r, r, r+4); PUT_SVE(r, 1, r)
#define READ_128(r) GET_128(r, 2, r); GET_128(r+4, 3, r)
#define READ_SVE(r) GET_SVE(r, 2, r); GET_SVE(r+4, 3, r)
#define SIZE_128 MOVD $64, R4
#define SIZE_SVE WORD $0x04bf5084 // rdvl x4, 4
SWEEP(·triad128, SIZE_128, GET_128(30, 3, 0), TRIAD_128)
SWEEP(·triadSVE, SIZE_SVE, GET_SVE(30, 3, 0), TRIAD_SVE)
SWEEP(·read128, SIZE_128, NOP, READ_128)
SWEEP(·readSVE, SIZE_SVE, NOP, READ_SVE)
