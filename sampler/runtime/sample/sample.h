// Sampling a thread on its own CPU clock.
#pragma once

#include <signal.h>

#include "thread/thread.h"

// It is ignored by default, so no mishap lets it kill the program, and hardly any program uses it.
enum { SAMPLING_SIGNAL = SIGURG };

// Each is called in the thread itself. The second needs signals blocked.
void sampling_start(struct thread *thread);
void sampling_stop(struct thread *thread);

// Deletes the timer of any thread, and says whether it had one.
bool sampling_cancel(struct thread *thread);

// Takes a sample if the signal came from a sampling timer, and says whether it did.
bool sampling_handle(const siginfo_t *signal, const ucontext_t *context);

// Returns an unwinder, to be given back, that holds the interrupted stack; or, with no context, just the thread's
// routine. It is NULL, and the loss is counted, when there is none.
struct unwinder *sampling_take_stack(struct thread *thread, const ucontext_t *context);
