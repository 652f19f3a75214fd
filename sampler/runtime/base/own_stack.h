// The runtime's own stack in each measured thread.
#pragma once

#include <signal.h>

#include "base/system.h"

// Its memory is NULL in a thread that has none.
extern THREAD_LOCAL stack_t own_stack;
void own_stack_use(void *memory);
// The thread's id, if a child of clone may share its thread-local variables; else 0.
extern THREAD_LOCAL long own_stack_user;

// Such a child must leave the thread's stack and records alone.
static inline bool is_sharing_clone(void) {
    return __builtin_expect(own_stack_user != 0, false) && own_stack_user != SYSTEM(gettid, 0);
}

// Memory for the stack of a thread that is about to be created, or NULL. The caller keeps these three in turn.
void *own_stack_take(bool may_map);
void own_stack_give_back(void *memory);
// Unmaps those that were given back.
void own_stacks_release(void);

// For work that a small stack may have no room for. Signals wait meanwhile. The second needs them blocked already.
void on_own_stack(void (*work)(void *), void *argument);
void on_own_stack_in_handler(void (*work)(void *), void *argument);

static inline bool stack_holds(stack_t stack, uintptr_t pointer) {
    return stack.ss_sp && pointer - (uintptr_t)stack.ss_sp - 1 < stack.ss_size;
}
