// Where trampoline.S keeps a call's arguments.
#pragma once

#include <stdint.h>

// The first so many that are integers or pointers. cfa is the trampoline's.
static inline void trampoline_arguments(const uintptr_t *cfa, uintptr_t arguments[], int count) {
    enum { IN_REGISTERS = 8, FIRST_SAVED = -12 };
    for (int i = 0; i < count; i++)
        arguments[i] = i < IN_REGISTERS ? cfa[FIRST_SAVED + i] : cfa[i - IN_REGISTERS];
}
