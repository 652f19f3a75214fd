// Making the runtime's own stack the alternate one, while the program goes on seeing its own.
#pragma once

#include <signal.h>

#include "base/system.h"

// Each is called in the thread itself.
void signal_stack_enter(void *memory);
void signal_stack_leave(void);

// Puts a signal's frame where it would have been without Pat, and returns its context. NULL when it does not fit.
ucontext_t *signal_stack_move_frame(ucontext_t *context, bool wants_alternate);

// Prepares such a frame for the return from its handler.
void signal_stack_before_return(ucontext_t *context);
