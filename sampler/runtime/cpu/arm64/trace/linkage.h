// What the probes of AArch64 expect of the runtime, beyond probe.h.
#pragma once

// The bytes from the stack pointer up to the CFA, as a function's entry probe calls enter.
#define PROBE_ENTRY_DEPTH 32

// Probes test for this.
#define PROBE_UNBOUND_OFFSET 0

// A function that stops loses its exit probes too.
#define PROBE_EXITS_STOP 1

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <sys/auxv.h>

static inline void probes_start(void) {
    enum { HAS_SME = 1 << 23 };
    extern bool probe_may_stream;
    probe_may_stream = getauxval(AT_HWCAP2) & HAS_SME;
}

#endif
