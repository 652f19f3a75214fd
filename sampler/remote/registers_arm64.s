#include "textflag.h"

// The instruction is xpaclri, which works on the link register.
TEXT ·stripSignature(SB), NOSPLIT|NOFRAME, $0-16
	MOVD R30, R1
	MOVD address+0(FP), R30
	HINT $7
	MOVD R30, ret+8(FP)
	MOVD R1, R30
	RET
