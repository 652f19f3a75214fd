#include "textflag.h"

#define SYS_rt_sigaction 13
#define SYS_rt_sigprocmask 14
#define SYS_fcntl 72
#define F_GETFD 1

// entry fills in the variable inherited, and goes on to Go's own entry point with the stack as it was.
TEXT ·entry(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ $8, R10 // the size of a mask
	XORL DI, DI
	XORL SI, SI
	LEAQ ·inherited+0(SB), DX
	MOVL $SYS_rt_sigprocmask, AX
	SYSCALL

	LEAQ ·inherited+24(SB), DX
signal:
	INCL DI
	MOVL $SYS_rt_sigaction, AX
	SYSCALL
	CMPQ (DX), $1 // SIG_IGN
	JNE  next
	LEAQ -1(DI), AX
	BTSQ AX, ·inherited+8(SB)
next:
	CMPL DI, $64
	JNE  signal

	MOVL $2, DI
	MOVL $F_GETFD, SI
descriptor:
	MOVL  $SYS_fcntl, AX
	SYSCALL
	TESTQ AX, AX
	JPL   open
	BTSQ  DI, ·inherited+16(SB)
open:
	DECL DI
	JPL  descriptor

	JMP _rt0_amd64_linux(SB)
