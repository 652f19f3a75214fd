// The runtime's own stack in each measured thread, and the alternate stack that the program believes the thread has.
#pragma once

#include <signal.h>

#include "base/system.h"

// Memory for the stack of a thread that is about to be created, or NULL. The caller keeps these three in turn.
void *signal_stack_take(bool may_map);
void signal_stack_give_back(void *memory);
// Unmaps those that were given back.
void signal_stacks_release(void);

// Each is called in the thread itself.
void signal_stack_enter(void *memory);
void signal_stack_leave(void);

// For work that a small stack may have no room for. Signals wait meanwhile. The second needs them blocked already.
void on_own_stack(void (*work)(void *), void *argument);
void on_own_stack_in_handler(void (*work)(void *), void *argument);

// Whether the caller runs on the program's alternate stack.
bool signal_stack_is_in_use(void);

// Puts a signal's frame where it would have been without Pat, and returns its context. NULL when it does not fit.
ucontext_t *signal_stack_move_frame(ucontext_t *context, bool wants_alternate);

// Prepares such a frame for the return from its handler.
void signal_stack_before_return(ucontext_t *context);
