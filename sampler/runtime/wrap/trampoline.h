// A stand-in for a function of any type, which records the call and passes it on.
#pragma once

#define MAX_TRAMPOLINES 4096
#define TRAMPOLINE_SIZE 16
// More than any routine of LAPACK or ScaLAPACK takes on the stack.
#define COPIED_ARGUMENT_BYTES 384

#ifndef __ASSEMBLER__
#include "unwind/imports.h"

// The stand-in's address, which is the same for the same target. NULL when there are too many.
void *trampoline_to(void *target, const struct import *import, const char *group, bool may_block);
#endif
