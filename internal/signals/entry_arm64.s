#include "textflag.h"

#define SYS_fcntl 25
#define SYS_rt_sigaction 134
#define SYS_rt_sigprocmask 135
#define F_GETFD 1

// entry fills in the variable inherited, and goes on to Go's own entry point with the stack as it was.
TEXT ·entry(SB), NOSPLIT|NOFRAME, $0-0
	MOVD $·inherited(SB), R9
	MOVD $8, R3 // the size of a mask
	MOVD ZR, R0
	MOVD ZR, R1
	MOVD R9, R2
	MOVD $SYS_rt_sigprocmask, R8
	SVC

	// Each set is gathered from its highest bit down.
	ADD  $24, R9, R2
	MOVD $64, R10
	MOVD ZR, R11
	MOVD $SYS_rt_sigaction, R8
signal:
	MOVD R10, R0
	SVC
	MOVD (R2), R0
	ADD  R11, R11
	CMP  $1, R0 // SIG_IGN
	CINC EQ, R11, R11
	SUB  $1, R10
	CBNZ R10, signal
	MOVD R11, 8(R9)

	MOVD $3, R10
	MOVD ZR, R11
	MOVD $F_GETFD, R1
	MOVD $SYS_fcntl, R8
descriptor:
	SUB  $1, R10
	MOVD R10, R0
	SVC
	ADD  R11, R11
	ADD  R0>>63, R11
	CBNZ R10, descriptor
	MOVD R11, 16(R9)

	JMP _rt0_arm64_linux(SB)
