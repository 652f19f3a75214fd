// Waits for OpenMP's critical sections and locks, and for turns in its ordered loops.
#pragma once

#include "callpath/call.h"

#define OPENMP_ROUTINE(name)                                                                                           \
    ({                                                                                                                 \
        static struct wrapped routine = {name, "OMP", 0, 0};                                                           \
        &routine;                                                                                                      \
    })

// Ends a wrapper whose CFA a callee uses, which a tail call would spoil.
#define KEEP_FRAME() __asm__ volatile("")

// Around the entry to a critical section, or to an atomic statement that takes a lock. code is the return address
// of the call, and cfa that of the frame which has come from it.
void section_ask(const void *section);
void section_enter(struct wrapped *routine, const void *section, const void *code, void *cfa);

// Ends a wait for a turn, which is like one for a lock that the same code holds in another trip.
void turn_end(struct wrapped *routine, void *cfa);
