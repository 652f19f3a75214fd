// The alternate stack that the program believes a thread has. signal/signal_stack.c keeps it up to date.
#pragma once

#include "base/own_stack.h"

#ifndef SS_AUTODISARM
#define SS_AUTODISARM (1u << 31)
#endif

extern THREAD_LOCAL stack_t program_stack;

static inline stack_t kernel_stack(void) {
    stack_t present = {.ss_flags = SS_DISABLE};
    SYSTEM(sigaltstack, 0, &present);
    return present;
}

static inline bool stack_is_enabled(stack_t stack) {
    return stack.ss_size && !(stack.ss_flags & SS_DISABLE);
}

// As the kernel sees it.
static inline bool stack_is_current(stack_t stack, uintptr_t pointer) {
    return stack_is_enabled(stack) && !(stack.ss_flags & SS_AUTODISARM) && stack_holds(stack, pointer);
}

static inline bool alternate_stack_is_in_use(void) {
    return stack_is_current(program_stack, (uintptr_t)__builtin_frame_address(0)) ||
           kernel_stack().ss_flags & SS_ONSTACK;
}
