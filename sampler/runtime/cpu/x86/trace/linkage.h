// What the probes of x86-64 expect of the runtime, beyond probe.h.
#pragma once

// The bytes from the stack pointer up to the return address, as a function's entry probe calls enter.
#define PROBE_ENTRY_DEPTH 144

// From the thread pointer to a word that is always zero: sysinfo, which only 32-bit systems use.
#define PROBE_UNBOUND_OFFSET 0x20

// A function that stops keeps its exit probes.
#define PROBE_EXITS_STOP 0

#ifndef __ASSEMBLER__

static inline void probes_start(void) {
}

#endif
