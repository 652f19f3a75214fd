// Catching the end of a process that fails, under ATP_ENABLED=1. Without it, these do nothing.
#pragma once

#include <signal.h>

#include "interpose.h"
#include "thread.h"

void crash_start(void);

// Gives the calling thread a stack on which an overflow can be handled, and takes it back.
void crash_enter_thread(struct thread *thread);
void crash_leave_thread(struct thread *thread);

// Whether the program's sigaction for this signal must go to crash_replace_action.
bool crash_watches(int number);
int crash_replace_action(int number, const struct sigaction *action, struct sigaction *old);

// For the handler of the sampling signal. True when the signal was a request for this rank's stack.
bool crash_attend(const siginfo_t *signal, const ucontext_t *context);

// A handler of a fatal signal may end the process by exit.
void crash_at_exit(void);

// Called by the wrapper of MPI_Abort.
EXPORT void pat_crash_abort(int code);
