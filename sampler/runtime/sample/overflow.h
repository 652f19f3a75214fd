// Sampling a thread each time that it has had so many of one event.
#pragma once

#include <signal.h>

#include "thread/thread.h"

// Each is called in the thread itself. The second needs signals blocked.
void overflow_start(struct thread *thread);
void overflow_stop(struct thread *thread);

// Whether the signal came from a counter.
bool overflow_sent(const siginfo_t *signal);

// These enclose the handling of any sampling signal, whose own events are thus left out. The first takes a sample if
// one is due.
void overflow_enter(const siginfo_t *signal, const ucontext_t *context);
void overflow_leave(void);
