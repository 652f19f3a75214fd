// Catching the end of a process that fails, under ATP_ENABLED=1. Without it, these do nothing.
#pragma once

#include <signal.h>

#include "base/interpose.h"
#include "thread/thread.h"

void crash_start(void);

// For a signal that is about to end the process, and around the program's handler of any signal.
void crash_fail(const siginfo_t *signal, const ucontext_t *context);
void crash_before_handler(const siginfo_t *signal, const ucontext_t *context);
void crash_after_handler(ucontext_t *context);

// For the handler of the sampling signal. True when the signal was a request for this rank's stack.
bool crash_attend(const siginfo_t *signal, const ucontext_t *context);

// A handler of a fatal signal may end the process by exit.
void crash_at_exit(void);

// Called by the wrapper of MPI_Abort.
EXPORT void pat_crash_abort(int code);
