// Sampling a child process that may be gone within a few milliseconds.
#pragma once

#include <signal.h>

#include "thread/thread.h"

// For a new process, whose one thread is being sampled.
void brief_start(void);

// Takes the signal if it is a tick of such a child's, and says whether it did.
bool brief_handle(const siginfo_t *signal, const ucontext_t *context);

// Keeps what a child with no raw file has measured, as it exits. Signals must be blocked.
void brief_finish(int status);

// For after that, once a child's own raw file is complete.
void brief_give_up_file(void);
